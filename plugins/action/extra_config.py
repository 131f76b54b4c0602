from __future__ import annotations

from ..modules.extra_config import MODULE
from ..plugin_utils._action import Action


class ActionModule(Action):
    module = MODULE
