"""One form for ArgoCD specs that mean the same.

The operator rewrites the spec when it adds its finalizer: empty values go, empty sections come, and quantities and
durations are respelt.
"""

from __future__ import annotations

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from .._kube.goals import Rules
from .._kube.objects import Object
from .._kube.times import parse_duration

# Where false, 0, "" or {} is not the same as nothing.
_MEANINGFUL = re.compile(
    r"(controller|server|repo|redis|applicationSet|networkPolicy)\.enabled|(server|repo|notifications)\.replicas"
    r"|applicationSet|sso|repo\.(execTimeout|systemCATrust)|rbac\.\w+|argoCDAgent\..*"
    r"|(localUsers)\.(enabled|apiKey|autoRenewToken)|.*\.(volumes\.\w+|securityContext\..*|optional|tolerationSeconds)"
)
_TEXT_MAPS = ("extraConfig", "cmdParams", "annotations", "labels", "nodeSelector", "initialCerts")
_QUANTITY = re.compile(r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)([KMGTPE]i|[numkMGTPE]?)")
_SCALES = {
    **{unit: Decimal(1000) ** power for power, unit in enumerate(("n", "u", "m", "", *"kMGTPE"), start=-3)},
    **{f"{unit}i": Decimal(1024) ** power for power, unit in enumerate("KMGTPE", start=1)},
}


def normal_spec(spec: Object) -> Object:
    return dict(_normal(spec, ""))


# The CRD refuses the two together.
RULES = Rules(
    switches=frozenset({"applicationSet", "sso"}),
    alternatives=((("spec",), ("sso", "oidcConfig")),),
    normal_spec=normal_spec,
)


def quantities(amounts: Any) -> Any:
    """The `limits` or `requests` of a container, as numbers."""
    return {name: _quantity(amount) for name, amount in amounts.items()} if isinstance(amounts, dict) else amounts


def _quantity(amount: Any) -> Any:
    match = _QUANTITY.fullmatch(str(amount))
    try:
        return Decimal(match[1]) * _SCALES[match[2]] if match else amount
    except InvalidOperation:
        return amount


def _normal(value: Any, path: str) -> Any:
    name = path.rpartition(".")[2]
    if isinstance(value, list):
        return [_normal(item, path) for item in value]
    if name in ("limits", "requests"):
        return quantities(value)
    if name == "appSync" and isinstance(value, str):
        with suppress(ValueError, OverflowError):
            return parse_duration(value).total_seconds()
    if not isinstance(value, dict) or name in _TEXT_MAPS:
        return value
    form = {}
    for key, item in value.items():
        below = f"{path}.{key}" if path else key
        if (normal := _normal(item, below)) or _MEANINGFUL.fullmatch(below):
            form[key] = normal
    return form
