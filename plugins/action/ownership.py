"""Takes the module's options from the playbook's variables."""

from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..module_utils._base.errors import Failure
from ..module_utils._base.fields import Object, stated
from ..module_utils._features.ownership.amendments import as_items
from ..module_utils._task.module import Result
from ..module_utils._task.options import CONNECTION
from ..modules.ownership import MODULE
from ..plugin_utils import _journal
from ..plugin_utils._action import Action, untrusted
from ..plugin_utils._plain import plain
from ..plugin_utils._rehearsal import Rehearsal
from ..plugin_utils._scope import Scope
from ..plugin_utils._steps import STEPS, plan_steps, role_variables
from ..plugin_utils._variables import (
    LISTS,
    MAPS,
    MAPS_OR_LISTS,
    OWNER_VARIABLES,
    load_module,
    owner_options,
    with_option,
)

# They have owners of their own.
_APART = ("apply", "tenants", "rollout")
# Large or secret, and no part of a name.
_UNREAD = ("spec", "helm", "kustomize", "credentials", "account_password", "values", "tls_secrets")


class ActionModule(Action):
    module = MODULE

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        scope = Scope(self._templar, task_vars or {}, set())
        connection = {key: value for key, value in plain(self._task.args, scope.secrets).items() if key in CONNECTION}
        step = self._task.args.get("step", "check")
        is_check = step == "check"
        result = super().run(tmp, task_vars)
        if is_check and result.get("removed"):
            try:
                self._rehearse(scope, scope.connected(connection), result)
            except Failure as failure:
                return untrusted({**failure.result, "failed": True, "changed": False, "msg": str(failure)})
        if not self._task.no_log:
            # A release's values go before the next step, which lists the rest.
            for title in result.get("withdrawn" if is_check else "removed", ()):
                Display().display(f"Left the file: {title}")
        if step != "claim" or result.get("failed"):
            return result
        runner = str(scope.raw.get(STEPS, "site"))
        return {**result, **plan_steps(runner, role_variables(scope, runner), amendments=result["amendments"])}

    def _options(self, given: Object, scope: Scope) -> Object:
        variables = {
            name: [{key: value for key, value in item.items() if key not in _UNREAD} for item in items]
            for name, items in self._variables(scope).items()
            if name not in _APART
        }
        options = owner_options(scope.rendered(OWNER_VARIABLES))
        return {**stated(**vars(options), namespace=_namespace(scope)), "variables": variables, **given}

    def _variables(self, scope: Scope) -> dict[str, list[Object]]:
        """As the roles will see them, so that the positions agree."""
        variables = role_variables(scope, "site")
        found = {
            variable.removeprefix("argocd_"): as_items(with_option(variable, variables[variable]))
            for variable in ("argocd_install", *MAPS, *LISTS, *MAPS_OR_LISTS)
        }
        if strategy := variables["argocd_strategy"]:
            for name in ("projects", "applications", "applicationsets"):
                found[name] = [{"strategy": strategy, **item} for item in found[name]]
        return found

    def _rehearse(self, scope: Scope, connection: Object, plan: Result) -> None:
        """Its predictions stay out of the journal, which the other hosts and the later tasks read."""
        predictions = _journal.read(self._machine) if self._task.check_mode else ""
        defaults = {
            "namespace": _namespace(scope),
            "default_source": scope.render(scope.raw.get("tenants_default_source")),
        }

        def call(name: str, options: Object) -> Result:
            nonlocal predictions
            module = load_module(name)
            given = {**connection, **{key: value for key, value in defaults.items() if key in module.spec}, **options}
            result, predicted = self._call(module, given, scope, predictions, f"gitops.argocd.{name}")
            predictions += predicted
            return result

        task = self._task
        modes = task.check_mode, task.diff
        task.check_mode = task.diff = True
        try:
            Rehearsal(call, owner_options(scope.rendered(OWNER_VARIABLES)), self._variables(scope), plan).run()
        finally:
            task.check_mode, task.diff = modes


def _namespace(scope: Scope) -> str | None:
    return scope.render(scope.raw.get("argocd_namespace")) or None
