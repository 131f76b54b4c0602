from __future__ import annotations

from ..module_utils._task.module import Result
from ..modules.uninstall import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE

    def _lines(self, result: Result, scope: Scope) -> list[str]:
        operator = "removed" if result["operator_removed"] else "not removed"
        return [f"Namespace: {result['namespace'] or 'none'}", f"Operator: {operator}"]
