"""The options that describe one Application. Templates for tenants and rollouts take them too."""

from __future__ import annotations

from .options import METADATA, STRATEGY, Spec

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
