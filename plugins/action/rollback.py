from __future__ import annotations

from ..module_utils._base.fields import Object
from ..module_utils._task.module import Result
from ..modules.rollback import MODULE
from ..plugin_utils._action import Action
from ..plugin_utils._scope import Scope


class ActionModule(Action):
    module = MODULE

    def _published(self, result: Result, scope: Scope) -> Object:
        return {"argocd_rollout_applications": result["each"][0]["applications"]}
