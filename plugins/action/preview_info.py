from __future__ import annotations

from ..module_utils._base.errors import listing
from ..module_utils._base.fields import Object
from ..module_utils._task.module import Result
from ..modules.preview_info import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE
    reads_predictions = True

    def _lines(self, result: Result, scope: Scope) -> list[str]:
        lines = []
        for change in result["changes"] if self._task.diff else ():
            if change["diff"]:
                lines += [f"{change['object']} on {listing(change['clusters'], 8)}", *change["diff"].splitlines(), ""]
        # The task that failed has shown it.
        refusal = scope.render(scope.raw.get("__argocd_refusal"))
        return [*lines, *(line for line in result["summary"] if line != refusal)]

    def _published(self, result: Result, scope: Scope) -> Object:
        (item,) = result["each"]
        return {"argocd_preview_summary": item["summary"], "argocd_preview_counts": item["counts"]}
