"""The steps that the variables ask for, in order. Each is a task file of a role.

Ansible starts a process and prints three lines for each task that it skips, so the roles include only these.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..module_utils._base.fields import Object
from ..module_utils._features.ownership.amendments import amend, as_items
from ..module_utils._features.ownership.fleet import is_absent
from ._scope import Scope
from ._variables import INSTALL_METHODS, OTHER_MAPS

SETTINGS = ("extra_config", "cmd_params", "notifications", "user_rbac", "accounts", "trust")
_CONFIGURED = (
    *("subscription_env", "extra_config", "cmd_params", "notifications"),
    *("controller_rbac", "user_rbac", "accounts", "trust", "repositories"),
)
# For each role, its own name for each variable that follows `argocd_`.
_ROLE_VARIABLES = {
    "install": {"install": "settings", "instance": "instance"},
    "configure": {name: name for name in _CONFIGURED},
    "clusters": {"clusters": "list"},
    "applications": {
        **{name: name for name in ("strategy", "projects", "apply", "tokens")},
        **{"applications": "list", "applicationsets": "sets"},
    },
    "tenants": {"tenants": "settings"},
    "rollout": {"rollout": "settings", "rollout_name": "only_name"},
}
_PLAYBOOKS = {"site": tuple(_ROLE_VARIABLES), "preview": ("applications", "tenants", "rollout")}
# Argo CD needs an Application's cluster, repository and rights to finish deleting it.
_NEEDED_BY_APPLICATIONS = ("clusters", "repositories", "controller_rbac")
# Set by a playbook, to its name, or by a role, to "role NAME".
STEPS = "__argocd_steps"


def role_variables(scope: Scope, runner: str) -> Object:
    """What the roles will read, under the names that start with `argocd_`. A role's own variable wins."""
    found = {}
    for role in _PLAYBOOKS.get(runner) or [runner.removeprefix("role ")]:
        for name, own in _ROLE_VARIABLES.get(role, {}).items():
            # The preview issues no token, so it may lack their values.
            if (runner, name) != ("preview", "tokens"):
                found[f"argocd_{name}"] = _value(scope, f"{role}_{own}", name)
        if f"argocd_{role}" in OTHER_MAPS and runner not in _PLAYBOOKS:
            found[f"argocd_{role}"] = _value(scope, "doctor_settings" if role == "doctor" else f"{role}_options", role)
    install = found.get("argocd_install")
    if runner == "role install" and isinstance(install, dict) and install.get("method") == "helm":
        found.update({f"argocd_{name}": _value(scope, f"install_{name}", name) for name in SETTINGS})
    return found


def _value(scope: Scope, own: str, name: str) -> Any:
    return scope.render(scope.raw.get(own, scope.raw.get(f"argocd_{name}")))


def plan_steps(runner: str, variables: Mapping[str, Any], *, owned: bool = False, amendments: str = "") -> Object:
    """With an owner, the steps up to its claim. That returns `amendments`, with which the rest is planned."""
    file = _File(variables, amendments)
    steps = [("configure", "check_owner")] if owned and runner == "site" else []
    if runner in ("site", "role install") and not amendments:
        steps += file.install()
    if owned:
        steps.append(("configure", "claim"))
    elif runner == "site":
        steps += file.site()
    elif runner == "preview":
        steps += [*file.applications(), *file.tenants(), *file.rollout()]
    elif runner != "role install":
        steps += file.role(runner.removeprefix("role "))
    names = [name for role, name in steps]
    return {
        # Ansible merges the equal includes of several hosts. `after` keeps it from changing one host's order.
        "steps": [{"role": role, "name": name, "after": " ".join(names[:at])} for at, (role, name) in enumerate(steps)],
        "removes_later": any(f"remove_{name}" in names for name in _NEEDED_BY_APPLICATIONS),
    }


_Steps = Iterator[tuple[str, str]]


class _File:
    def __init__(self, variables: Mapping[str, Any], amendments: str) -> None:
        self._variables, self._amendments = variables, amendments

    def site(self) -> _Steps:
        for name in _CONFIGURED:
            yield from (self._present if name in _NEEDED_BY_APPLICATIONS else self._stated)("configure", name)
        yield from self._present("clusters", "clusters")
        yield from self.applications()
        yield from self.tenants()
        # Before the rollout, whose selectors would choose them again.
        yield from self._absent("clusters", "clusters")
        yield from self.rollout()
        # After the rollout, which may move its Applications off them.
        yield from self._absent("applications", "projects")
        yield from self._absent("configure", "repositories")
        yield from self._absent("configure", "controller_rbac")

    def role(self, role: str) -> _Steps:
        if role == "applications":
            yield from self.applications()
            yield from self._absent(role, "projects")
        elif role == "rollout":
            yield from self.rollout()
        else:
            for name in _ROLE_VARIABLES.get(role, ()):
                yield from self._stated(role, name)

    def install(self) -> _Steps:
        install = self._variables.get("argocd_install")
        method = install.get("method", "olm") if install else "existing"
        if module := INSTALL_METHODS[method]:
            yield "install", module
        if method == "olm" or self._variables.get("argocd_instance"):
            yield "install", "instance"

    def applications(self) -> _Steps:
        yield from self._present("applications", "projects")
        yield from self._present("applications", "applications")
        yield from self._stated("applications", "applicationsets")
        # After the sets, which would make them again.
        yield from self._absent("applications", "applications")
        yield from self._stated("applications", "apply")
        # After the projects, whose roles they may be for.
        yield from self._stated("applications", "tokens")

    def tenants(self) -> _Steps:
        return self._stated("tenants", "tenants")

    def rollout(self) -> _Steps:
        if rollouts := as_items(self._variables.get("argocd_rollout")):
            yield "rollout", "plan"
            if any(wave.get("gate") for rollout in rollouts for wave in rollout.get("waves") or ()):
                yield "rollout", "check_gates"
            yield "rollout", "rollouts"

    def _stated(self, role: str, name: str) -> _Steps:
        if self._variables.get(f"argocd_{name}"):
            yield role, name

    def _present(self, role: str, name: str) -> _Steps:
        if not all(map(is_absent, self._items(name))):
            yield role, name

    def _absent(self, role: str, name: str) -> _Steps:
        if any(map(is_absent, self._items(name))):
            yield role, f"remove_{name}"

    def _items(self, name: str) -> list[Object]:
        return amend(self._variables.get(f"argocd_{name}"), name, self._amendments)
