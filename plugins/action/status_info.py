"""Under the role, it adds what the playbook's variables name."""

from __future__ import annotations

from ..module_utils._base.fields import Object, stated
from ..module_utils._task.module import Result
from ..modules.status_info import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._named import named_in
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE

    def _options(self, given: Object, scope: Scope) -> Object:
        if "__argocd_named" not in scope.raw:
            return given
        (item,) = given["each"]
        namespace = item.get("namespace") or given.get("namespace")
        named, notes = named_in(scope, self._runtime(scope.secrets, ""), namespace)
        return {**given, **stated(named=named), "each": [{**item, "notes": [*notes, *(item.get("notes") or ())]}]}

    def _published(self, result: Result, scope: Scope) -> Object:
        (item,) = result["each"]
        hub = str(scope.raw["inventory_hostname"])
        return {
            "argocd_status_counts": {hub: item["counts"]},
            "argocd_status_applications": [{**one, "hub": hub} for one in item["applications"]],
            "argocd_status_unnamed": [{**one, "hub": hub} for one in item["unnamed"]],
            "argocd_status_missing": [{**one, "hub": hub} for one in item["missing"]],
        }
