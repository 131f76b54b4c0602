"""Old specs."""

from __future__ import annotations

from .._kube.goals import STRATEGIES
from .options import DELETION, METADATA, NAMESPACE, OWNERSHIP, STRATEGY, TARGET, WAIT_TIMEOUT, Spec

APPLICATION_OPTIONS: Spec = {
    "name": {"type": "str"},
    "project": {"type": "str"},
    "repo": {"type": "str"},
    "path": {"type": "str"},
    "chart": {"type": "str"},
    "revision": {"type": "str"},
    "dest_server": {"type": "str"},
    "dest_name": {"type": "str"},
    "dest_namespace": {"type": "str"},
    "auto_sync": {"type": "bool"},
    "auto_prune": {"type": "bool"},
    "self_heal": {"type": "bool"},
    "sync_options": {"type": "list", "elements": "str"},
    "helm": {"type": "dict"},
    "kustomize": {"type": "dict"},
    "spec": {"type": "dict"},
    "app_namespace": {"type": "str"},
    "cascade": {"type": "bool"},
    **METADATA,
    **STRATEGY,
}
APPLICATION_CONSTRAINTS = {"mutually_exclusive": [("dest_server", "dest_name")]}

_AWS: Spec = {
    "cluster_name": {"type": "str", "required": True},
    "role_arn": {"type": "str"},
    "profile": {"type": "str"},
}
_EXEC: Spec = {
    "command": {"type": "str", "required": True},
    "args": {"type": "list", "elements": "str"},
    "env": {"type": "dict"},
    "api_version": {"type": "str", "default": "client.authentication.k8s.io/v1beta1"},
    "install_hint": {"type": "str"},
    "provide_cluster_info": {"type": "bool"},
    "config": {"type": "dict"},
}
_CLUSTER_CREDENTIALS: Spec = {
    "bearer_token": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "client_cert": {"type": "str"},
    "client_key": {"type": "str", "no_log": True},
    "aws": {"type": "dict", "options": _AWS},
    "exec": {"type": "dict", "options": _EXEC},
    "ca_cert": {"type": "str"},
    "validate_certs": {"type": "bool"},
    "server_name": {"type": "str"},
}

CLUSTER_OPTIONS: Spec = {
    **METADATA,
    "name": {"type": "str"},
    **TARGET,
    "server": {"type": "str"},
    "credentials": {"type": "dict", "options": _CLUSTER_CREDENTIALS},
    "namespaces": {"type": "list", "elements": "str"},
    "cluster_resources": {"type": "bool"},
    "service_account": {"type": "str"},
    "system_namespace": {"type": "str"},
    "project": {"type": "str"},
    "shard": {"type": "int"},
    "cluster_proxy": {"type": "str"},
    "token_ttl": {"type": "int", "no_log": False},
    "rotate": {"type": "str", "choices": ["expiring", "never", "always"], "default": "expiring"},
    "renew_before": {"type": "int"},
    "allow_in_use": {"type": "bool", "default": False},
    **DELETION,
}

_CREDENTIALS: Spec = {
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "bearer_token": {"type": "str", "no_log": True},
    "ssh_private_key": {"type": "str", "no_log": True},
    "tls_client_cert": {"type": "str"},
    "tls_client_key": {"type": "str", "no_log": True},
    "github_app_id": {"type": "int"},
    "github_app_installation_id": {"type": "int"},
    "github_app_private_key": {"type": "str", "no_log": True},
    "github_app_enterprise_base_url": {"type": "str"},
    "gcp_service_account_key": {"type": "raw", "no_log": True},
    "azure_workload_identity": {"type": "bool"},
    "azure_client_id": {"type": "str"},
    "azure_tenant_id": {"type": "str"},
    "azure_client_secret": {"type": "str", "no_log": True},
    "azure_endpoint": {"type": "str"},
}

REPOSITORY_OPTIONS: Spec = {
    **METADATA,
    "url": {"type": "str"},
    "name": {"type": "str"},
    "type": {"type": "str", "choices": ["git", "helm", "oci"]},
    "project": {"type": "str"},
    "template": {"type": "bool", "default": False},
    "credentials": {"type": "dict", "options": _CREDENTIALS},
    "remove_credentials": {"type": "bool", "default": False},
    "allow_in_use": {"type": "bool", "default": False},
    "repo_proxy": {"type": "str"},
    "repo_no_proxy": {"type": "str"},
    "insecure": {"type": "bool"},
    "enable_lfs": {"type": "bool"},
    "enable_oci": {"type": "bool"},
    "insecure_oci_force_http": {"type": "bool"},
    "force_http_basic_auth": {"type": "bool"},
    "depth": {"type": "int"},
    "disable_cache_warming": {"type": "bool"},
}

_CHOICE: Spec = {"clusters": {"type": "list", "elements": "str"}, "selector": {"type": "str"}}
_SETTINGS: Spec = {
    "max_parallel": {"type": "int"},
    "max_failures": {"type": "int", "default": 0},
    "soak": {"type": "int", "default": 0},
    "on_failure": {"type": "str", "choices": ["stop", "revert"], "default": "stop"},
    "prune": {"type": "bool", "default": False},
    "confirm_deletion": {"type": "bool", "default": False},
    "accept_suspended": {"type": "bool", "default": False},
    **WAIT_TIMEOUT,
}
_GATE: Spec = {"gate": {"type": "str"}, "gate_timeout": {"type": "int", "default": 600}}
_COMMON: Spec = {
    **NAMESPACE,
    **_SETTINGS,
    "applications": {"type": "list", "elements": "dict", "options": APPLICATION_OPTIONS, **APPLICATION_CONSTRAINTS},
    "adopt": {"type": "bool", "default": False},
    "lock_timeout": {"type": "int", "default": 60},
    "restart": {"type": "bool", "default": False},
}
# What a wave omits comes from the rollout, so it has no defaults of its own.
_OVERRIDES: Spec = {
    name: {key: value for key, value in option.items() if key != "default"}
    for name, option in {**_SETTINGS, **_GATE}.items()
}

WAVE_OPTIONS: Spec = {
    **_COMMON,
    **_CHOICE,
    "rollout": {"type": "str"},
    "name": {"type": "str"},
    "after": {"type": "list", "elements": "str"},
}
ROLLOUT_OPTIONS: Spec = {
    **_COMMON,
    **_GATE,
    "name": {"type": "str"},
    "waves": {"type": "list", "elements": "dict", "options": {"name": {"type": "str"}, **_CHOICE, **_OVERRIDES}},
    "only_wave": {"type": "str"},
    "round": {"type": "str"},
    "planned_clusters": {"type": "list", "elements": "dict"},
}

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
