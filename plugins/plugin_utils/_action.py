"""The fast path: on a local connection, a module's logic runs inside Ansible's worker instead of a new process."""

from __future__ import annotations

import gc
import os
import sys
from typing import Any, ClassVar

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as ansible_version
from ansible.utils.display import Display

from ..module_utils._kube.documents import HAS_YAML
from ..module_utils._kube.runtime import Runtime
from ..module_utils._kube.transport import HAS_KUBERNETES, warm_up
from ..module_utils._task.execution import execute
from ..module_utils._task.module import Module, Result
from ..module_utils._task.redaction import Redactor
from ..module_utils._task.standalone import FOLDERS
from ._plain import plain

_OWN_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "playbooks"))
# Before 2.19, a result is evaluated as a template unless it is marked.
_RESULTS_NEED_MARKING = tuple(int(part) for part in ansible_version.split(".")[:2]) < (2, 19)

warm_up()


class Action(ActionBase):  # type: ignore[misc]
    module: ClassVar[Module]

    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        # The worker inherits Ansible's whole heap. Each collection would walk it, and so copy its pages.
        gc.freeze()
        secrets: set[str] = set()
        given = plain(self._task.args, secrets)
        if self._can_run_in_process(task_vars or {}):
            return untrusted(execute(self.module, given, self._runtime(secrets), diff=bool(self._task.diff)))
        return self._run_as_module(given, secrets, task_vars or {})

    @property
    def _is_local(self) -> bool:
        return self._connection.transport in ("local", "ansible.builtin.local", "ansible.legacy.local")

    def _can_run_in_process(self, task_vars: dict[str, Any]) -> bool:
        if not (self._is_local and HAS_KUBERNETES and HAS_YAML) or self._connection.become or self._task.async_val:
            return False
        if not boolean(self._templar.template(task_vars.get("argocd_in_process", True))):
            return False
        host_vars = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, task_vars)
        interpreter = self._templar.template(host_vars.get("ansible_python_interpreter") or "auto")
        return bool(interpreter.startswith("auto")) or _is_this_python(interpreter)

    def _runtime(self, secrets: set[str]) -> Runtime:
        stated: dict[str, Any] = {}
        self._compute_environment_string(stated)
        env = {**os.environ, **{key: str(value) for key, value in plain(stated, secrets).items()}}
        on_progress = None if self._task.no_log else Display().display
        return Runtime(env, bool(self._task.check_mode), self._folders(), on_progress, secrets=secrets)

    def _folders(self) -> tuple[str, ...]:
        """Relative paths start at the user's playbook. Under one of the collection's, they start where the user is."""
        playbook_folder = os.path.realpath(self._loader.get_basedir())
        return (os.getcwd(),) if playbook_folder == _OWN_PLAYBOOKS else (playbook_folder, os.getcwd())

    def _run_as_module(self, given: dict[str, Any], secrets: set[str], task_vars: dict[str, Any]) -> Result:
        if self._is_local:
            given[FOLDERS] = list(self._folders())
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            result: Result = self._execute_module(module_args=given, task_vars=task_vars, wrap_async=wrap_async)
        finally:
            if not wrap_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        # Only this side knows which values came from a vault.
        return untrusted(Redactor(secrets).value(result)) if secrets else result


def untrusted(result: Result) -> Result:
    """Braces in a result are text, never a template."""
    if not _RESULTS_NEED_MARKING:
        return result
    from ansible.utils.unsafe_proxy import wrap_var

    return dict(wrap_var(result))


def _is_this_python(path: str) -> bool:
    """Virtual environments link to one binary, so the folder must match too."""
    same_folder = os.path.realpath(os.path.dirname(path)) == os.path.realpath(os.path.dirname(sys.executable))
    return same_folder and os.path.realpath(path) == os.path.realpath(sys.executable)
