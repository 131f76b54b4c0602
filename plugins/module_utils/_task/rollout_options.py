"""The options of rollouts. The doc fragment `rollouts` describes them."""

from __future__ import annotations

from .application_options import APPLICATION_CONSTRAINTS, APPLICATION_OPTIONS
from .options import NAMESPACE, WAIT_TIMEOUT, Spec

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
