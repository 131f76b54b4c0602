"""Values for argocd-cm as the text that Argo CD expects, checked before any write."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

from ..._kube.errors import InvalidInput, suggestion
from ..._kube.names import as_text, is_data_key
from ..._kube.objects import Object, dig
from ..._operator.generated_settings import TEXT_FIELDS
from .misplaced import right_place
from .scalars import ACCOUNT, DURATIONS, SCALARS, readable_form
from .yaml_keys import CUSTOMIZATION_SHAPES, SHAPES, as_yaml, check_yaml, shape_of

TRACKING_METHOD = "application.resourceTrackingMethod"
LABEL_KEY = "application.instanceLabelKey"

_COMMA_LISTS = (
    "application.allowedNodeLabels",
    "exec.shells",
    "helm.valuesFileSchemes",
    "resource.customLabels",
    "resource.excludeEventLabelKeys",
    "resource.includeEventLabelKeys",
    "resource.sensitive.mask.annotations",
)
_TEXTS = ("passwordPattern", "ui.bannercontent", "ui.bannerurl", "ui.cssurl")
_KNOWN = (*SCALARS, *_COMMA_LISTS, *_TEXTS, *SHAPES, *TEXT_FIELDS.values())
_CUSTOMIZATIONS = ("health", "useOpenLibs", *CUSTOMIZATION_SHAPES)
# What Argo CD 3 does not read, and its successor.
LEGACY_REPOSITORIES = {
    "repositories": "gitops.argocd.repository",
    "helm.repositories": "gitops.argocd.repository",
    "repository.credentials": "gitops.argocd.repository with 'template: true'",
}


def clean_settings(given: Mapping[str, Any], what: str = "settings") -> dict[str, str | None]:
    """Null stays, to remove its key. Text stays as it is, unless Argo CD would misread it."""
    return {
        key: None if value is None else clean_setting(key, value, f"{what} '{key}'") for key, value in given.items()
    }


def clean_setting(key: str, value: Any, what: str) -> str:
    check_setting_key(key, what)
    text = _text(key, value, what)
    if shape := shape_of(key):
        check_yaml(text, shape, what)
    return readable_form(key, text, what)


def check_setting_key(key: str, what: str) -> None:
    if not is_data_key(key):
        raise InvalidInput(
            f"{what} cannot be a key of argocd-cm. Use letters, digits, '-', '_' and '.'; "
            "wildcards work only inside the setting 'resource.customizations'."
        )
    if place := right_place(key):
        raise InvalidInput(f"{what} belongs in {place[0]}, and has no effect in argocd-cm. {place[1]}")
    if spelt := next((known for known in _KNOWN if known.lower() == key.lower() and known != key), None):
        raise InvalidInput(f"{what} is not a key that Argo CD reads. Did you mean '{spelt}'?")
    parts = key.split(".", 3)
    if len(parts) == 4 and key.startswith("resource.customizations."):
        if parts[2] not in _CUSTOMIZATIONS:
            raise InvalidInput(f"{what}: '{parts[2]}' is no customization. {suggestion(parts[2], _CUSTOMIZATIONS)}")
        if parts[3].count("_") > 1:
            raise InvalidInput(f"{what} must end in GROUP_KIND, KIND or 'all', with at most one '_'.")


def doubts(settings: Mapping[str, str | None]) -> Iterator[str]:
    """Warnings. Each release adds keys, so an unknown one cannot be an error."""
    for key, value in settings.items():
        if value is None:
            continue
        if key in LEGACY_REPOSITORIES:
            yield f"Argo CD 3 ignores the setting '{key}'. Use {LEGACY_REPOSITORIES[key]}."
        elif key not in _KNOWN and not key.startswith(("resource.customizations.", "kustomize.buildOptions.")):
            for near in difflib.get_close_matches(key, _KNOWN, n=1, cutoff=0.9):
                yield f"Argo CD may not know the setting '{key}'. Did you mean '{near}'?"


def moot_label_key(method: str | None) -> Iterator[str]:
    if method == "annotation":
        yield (
            f"{LABEL_KEY} has no effect, because Argo CD tracks resources by annotation. "
            "For the label to be set, make the tracking method 'annotation+label'."
        )


def runs_dex(spec: Object) -> bool:
    """An operator starts Dex for spec.sso alone, whatever `dex.config` says."""
    return str(dig(spec, "sso", "provider")).lower() == "dex"


def _text(key: str, value: Any, what: str) -> str:
    if key in DURATIONS and isinstance(value, int) and not isinstance(value, bool):
        return f"{value}s"
    if isinstance(value, list) and (key in _COMMA_LISTS or ACCOUNT.fullmatch(key)):
        return ",".join(as_text(item, what) for item in value)
    is_plain = key in _KNOWN or key.startswith(("resource.customizations.", "accounts."))
    if isinstance(value, (list, dict)) and (shape_of(key) or not is_plain):
        return as_yaml(value)
    return as_text(value, what)
