"""The check of the variables with which every playbook and role starts. It sends no request."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.plugins.action import ActionBase

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.fields import Object
from ..module_utils._base.runtime import Runtime
from ..module_utils._kube.session import Session
from ..module_utils._model.findings import SEVERITIES
from ..module_utils._task.execution import execute
from ..module_utils._task.module import Module, Result
from ..module_utils._task.options import Options, Spec
from ..module_utils._task.validation import validate
from ._action import is_own_playbook, untrusted
from ._hosts import chosen_hosts
from ._scope import SELECTING, Scope, refuse_empty_choice
from ._spelling import check_spelling
from ._steps import role_variables
from ._variables import (
    OTHER_MAPS,
    OWNER_KEYS,
    OWNER_VARIABLES,
    OWNING,
    check_owners,
    check_variables,
    owner_options,
)

_CLUSTER_VARIABLES = ("KUBECONFIG", "K8S_AUTH_KUBECONFIG", "K8S_AUTH_CONTEXT", "K8S_AUTH_API_KEY")
# These write a part of what the playbook site owns.
_PARTIAL = ("role configure", "role clusters", "role applications")
# Set by a playbook that has nothing to do without this variable.
_REQUIRED = "__argocd_required"
_ROLLOUT_FLAGS: Spec = {"rollout_restart": {"type": "bool"}, "rollout_rounds": {"type": "dict"}}
_FLAGS: dict[str, Spec] = {
    "role doctor": {"doctor_fail_on": {"choices": [*SEVERITIES, "never"]}},
    "role rollout": _ROLLOUT_FLAGS,
    "site": {f"argocd_{name}": option for name, option in _ROLLOUT_FLAGS.items()},
    "role status": {"status_fail_on_drift": {"type": "bool"}},
}
_SHARED = {"site": ("argocd_connection", "argocd_api", "argocd_namespace"), "preview": ("argocd_api",)}


def variables_of(scope: Scope, runner: str) -> Object:
    """Those that a playbook or a role of the collection reads."""
    return {**scope.rendered(_SHARED.get(runner, ())), **role_variables(scope, runner)}


def preflight(action: ActionBase, scope: Scope, variables: Object, connection: Object, runner: str = "") -> Result:
    runtime = Runtime({}, secrets=scope.secrets)
    # Outside the check, which would take an undefined variable for a bug.
    scope.render(scope.raw.get("argocd_connection"))
    owners = {**_owners_in(scope), **variables} if any(map(variables.get, OWNING)) else variables
    owners = {**scope.rendered(OWNER_VARIABLES), **owners}
    environment: dict[str, Any] = {}
    action._compute_environment_string(environment)
    ambient = [value for name in _CLUSTER_VARIABLES if (value := {**os.environ, **environment}.get(name))]

    def check(session: Session, options: Options) -> Result:
        check_spelling(scope.raw, [*connection.values(), *ambient])
        check_variables(variables, runtime)
        _check_flags(scope, runner, variables)
        _check_connection(scope, connection)
        check_owners(owners)
        _check_host(scope, action._loader)
        if runner in _PARTIAL and owner_options(owners).exclusive:
            session.warn(
                "This runs only a part of the file, so argocd_exclusive removes nothing. Run gitops.argocd.site."
            )
        return {}

    return untrusted(execute(Module(options=Options, logic=check), connection, runtime))


def _check_flags(scope: Scope, runner: str, variables: Object) -> None:
    """The playbooks leave out Ansible's check of a role's variables, which would be one more task."""
    if (name := scope.raw.get(_REQUIRED)) and not variables.get(name):
        raise InvalidInput(f"Set {name} to the options of the module gitops.argocd.{OTHER_MAPS[name]}.")
    if spec := _FLAGS.get(runner):
        validate(spec, {name: value for name, value in scope.rendered(spec).items() if value != ""})


def _check_host(scope: Scope, loader: Any) -> None:
    """Ansible chooses a play's hosts before it reads any host's variables."""
    if "argocd_hosts" in scope.raw and is_own_playbook(loader):
        host = scope.raw["inventory_hostname"]
        if host == "localhost" and host not in chosen_hosts(scope.render(scope.raw["argocd_hosts"]), loader, scope.raw):
            raise InvalidInput("The playbook runs on localhost, since argocd_hosts counts only with -e. Set it so.")


def _check_connection(scope: Scope, defaults: Object) -> None:
    refuse_empty_choice(defaults)
    used = scope.connected(defaults)
    for key, value in scope.connection().items():
        if key in SELECTING and used.get(key) != value:
            raise InvalidInput(
                f"argocd_connection and module_defaults each name a cluster, and disagree on '{key}'. Keep one of them."
            )


def _owners_in(scope: Scope) -> dict[str, Any]:
    """Only what says who owns: the rest of another role's variable may need values that this run lacks."""

    def owner_keys(value: Any) -> Any:
        if isinstance(value, Mapping):
            return value and {key: scope.render(value.get(key)) for key in OWNER_KEYS}
        return [owner_keys(item) for item in value] if isinstance(value, list) else scope.render(value)

    found = {}
    for name in (*OWNING, "argocd_namespace"):
        with suppress(AnsibleUndefinedVariable):
            found[name] = owner_keys(scope.raw.get(name))
    return found
