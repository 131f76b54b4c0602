from __future__ import annotations

from ..modules.rollback import MODULE
from ..plugin_utils._action import Action


class ActionModule(Action):
    module = MODULE
