"""How Argo CD's specs merge, and which specs it takes for the same."""

from __future__ import annotations

from typing import Any

from .._base.fields import Object
from .._kube.goals import Rules

# Free-form values: Helm's, and a list generator's.
DATA_KEYS = frozenset({"valuesObject", "elements"})

# Argo CD keeps what is inside these as it is.
_VERBATIM = DATA_KEYS | {"labels", "annotations", "commonLabels", "commonAnnotations", "matchLabels", "values"}
# Empty or zero, these still mean something.
_MEANINGFUL = frozenset(
    {"automated", "enabled", "revisionHistoryLimit", "plugin", "managedNamespaceMetadata", "string"}
    | {"orphanedResources", "warn", "namespaceResourceWhitelist", "clusters", "requeueAfterSeconds", "maxUpdate"}
    # Argo CD stores `retry: {limit: 0}` as an empty map. Without one, auto-sync retries five times.
    | {"retry", "factor"}
)


def without_zero_values(value: Any) -> Any:
    """Argo CD's own updates drop false, "", 0, [] and {}, and add empty maps."""
    if isinstance(value, list):
        return [without_zero_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: item if key in _VERBATIM else without_zero_values(item) for key, item in value.items()}
    return {key: item for key, item in fields.items() if item or (key in _MEANINGFUL and item is not None)}


def normal_application_spec(spec: Object) -> Object:
    return {"project": "default", **without_zero_values(spec)}


APPLICATION_RULES = Rules(
    data_keys=DATA_KEYS,
    switches=frozenset({"automated"}),
    alternatives=((("spec",), ("source", "sources")), (("spec", "destination"), ("server", "name"))),
    normal_spec=normal_application_spec,
)
