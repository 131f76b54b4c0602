from __future__ import annotations

import yaml

from ..module_utils._base.fields import Object
from ..module_utils._task.module import Result
from ..modules.diagnosis_info import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._plain import plain
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE

    def _lines(self, result: Result, scope: Scope) -> list[str]:
        if not result["tasks"]:
            return list(result["summary"])
        tasks = yaml.safe_dump(plain(result["tasks"], set()), sort_keys=False, width=120).splitlines()
        advice = "These tasks fix them. Read them, run them, and keep the change in your own variables:"
        return [*result["summary"], "", advice, "", *tasks]

    def _published(self, result: Result, scope: Scope) -> Object:
        (item,) = result["each"]
        return {
            "argocd_finding_counts": item["counts"],
            "argocd_findings": item["findings"],
            "argocd_skipped_checks": item["skipped_checks"],
        }
