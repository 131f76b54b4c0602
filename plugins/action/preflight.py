"""Runs on the controller alone, since it needs the task's variables and every module's options."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._kube.runtime import Runtime
from ..module_utils._kube.session import Session
from ..module_utils._task.execution import execute
from ..module_utils._task.module import Module, Result
from ..module_utils._task.options import Params
from ..plugin_utils._action import untrusted
from ..plugin_utils._plain import plain
from ..plugin_utils._variables import SITE_VARIABLES, check_spelling, check_variables


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        in_scope = task_vars or {}
        runtime = Runtime({})
        given = plain(self._task.args, runtime.secrets)
        variables = given.pop("variables", None)
        whole_site = variables is None
        if whole_site:
            found = {name: self._templar.template(in_scope[name]) for name in SITE_VARIABLES if name in in_scope}
            variables = plain(found, runtime.secrets)

        def check(session: Session, params: Params) -> Result:
            if whole_site:
                check_spelling(in_scope)
            check_variables(variables, runtime)
            return {}

        # The other arguments are connection options from module_defaults. They are checked too, but not used.
        return untrusted(execute(Module(options={}, logic=check), given, runtime))
