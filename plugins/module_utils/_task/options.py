"""Options that several modules share. Each group has a doc fragment of the same name."""

from __future__ import annotations

from typing import Any

from .._kube.connection import ALIASES
from .._kube.goals import STRATEGIES

Spec = dict[str, dict[str, Any]]
Params = dict[str, Any]

CONNECTION: Spec = {
    "kubeconfig": {"type": "raw"},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "ca_cert": {"type": "str", "aliases": [ALIASES["ca_cert"]]},
    "validate_certs": {"type": "bool", "aliases": [ALIASES["validate_certs"]]},
    "client_cert": {"type": "str", "aliases": [ALIASES["client_cert"]]},
    # Usually a path, which is no secret. No error quotes it, and key text is masked wherever it occurs.
    "client_key": {"type": "str", "aliases": [ALIASES["client_key"]], "no_log": False},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
    "in_cluster": {"type": "bool"},
    "request_timeout": {"type": "int"},
}
EACH: Spec = {"each": {"type": "list", "elements": "dict"}}
NAMESPACE: Spec = {"namespace": {"type": "str"}}
STATE: Spec = {"state": {"type": "str", "choices": ["present", "absent"], "default": "present"}}
STRATEGY: Spec = {"strategy": {"type": "str", "choices": list(STRATEGIES), "default": "apply"}}
METADATA: Spec = {"labels": {"type": "dict"}, "annotations": {"type": "dict"}}
TARGET: Spec = {"target": {"type": "dict", "options": CONNECTION}}
WAIT_TIMEOUT: Spec = {"wait_timeout": {"type": "int", "default": 600}}
DELETION: Spec = {"max_deletions": {"type": "int", "default": 5}, "cascade": {"type": "bool"}}
OWNERSHIP: Spec = {
    "owner": {"type": "str"},
    "exclusive": {"type": "bool", "default": False},
    "adopt": {"type": "bool", "default": False},
    **DELETION,
    "accept_suspended": {"type": "bool", "default": False},
    "confirm_deletion": {"type": "bool", "default": False},
}
