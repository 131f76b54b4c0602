"""The options of the module `repository`."""

from __future__ import annotations

from .options import METADATA, Spec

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
