"""The options of the module `tenant_applications`."""

from __future__ import annotations

from .._kube.goals import STRATEGIES
from .application_options import APPLICATION_CONSTRAINTS, APPLICATION_OPTIONS
from .options import NAMESPACE, OWNERSHIP, WAIT_TIMEOUT, Spec
from .repository_options import REPOSITORY_OPTIONS

# A default in a tenant would override the template.
_TEMPLATE: Spec = {**APPLICATION_OPTIONS, "strategy": {"type": "str", "choices": list(STRATEGIES)}}
_LOGINS: Spec = {
    name: option
    for name, option in REPOSITORY_OPTIONS["credentials"]["options"].items()
    if name in ("username", "password", "bearer_token", "ssh_private_key") or name.startswith("github_app_")
}
_TENANT: Spec = {
    **_TEMPLATE,
    "enabled": {"type": "bool"},
    "vars": {"type": "dict"},
    "app_name": {"type": "str"},
    "credentials": {"type": "dict", "options": _LOGINS},
}

TENANT_OPTIONS: Spec = {
    **NAMESPACE,
    **OWNERSHIP,
    **WAIT_TIMEOUT,
    "application": {"type": "dict", "options": _TEMPLATE, **APPLICATION_CONSTRAINTS},
    "tenants": {"type": "list", "elements": "dict", "options": _TENANT, **APPLICATION_CONSTRAINTS},
    "enabled_by_default": {"type": "bool", "default": True},
    "default_source": {"type": "dict", "options": {key: {"type": "str"} for key in ("repo", "revision", "path")}},
    "wait": {"type": "bool", "default": False},
}
