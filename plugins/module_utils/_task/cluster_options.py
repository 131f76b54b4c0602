"""The options of the module `cluster`."""

from __future__ import annotations

from .options import DELETION, METADATA, TARGET, Spec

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
_CREDENTIALS: Spec = {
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
    "credentials": {"type": "dict", "options": _CREDENTIALS},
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
