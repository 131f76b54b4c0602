from __future__ import annotations

from ..modules.helm_install import MODULE
from ..plugin_utils._action import Action


class ActionModule(Action):
    module = MODULE
