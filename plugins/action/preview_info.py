from __future__ import annotations

from ..modules.preview_info import MODULE
from ..plugin_utils._action import Action


class ActionModule(Action):
    module = MODULE
    reads_predictions = True
