from __future__ import annotations

from ..modules.rollout_info import MODULE
from ..plugin_utils._action import Action


class ActionModule(Action):
    module = MODULE
