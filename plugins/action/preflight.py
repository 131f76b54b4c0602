"""Runs on the controller alone, since it needs the task's variables and every module's options."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._task.module import Result
from ..plugin_utils._plain import plain
from ..plugin_utils._preflight import preflight
from ..plugin_utils._scope import Scope


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        scope = Scope(self._templar, task_vars or {}, set())
        # Beside `variables`, these are connection options from module_defaults.
        given = plain(self._task.args, scope.secrets)
        return preflight(self, scope, given.pop("variables", None), given)
