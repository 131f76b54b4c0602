from __future__ import annotations

from ..module_utils._base.fields import Object
from ..module_utils._task.module import Result
from ..modules.rollout_step import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE

    def _published(self, result: Result, scope: Scope) -> Object:
        (item,) = result["each"]
        if "waves" in item:
            return {"argocd_rollout_applications": item["applications"], "argocd_rollout_waves": item["waves"]}
        key = f"{scope.raw['inventory_hostname']}/{item['name']}"
        return {"argocd_rollout_rounds": {key: item["round"]}} if item["run"] and item["round"] else {}
