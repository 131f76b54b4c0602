"""The fast path: on a local connection, a module's logic runs inside Ansible's worker instead of a new process."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as ansible_version
from ansible.utils.display import Display

from ..module_utils._base.documents import HAS_YAML
from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.runtime import Runtime
from ..module_utils._base.tables import table
from ..module_utils._kube.predictions import predictions_of
from ..module_utils._kube.transport import HAS_KUBERNETES, warm_up
from ..module_utils._task.execution import WISHES, execute
from ..module_utils._task.masking import Masker
from ..module_utils._task.module import Module, Result
from ..module_utils._task.output import masked_result
from ..module_utils._task.standalone import FOLDERS, PREDICTIONS
from . import _journal
from ._plain import plain
from ._scope import Scope

# Ansible itself needs it, but its sanity test imports plugins without it.
with suppress(ImportError):
    from cryptography.fernet import Fernet

_OWN_PLAYBOOKS = os.path.realpath(os.path.join(os.path.dirname(__file__), "..", "..", "playbooks"))
_OWN_ROLES = os.path.join(os.path.dirname(_OWN_PLAYBOOKS), "roles")
# Before 2.19, a result is evaluated as a template unless it is marked.
_RESULTS_NEED_MARKING = tuple(int(part) for part in ansible_version.split(".")[:2]) < (2, 19)

# Set by a role on a task whose result a person should see, or later workflow nodes should get.
_SHOW = "__argocd_show"
_PUBLISH = "__argocd_publish"

warm_up()


class Action(ActionBase):  # type: ignore[misc]
    module: ClassVar[Module]
    # It shows what the tasks in check mode before it would do, also when it is not in check mode itself.
    reads_predictions: ClassVar[bool] = False

    _supports_check_mode = True
    _supports_async = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        # The worker inherits Ansible's whole heap. Each collection would walk it, and so copy its pages.
        gc.freeze()
        secrets: set[str] = set()
        task_vars = task_vars or {}
        scope = Scope(self._templar, task_vars, secrets)
        try:
            given = scope.connected(plain(self._task.args, secrets))
        except InvalidInput as error:
            return untrusted({"failed": True, "msg": Masker(secrets).value(str(error))})
        given.update({wish: True for wish in WISHES if scope.render(task_vars.get(f"_{wish}"))})
        earlier = _journal.read(self._machine) if self._task.check_mode or self.reads_predictions else ""
        if not (self._task.check_mode or task_vars.get("ansible_check_mode")):
            # What a block or a play in check mode predicted will not happen, now that real tasks go on.
            _journal.clear()
        result, predicted = self._call(self.module, self._options(given, scope), scope, earlier)
        # A task that says `check_mode: true` itself only asks a question. It changes nothing in a real run either.
        if predicted and (self._task.get_ds() or {}).get("check_mode") is not True:
            _journal.append(self._machine, predicted)
        if boolean(scope.render(task_vars.get(_SHOW, False))) and not self._task.no_log:
            self._show(result, scope)
            result.pop("table", None)
        if boolean(scope.render(task_vars.get(_PUBLISH, False))) and not result.get("failed"):
            stats = {"data": self._published(result, scope), "per_host": False, "aggregate": True}
            result.update(untrusted({"ansible_stats": stats}))
        result = without_repeats(result, self._task)
        # Outside --check, nothing would tell a reader that 'changed' is only a prediction.
        return {**result, "changed": False} if "__argocd_previewing" in task_vars else result

    def _lines(self, result: Result, scope: Scope) -> list[str]:
        """What a role shows of one item's result."""
        return result.get("table") or []

    def _published(self, result: Result, scope: Scope) -> dict[str, Any]:
        """What a role hands to later workflow nodes, as set_stats would. Ansible adds up that of several hosts."""
        return {}

    def _show(self, result: Result, scope: Scope) -> None:
        """As plain text. Ansible's default callback would print a list of lines as JSON."""
        if result.get("failed"):
            lines = [line for part in result.get("each") or [result] for line in part.get("table") or ()]
        else:
            lines = [line for part in result.get("each") or [result] for line in self._lines(part, scope)]
        if lines:
            host = [f"[{scope.raw['inventory_hostname']}]"] if len(scope.raw["ansible_play_hosts_all"]) > 1 else []
            Display().display("\n".join(map(printable, [*host, *lines])))

    def _options(self, given: dict[str, Any], scope: Scope) -> dict[str, Any]:
        return given

    def _call(
        self, module: Module, given: dict[str, Any], scope: Scope, earlier: str, name: str | None = None
    ) -> tuple[Result, str]:
        """The result, and the predictions. `name` is for another module than the task's."""
        if "api" in module.spec and given.get("api") is None and (api := scope.render(scope.raw.get("argocd_api"))):
            given = {**given, "api": api}
        if not self._can_run_in_process(scope.raw):
            result, predicted = self._run_as_module(name, given, scope.raw, earlier)
            # Only this side knows which values came from a vault.
            masked = masked_result(Masker(scope.secrets, given), result, module.reveals) if scope.secrets else result
            return untrusted(masked) if scope.secrets else masked, predicted
        runtime = self._runtime(scope.secrets, earlier)
        result = untrusted(execute(module, given, runtime, diff=bool(self._task.diff)))
        return result, predictions_of(runtime).added

    @property
    def _machine(self) -> str:
        return "" if self._is_local else f"{self._play_context.remote_addr}:{self._play_context.port}"

    @property
    def _is_local(self) -> bool:
        return self._connection.transport in ("local", "ansible.builtin.local", "ansible.legacy.local")

    def _can_run_in_process(self, task_vars: Mapping[str, Any]) -> bool:
        if not (self._is_local and HAS_KUBERNETES and HAS_YAML) or self._connection.become or self._task.async_val:
            return False
        if not boolean(self._templar.template(task_vars.get("argocd_in_process", True))):
            return False
        host_vars = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, task_vars)
        interpreter = self._templar.template(host_vars.get("ansible_python_interpreter") or "auto")
        return bool(interpreter.startswith("auto")) or _is_this_python(interpreter)

    def _runtime(self, secrets: set[str], earlier: str) -> Runtime:
        stated: dict[str, Any] = {}
        self._compute_environment_string(stated)
        env = {**os.environ, **{key: str(value) for key, value in plain(stated, secrets).items()}}
        on_progress = None if self._task.no_log else Display().display
        return Runtime(env, bool(self._task.check_mode), self._folders(), on_progress, secrets=secrets, journal=earlier)

    def _folders(self) -> tuple[str, ...]:
        """Relative paths start at the user's playbook. Under one of the collection's, they start where the user is."""
        playbook_folder = os.path.realpath(self._loader.get_basedir())
        return (os.getcwd(),) if is_own_playbook(self._loader) else (playbook_folder, os.getcwd())

    def _run_as_module(
        self, name: str | None, given: dict[str, Any], task_vars: Mapping[str, Any], earlier: str
    ) -> tuple[Result, str]:
        key = Fernet.generate_key().decode()
        if self._task.check_mode or earlier:
            given[PREDICTIONS] = {"earlier": earlier, "key": key}
        if self._is_local:
            given[FOLDERS] = list(self._folders())
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        try:
            result: Result = self._execute_module(name, module_args=given, task_vars=task_vars, wrap_async=wrap_async)
        finally:
            if not wrap_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        predicted = Fernet(key).decrypt(result.pop(PREDICTIONS).encode()).decode() if PREDICTIONS in result else ""
        return result, predicted


def printable(line: str) -> str:
    """A cluster's text must not move the cursor, or begin a line of its own."""
    return line if line.isprintable() else "".join(one if one.isprintable() or one == "\t" else " " for one in line)


def count_lines(counts: Mapping[str, int]) -> list[str]:
    return table([("", name, f"{count:,}") for name, count in counts.items()])


def without_repeats(result: Result, task: Any) -> Result:
    """Ansible prints the whole result of a failed task. What `msg` has said stays only if a playbook can read it."""
    if not result.get("failed") or (_can_be_read(task) and not is_own_task(task)):
        return result
    kept, message = dict(result), str(result.get("msg"))
    for name in ("errors", "summary"):
        if isinstance(kept.get(name), list):
            kept[name] = [line for line in kept[name] if not (isinstance(line, str) and line in message)]
            if not kept[name]:
                del kept[name]
    return kept


def _can_be_read(task: Any) -> bool:
    parent = task._parent
    while parent is not None and not getattr(parent, "rescue", None):
        parent = parent._parent
    return bool(task.register) or parent is not None


def is_own_task(task: Any) -> bool:
    return os.path.realpath(str(task.get_path())).startswith((_OWN_PLAYBOOKS + os.sep, _OWN_ROLES + os.sep))


def is_own_playbook(loader: Any) -> bool:
    return bool(os.path.realpath(loader.get_basedir()) == _OWN_PLAYBOOKS)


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
