from __future__ import annotations

from ..module_utils._task.module import Result
from ..modules.restore import MODULE
from ..plugin_utils._action import Action, count_lines
from ..plugin_utils._scope import Scope

_MOST_OBJECTS = 50


class ActionModule(Action):
    module = MODULE

    def _lines(self, result: Result, scope: Scope) -> list[str]:
        lines = ["The backup holds:", *count_lines(result["counts"])]
        for action in ("created", "updated"):
            lines.append(f"{action.capitalize()}: {len(result[action]):,}")
            lines += [f"  {title}" for title in result[f"{action}_objects"][:_MOST_OBJECTS]]
        return lines
