"""Runs on the controller alone, since it needs the task's variables and every module's options."""

from __future__ import annotations

import re
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import listing
from ..module_utils._base.fields import Object
from ..module_utils._task.module import Result
from ..plugin_utils._action import is_own_task, without_repeats
from ..plugin_utils._offline import OfflineScope
from ..plugin_utils._plain import plain
from ..plugin_utils._preflight import preflight, variables_of
from ..plugin_utils._scope import Scope
from ..plugin_utils._steps import STEPS, plan_steps
from ..plugin_utils._variables import OWNER_VARIABLES, SITE_VARIABLES, owner_options


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        try:
            return without_repeats(self._check(Scope(self._templar, task_vars or {}, set())), self._task)
        except AnsibleUndefinedVariable as error:
            # Only the name: Ansible's own report repeats itself, and quotes the values around it.
            if undefined := re.search(r"'\w+' is undefined", str(error)):
                advice = "Check its name. If it is in a vault file, add '-e @FILE --ask-vault-pass'."
                return {"failed": True, "changed": False, "msg": f"The variable {undefined[0]}. {advice}"}
            if missing := re.search(r"has no (?:attribute|element) ('[^']*'|\d+)", str(error)):
                message = f"A template reads {missing[1]} from a variable that has no such key. Check its name."
                return {"failed": True, "changed": False, "msg": message}
            raise

    def _check(self, scope: Scope) -> Result:
        # Beside `variables`, these are connection options from module_defaults.
        given = plain(self._task.args, scope.secrets)
        variables = given.pop("variables", None)
        if variables is None and (runner := scope.raw.get(STEPS)) and is_own_task(self._task):
            return self._with_steps(scope, str(runner), given)
        if variables is not None:
            return preflight(self, scope, variables, given)
        offline = OfflineScope(scope.templar, scope.raw, scope.secrets)
        checked = preflight(self, offline, offline.rendered(SITE_VARIABLES), given)
        if unread := listing(dict.fromkeys(offline.unread), 20):
            warning = f"Not checked, since this run lacks their values, as those of a vault: {unread}."
            return {**checked, "warnings": [*checked.get("warnings", ()), warning]}
        return checked

    def _with_steps(self, scope: Scope, runner: str, connection: Object) -> Result:
        variables = variables_of(scope, runner)
        checked = preflight(self, scope, variables, connection, runner)
        if checked.get("failed"):
            return checked
        owned = runner in ("site", "preview") and bool(owner_options(scope.rendered(OWNER_VARIABLES)).owner)
        return {**checked, **plan_steps(runner, variables, owned=owned)}
