"""The roles' `argocd_*` variables, and the module whose options each one takes."""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._base.errors import InvalidInput, suggestion, summary
from ..module_utils._base.fields import Object
from ..module_utils._base.problems import problems_of
from ..module_utils._base.runtime import Runtime
from ..module_utils._features.applications.tenant_applications import DEFAULT_OWNER
from ..module_utils._features.ownership.fleet import OwnerOptions, check_ownership
from ..module_utils._kube.names import check_namespace
from ..module_utils._task.masking import secrets_in
from ..module_utils._task.module import Module
from ..module_utils._task.options import CONNECTION, ApiOptions, Merged, Namespaced, build, spec_of
from ..module_utils._task.validation import Unknown, check_api, holds_unknown, validate, validate_task

MAPS = {
    "argocd_instance": "instance",
    "argocd_subscription_env": "subscription_env",
    "argocd_extra_config": "extra_config",
    "argocd_cmd_params": "cmd_params",
    "argocd_notifications": "notifications",
    "argocd_user_rbac": "user_rbac",
    "argocd_trust": "trust",
    "argocd_tenants": "tenant_applications",
}
LISTS = {
    "argocd_accounts": "account",
    "argocd_repositories": "repository",
    "argocd_clusters": "cluster",
    "argocd_projects": "project",
    "argocd_applications": "application",
    "argocd_applicationsets": "applicationset",
    "argocd_tokens": "token",
}
MAPS_OR_LISTS = {"argocd_controller_rbac": "controller_rbac", "argocd_apply": "apply", "argocd_rollout": "rollout_plan"}
INSTALL_METHODS = {"olm": "subscription", "upstream": "upstream_install", "helm": "helm_install", "existing": None}

# Their keys may stand alone, without the option that takes them.
BARE = {"argocd_extra_config": "settings", "argocd_cmd_params": "params"}

SITE_VARIABLES = (
    *("argocd_connection", "argocd_api", "argocd_namespace", "argocd_install", "argocd_strategy"),
    *(*MAPS, *LISTS, *MAPS_OR_LISTS, "argocd_rollout_name"),
)
# With the option of the module `ownership` that each one is.
OWNER_VARIABLES = {f"argocd_{option}": option for option in spec_of(OwnerOptions)}
# For the roles that are not part of site.
OTHER_MAPS = {
    "argocd_backup": "backup",
    "argocd_restore": "restore",
    "argocd_rollback": "rollback",
    "argocd_export": "export",
    "argocd_freeze": "freeze",
    "argocd_preview": "preview_info",
    "argocd_status": "status_info",
    "argocd_doctor": "diagnosis_info",
    "argocd_uninstall": "uninstall",
}
VARIABLES = (
    *SITE_VARIABLES,
    *OWNER_VARIABLES,
    *OTHER_MAPS,
    *("argocd_hosts", "argocd_sliced", "argocd_in_process"),
    *("argocd_rollout_wave", "argocd_rollout_restart", "argocd_rollout_rounds"),
)
# What the roles publish with set_stats. AWX hands these to later workflow nodes as variables.
PUBLISHED = (
    *("argocd_changed_clusters", "argocd_preview_summary", "argocd_preview_counts"),
    *("argocd_rollout_applications", "argocd_rollout_waves", "argocd_rollout_rounds"),
    *("argocd_finding_counts", "argocd_findings", "argocd_skipped_checks"),
    *("argocd_status_counts", "argocd_status_applications", "argocd_status_unnamed", "argocd_status_missing"),
)
# The variables that label what they write, with the option that names the owner.
OWNING = {"argocd_apply": "owner", "argocd_tenants": "owner", "argocd_rollout": "name"}
OWNER_KEYS = ("owner", "name", "exclusive", "namespace")
# Under an operator, these are written to the ArgoCD resource too.
_SHARE_THE_INSTANCE = (*BARE, "argocd_notifications", "argocd_user_rbac", "argocd_accounts")


def load_module(name: str) -> Module:
    module: Module = importlib.import_module(f"..modules.{name}", __package__).MODULE
    return module


def owner_options(variables: Mapping[str, Any]) -> OwnerOptions:
    """An empty answer of a survey counts as none."""
    given = {name: variables[name] for name in OWNER_VARIABLES if variables.get(name) not in (None, "")}
    if "argocd_owner" not in given:
        # The others may then be the user's own.
        given = {"argocd_exclusive": given.get("argocd_exclusive")}
    spec = {name: spec_of(OwnerOptions)[option] for name, option in OWNER_VARIABLES.items()}
    options = build(OwnerOptions, {OWNER_VARIABLES[name]: value for name, value in validate(spec, given).items()})
    check_ownership(options)
    return options


def check_variables(variables: Mapping[str, Any], runtime: Runtime) -> None:
    """Reports every variable that is wrong, not only the first."""
    problems = []
    for name, value in variables.items():
        try:
            if isinstance(value, Unknown) or name in OWNER_VARIABLES:
                continue
            if value or name not in (*SITE_VARIABLES, *OTHER_MAPS):
                _check(name, value, variables, runtime)
        except InvalidInput as error:
            problems += [f"{name}: {problem}" for problem in problems_of(error)]
    if problems:
        raise InvalidInput(summary(problems, limit=50), errors=problems)


def check_owners(variables: Mapping[str, Any]) -> None:
    """An exclusive part removes all that carries its owner's label, also what another part has just written."""
    parts = list(_owning_parts(variables))
    site = None if holds_unknown([variables.get(name) for name in OWNER_VARIABLES]) else owner_options(variables).owner
    for part in parts:
        if part.owner == site and part.namespace in (None, variables.get("argocd_namespace") or part.namespace):
            raise InvalidInput(
                f"argocd_owner is '{site}', and {part.label} writes as that owner too, so one could delete what the "
                "other made. Give one of them another name; a rollout's owner is its name."
            )
    for first, second in itertools.permutations(parts, 2):
        is_one_instance = None in (first.namespace, second.namespace) or first.namespace == second.namespace
        if first.exclusive and first.owner == second.owner and is_one_instance:
            raise InvalidInput(
                f"{first.label} is exclusive for the owner '{first.owner}', and {second.label} writes as that owner "
                "too, so each run would delete what the other made. Give one of them another owner; a rollout's is its "
                "name. Then run that one once with 'adopt: true', before the exclusive one runs again."
            )


@dataclass(frozen=True)
class _Part:
    label: str
    owner: str
    exclusive: bool
    namespace: str | None


def _owning_parts(variables: Mapping[str, Any]) -> Iterator[_Part]:
    for name, key in OWNING.items():
        value = variables.get(name)
        items = value if isinstance(value, list) else [value] if value is not None else []
        default = DEFAULT_OWNER if name == "argocd_tenants" else None
        for position, item in enumerate(items, start=1):
            if item and isinstance(item, dict) and (owner := item.get(key) or default) and not holds_unknown(owner):
                exclusive = boolean(item.get("exclusive") or False, strict=False)
                label = f"item {position} of {name}" if len(items) > 1 else name
                yield _Part(label, owner, exclusive, item.get("namespace") or variables.get("argocd_namespace") or None)


def _check(name: str, value: Any, variables: Mapping[str, Any], runtime: Runtime) -> None:
    if name == "argocd_namespace":
        check_namespace(validate(spec_of(Namespaced), {"namespace": value})["namespace"])
    elif name == "argocd_connection":
        runtime.hide(*secrets_in(value, CONNECTION))
        validate(CONNECTION, _as_map(value))
    elif name == "argocd_api":
        runtime.hide(*secrets_in(value, spec_of(ApiOptions)))
        check_api(validate(spec_of(ApiOptions), _as_map(value)))
    elif name == "argocd_install":
        _check_install(_as_map(value), variables, runtime)
    elif name == "argocd_strategy":
        validate(spec_of(Merged), {"strategy": value})
    elif name == "argocd_rollout_name":
        _check_rollout_name(str(value), variables.get("argocd_rollout"))
    elif name in BARE:
        _check_items(MAPS[name], [with_option(name, _as_map(value))], runtime)
    elif name == "argocd_instance":
        _check_instance(_as_map(value), variables, runtime)
    elif name in MAPS:
        _check_items(MAPS[name], [_as_map(value)], runtime)
    elif name in MAPS_OR_LISTS:
        _check_items(MAPS_OR_LISTS[name], [value] if isinstance(value, dict) else _as_list(value), runtime)
    elif name in LISTS:
        _check_items(LISTS[name], _as_list(value), runtime)
    elif name in OTHER_MAPS:
        # Its role has one task, which checks the options before any request.
        _as_map(value)
    else:
        raise InvalidInput(f"No role reads this variable. {suggestion(name, SITE_VARIABLES)}")


def _check_rollout_name(name: str, rollouts: Any) -> None:
    listed = rollouts if isinstance(rollouts, list) else [rollouts]
    names = [str(one["name"]) for one in listed if isinstance(one, dict) and one.get("name")]
    is_known = not holds_unknown([one.get("name") if isinstance(one, dict) else one for one in listed])
    if is_known and name not in names:
        raise InvalidInput(f"argocd_rollout has no rollout '{name}'. {suggestion(name, names) or 'Add it.'}")


def with_option(name: str, value: Any) -> Any:
    """The options of a variable whose keys may stand alone."""
    return {BARE[name]: value} if value and name in BARE and BARE[name] not in value else value


def _check_install(install: Object, variables: Mapping[str, Any], runtime: Runtime) -> None:
    if isinstance(install.get("method"), Unknown):
        return
    options = dict(install)
    method = str(options.pop("method", "olm"))
    if method not in INSTALL_METHODS:
        raise InvalidInput(f"'method' cannot be '{method}'. {suggestion(method, INSTALL_METHODS)}")
    if method in ("upstream", "helm") and variables.get("argocd_instance"):
        raise InvalidInput(f"'method: {method}' has no ArgoCD resource. Drop argocd_instance; use argocd_extra_config.")
    if module := INSTALL_METHODS[method]:
        # First by name alone, so that a misspelt `method` is recognised.
        validate({name: {"type": "raw"} for name in ("method", *load_module(module).spec)}, options)
        _check_items(module, [options], runtime)
    elif options:
        raise InvalidInput(f"'method: existing' installs nothing, so '{next(iter(options))}' has no effect. Drop it.")


def _check_instance(instance: Object, variables: Mapping[str, Any], runtime: Runtime) -> None:
    _check_items("instance", [instance], runtime)
    for other in _SHARE_THE_INSTANCE:
        if instance.get("strategy") == "replace" and variables.get(other):
            raise InvalidInput(f"'strategy: replace' would undo {other} on every run. Use 'strategy: apply'.")


def _check_items(module_name: str, items: list[Any], runtime: Runtime) -> None:
    module = load_module(module_name)
    runtime.hide(*secrets_in({"each": items}, module.argument_spec))
    validate_task(module, {"each": items})


def _as_map(value: Any) -> Object:
    if not isinstance(value, dict):
        raise InvalidInput("It must be a map of options.")
    return value


def _as_list(value: Any) -> list[Any]:
    if not isinstance(value, list) or not all(isinstance(item, (dict, Unknown)) for item in value):
        raise InvalidInput("It must be a list of maps. Start each item with '- '.")
    return value
