"""What the operator makes of an ArgoCD resource in argocd-cm, so that a wait can see a change arrive."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._base.documents import load_one
from .._base.errors import InvalidInput
from .._base.fields import Object, dig, stated

# Fields whose text is copied to a key.
TEXT_FIELDS = {
    "applicationInstanceLabelKey": "application.instanceLabelKey",
    "resourceTrackingMethod": "application.resourceTrackingMethod",
    "resourceExclusions": "resource.exclusions",
    "resourceInclusions": "resource.inclusions",
    "oidcConfig": "oidc.config",
    "kustomizeBuildOptions": "kustomize.buildOptions",
    "installationID": "installationID",
    "gaTrackingID": "ga.trackingid",
    "helpChatURL": "help.chatUrl",
    "helpChatText": "help.chatText",
}
# Each key of argocd-rbac-cm, and its field in spec.rbac.
RBAC_FIELDS = {
    "policy.csv": "policy",
    "policy.default": "defaultPolicy",
    "scopes": "scopes",
    "policy.matchMode": "policyMatcherMode",
}
TRACKING_METHODS = ("annotation", "label", "annotation+label")

_FLAG_FIELDS = {
    "statusBadgeEnabled": "statusbadge.enabled",
    "usersAnonymousEnabled": "users.anonymous.enabled",
    "gaAnonymizeUsers": "ga.anonymizeusers",
}
_CUSTOMIZATIONS = "resource.customizations"
# A removed key may fall back to the value that it had, and then its removal cannot be seen.
_DEFAULTS = {
    "application.instanceLabelKey": ("app.kubernetes.io/instance",),
    "application.resourceTrackingMethod": ("annotation", "label"),
    "server.rbac.disableApplicationFineGrainedRBACInheritance": ("false",),
}
_COMPUTED = ("url", "dex.config", "resource.exclusions", "resource.respectRBAC", "help.chatUrl", "help.chatText")
_COMPUTED_PREFIXES = ("ui.banner", "kustomize.version.")
# On OpenShift, newer operators append to this list.
_EXTENDED = "resource.sensitive.mask.annotations"


def uses_openshift_login(spec: Object) -> bool:
    return bool(dig(spec, "sso", "dex", "openShiftOAuth"))


def field_settings(spec: Object) -> dict[str, Any]:
    """The keys that first-class fields set. A map stands for YAML text whose layout the operator chooses."""
    settings: dict[str, Any] = {key: spec[name] for name, key in TEXT_FIELDS.items() if spec.get(name)}
    if spec.get("resourceTrackingMethod") not in TRACKING_METHODS:
        settings.pop("application.resourceTrackingMethod", None)
    for name, key in _FLAG_FIELDS.items():
        settings[key] = "true" if spec.get(name) else "false"
    settings["admin.enabled"] = "false" if spec.get("disableAdmin") else "true"
    if banner := dig(spec, "banner", "content"):
        settings["ui.bannercontent"] = banner
    if dex_config := dig(spec, "sso", "dex", "config"):
        settings["dex.config"] = dex_config
    for item in spec.get("resourceHealthChecks") or []:
        settings[_customization("health", item)] = item.get("check", "")
    for item in spec.get("resourceActions") or []:
        settings[_customization("actions", item)] = item.get("action", "")
    if for_all := dig(spec, "resourceIgnoreDifferences", "all"):
        settings[f"{_CUSTOMIZATIONS}.ignoreDifferences.all"] = for_all
    for item in dig(spec, "resourceIgnoreDifferences", "resourceIdentifiers", default=[]):
        settings[_customization("ignoreDifferences", item)] = item.get("customization") or {}
    return settings


def expected_settings(spec: Object) -> dict[str, Any]:
    settings = {**field_settings(spec), **(spec.get("extraConfig") or {})}
    if uses_openshift_login(spec):
        settings.pop("dex.config", None)
    return settings


def expected_rbac(spec: Object | None) -> dict[str, str]:
    """The keys of argocd-rbac-cm that the spec sets. The operator leaves the others alone."""
    return stated(**{key: dig(spec, "rbac", field) for key, field in RBAC_FIELDS.items()})


def lagging_rbac(spec: Object, data: Mapping[str, str]) -> list[str]:
    return [key for key, text in expected_rbac(spec).items() if data.get(key, "") != text]


def lagging_keys(before: Object, spec: Object, data: Mapping[str, str]) -> list[str]:
    """The keys of argocd-cm that do not show yet that the spec went from `before` to `spec`."""
    expected = expected_settings(spec)
    lagging = [key for key, value in expected.items() if not _holds(key, data.get(key), value)]
    for key, old in expected_settings(before).items():
        if key not in expected and _holds(key, data.get(key), old) and not _may_remain(key, old, spec):
            lagging.append(key)
    return sorted(lagging)


def _customization(kind: str, item: Object) -> str:
    group = f"{item['group']}_" if item.get("group") else ""
    return f"{_CUSTOMIZATIONS}.{kind}.{group}{item.get('kind', '')}"


def _holds(key: str, stored: str | None, value: Any) -> bool:
    if stored is None:
        return False
    if key == _EXTENDED:
        return bool(stored.startswith(value))
    if not isinstance(value, dict):
        return bool(stored == value)
    try:
        return _lists_in(load_one(stored, key)) == _lists_in(value)
    except InvalidInput:
        return False


def _lists_in(customization: Any) -> Object:
    """The operator writes these names in lower case, and adds the empty ones."""
    fields = customization if isinstance(customization, dict) else {}
    return {name.lower(): items for name, items in fields.items() if items}


def _may_remain(key: str, old: Any, spec: Object) -> bool:
    if not old or old in _DEFAULTS.get(key, ()):
        return True
    if key.startswith("accounts."):
        return key.split(".")[1] in [user.get("name") for user in spec.get("localUsers") or []]
    if key == f"{_CUSTOMIZATIONS}.ignoreDifferences.all":
        return "resourceIgnoreDifferences" in spec and not isinstance(old, dict)
    return key in (*_COMPUTED, _EXTENDED) or key.startswith(_COMPUTED_PREFIXES)
