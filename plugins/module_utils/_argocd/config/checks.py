"""Values for argocd-cm as the text that Argo CD expects, checked before any write."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._kube.errors import InvalidInput, suggestion
from ..._kube.names import as_text, is_data_key
from ..._operator.generated_settings import TEXT_FIELDS, TRACKING_METHODS
from .yaml_keys import CUSTOMIZATION_SHAPES, SHAPES, as_yaml, check_yaml, shape_of

TRACKING_METHOD = "application.resourceTrackingMethod"
LABEL_KEY = "application.instanceLabelKey"

_DURATION = re.compile(r"0|(\d+(\.\d+)?(ns|us|ms|s|m|h|d))+")
_ACCOUNT = re.compile(r"accounts\.[^.]+")
_OTHER_FLAG = re.compile(r"accounts\.[^.]+\.enabled|resource\.customizations\.useOpenLibs\..+")
_FLAG_WORDS = ("true", "false", "True", "False", "TRUE", "FALSE", "t", "f", "T", "F", "1", "0")
_FLAGS = (
    "admin.enabled",
    "application.sync.impersonation.enabled",
    "cluster.inClusterEnabled",
    "exec.enabled",
    "helm.enable",
    "jsonnet.enable",
    "kustomize.enable",
    "oidc.tls.insecure.skip.verify",
    "resource.ignoreResourceUpdatesEnabled",
    "server.rbac.disableApplicationFineGrainedRBACInheritance",
    "statusbadge.enabled",
    "ui.bannerpermanent",
    "users.anonymous.enabled",
)
_DURATIONS = (
    "timeout.reconciliation",
    "timeout.reconciliation.jitter",
    "timeout.hard.reconciliation",
    "users.session.duration",
)
_COMMA_LISTS = (
    "application.allowedNodeLabels",
    "exec.shells",
    "helm.valuesFileSchemes",
    "resource.customLabels",
    "resource.excludeEventLabelKeys",
    "resource.includeEventLabelKeys",
    "resource.sensitive.mask.annotations",
)
_TEXTS = ("url", "passwordPattern", "resource.respectRBAC", "ui.bannercontent", "ui.bannerurl", "ui.cssurl")
_KNOWN = (*_FLAGS, *_DURATIONS, *_COMMA_LISTS, *_TEXTS, *SHAPES, *TEXT_FIELDS.values())
_CUSTOMIZATIONS = ("health", "useOpenLibs", *CUSTOMIZATION_SHAPES)
_ELSEWHERE = {
    "repositories": "Argo CD 3 ignores it: use gitops.argocd.repository",
    "repository.credentials": "Argo CD 3 ignores it: use gitops.argocd.repository with 'template: true'",
    "policy.csv": "it is not a key of argocd-cm: use gitops.argocd.user_rbac",
    "policy.default": "it is not a key of argocd-cm: use gitops.argocd.user_rbac",
    "server.insecure": "it is not a key of argocd-cm: use spec.server.insecure, or argocd-cmd-params-cm",
}


def clean_settings(given: Mapping[str, Any], what: str = "settings") -> dict[str, str | None]:
    """Null stays, to remove its key. Text stays as it is, byte for byte."""
    return {
        key: None if value is None else clean_setting(key, value, f"{what} '{key}'") for key, value in given.items()
    }


def clean_setting(key: str, value: Any, what: str) -> str:
    check_setting_key(key, what)
    text = _text(key, value, what)
    if shape := shape_of(key):
        check_yaml(text, shape, what)
    elif key in _DURATIONS and not _DURATION.fullmatch(text):
        raise InvalidInput(f"{what} is not a duration. Write it like '90s' or '5m', or as a number of seconds.")
    elif (key in _FLAGS or _OTHER_FLAG.fullmatch(key)) and text not in _FLAG_WORDS:
        raise InvalidInput(f"{what} must be true or false.")
    elif key == TRACKING_METHOD and text and text not in TRACKING_METHODS:
        raise InvalidInput(f"{what} cannot be '{text}'. {suggestion(text, TRACKING_METHODS)}")
    return text


def check_setting_key(key: str, what: str) -> None:
    if not is_data_key(key):
        raise InvalidInput(
            f"{what} cannot be a key of argocd-cm. Use letters, digits, '-', '_' and '.'; "
            "wildcards work only inside the setting 'resource.customizations'."
        )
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
        if key in _ELSEWHERE:
            yield f"The setting '{key}' may have no effect, since {_ELSEWHERE[key]}."
        elif key not in _KNOWN and not key.startswith(("resource.customizations.", "kustomize.buildOptions.")):
            for near in difflib.get_close_matches(key, _KNOWN, n=1, cutoff=0.9):
                yield f"Argo CD may not know the setting '{key}'. Did you mean '{near}'?"


def moot_label_key(method: str | None) -> Iterator[str]:
    if method == "annotation":
        yield (
            f"{LABEL_KEY} has no effect, because Argo CD tracks resources by annotation. "
            "For the label to be set, make the tracking method 'annotation+label'."
        )


def _text(key: str, value: Any, what: str) -> str:
    if key in _DURATIONS and isinstance(value, int) and not isinstance(value, bool):
        return f"{value}s"
    if isinstance(value, list) and (key in _COMMA_LISTS or _ACCOUNT.fullmatch(key)):
        return ",".join(as_text(item, what) for item in value)
    is_plain = key in _KNOWN or key.startswith(("resource.customizations.", "accounts."))
    if isinstance(value, (list, dict)) and (shape_of(key) or not is_plain):
        return as_yaml(value)
    return as_text(value, what)
