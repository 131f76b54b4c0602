from __future__ import annotations

from ..module_utils._task.module import Result
from ..modules.export import MODULE
from ..plugin_utils._action import Action, count_lines
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE

    def _lines(self, result: Result, scope: Scope) -> list[str]:
        left_out = [f"Left out: {line}" for line in result["left_out"]]
        return [f"File: {result['dest']}", *count_lines(result["counts"]), *left_out]
