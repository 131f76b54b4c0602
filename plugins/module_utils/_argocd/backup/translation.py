"""A backup for the other kind of install: ConfigMaps as the fields of an ArgoCD resource, and the reverse."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._kube.fields import merge
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import Object, dig, labels_of
from ..._operator.generated_settings import RBAC_FIELDS
from ..kinds import APPLICATION_SET, PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from .content import NOTIFICATIONS, Packed
from .layout import Backup
from .parameters import as_fields
from .references import parsed

NOTIFICATIONS_MAP = "argocd-notifications-cm"

_DEX, _OIDC = "dex.config", "oidc.config"
_SECTIONS = {"template": "templates", "service": "services", "subscriptions": "subscriptions"}


def data_of(backup: Backup, name: str) -> dict[str, str]:
    return dict(dig(backup.find(CONFIG_MAP, name), "data", default={}))


def openshift_connector(settings: Mapping[str, str]) -> Object | None:
    """The login that an operator sets up. It rests on a service account and an address of that instance."""
    connectors = dig(parsed(settings.get(_DEX, "")), "connectors")
    for connector in connectors if isinstance(connectors, list) else ():
        if dig(connector, "config", "clientSecret") == "$oidc.dex.clientSecret":
            return dict(connector)
    return None


def as_spec(
    backup: Backup, settings: Mapping[str, str], current: Object, in_effect: Mapping[str, str], *, on_openshift: bool
) -> tuple[Object, list[str]]:
    """The fields to merge into the spec `current`, and the command parameters that have no place there."""
    parameters = data_of(backup, PARAMETERS_MAP)
    spec, lost = as_fields(parameters, current)
    if parameters:
        spec["cmdParams"] = parameters
    if backup.find(CONFIG_MAP, RBAC_MAP):
        rbac = {"policy.csv": "", "policy.default": "", **data_of(backup, RBAC_MAP)}
        spec["rbac"] = {field: rbac[key] for key, field in RBAC_FIELDS.items() if key in rbac}
    # Upstream always runs these two. The operator does so only on request.
    if any(item.kind == APPLICATION_SET for item in backup.objects):
        is_off = dig(current, "applicationSet", "enabled") is False
        spec.setdefault("applicationSet", {}).update({"enabled": True} if is_off else {})
    if data_of(backup, NOTIFICATIONS_MAP) or dig(current, "notifications", "enabled"):
        spec.setdefault("notifications", {})["enabled"] = True
    else:
        spec.pop("notifications", None)

    # Another operator computed the URL for its own host.
    from_operator = labels_of(backup.find(CONFIG_MAP, SETTINGS_MAP)).get("app.kubernetes.io/managed-by", "Helm")
    skipped = (_DEX,) if from_operator == "Helm" else (_DEX, "url")
    extra: Object = {key: text for key, text in settings.items() if in_effect.get(key) != text and key not in skipped}
    login = _login(settings, on_openshift=on_openshift)
    extra.update(login.pop("extraConfig", {}))
    stored = current.get("extraConfig") or {}
    extra = {key: text for key, text in extra.items() if text is not None or key in stored}
    return {**spec, **login, **({"extraConfig": extra} if extra else {})}, lost


def _login(settings: Mapping[str, str], *, on_openshift: bool) -> Object:
    """The operator runs Dex only for spec.sso, which its CRD does not allow beside spec.oidcConfig."""
    oidc = settings.get(_OIDC) or None
    if not settings.get(_DEX, "").strip():
        return {"sso": None, "extraConfig": {_DEX: None}} if oidc else {}
    dex: Object = {"config": settings[_DEX], "openShiftOAuth": None}
    if connector := openshift_connector(settings):
        if not on_openshift:
            return {}
        dex = {"openShiftOAuth": True, "groups": dig(connector, "config", "groups") or None}
    return {"sso": {"provider": "dex", "dex": dex}, "oidcConfig": None, "extraConfig": {_DEX: None, _OIDC: oidc}}


def with_notifications(backup: Backup) -> Backup:
    """The operator generates the ConfigMap from a NotificationsConfiguration."""
    spec: Object = {}
    for key, text in data_of(backup, NOTIFICATIONS_MAP).items():
        if key != "context":
            spec.setdefault(_SECTIONS.get(key.partition(".")[0], "triggers"), {})[key] = text
        elif isinstance(context := parsed(text), dict):
            spec[key] = {str(name): str(value) for name, value in context.items()}
    if not spec or any(item.kind == NOTIFICATIONS for item in backup.objects):
        return backup
    resource = {**NOTIFICATIONS.ref("default-notifications-configuration").blank(), "spec": spec}
    return replace(backup, objects=[*backup.objects, Packed.of(resource)])


def with_source_namespaces(backup: Backup, spec: Object) -> Backup:
    """For an upstream install, which takes them from a command parameter."""
    parameters = backup.find(CONFIG_MAP, PARAMETERS_MAP)
    if not parameters or not spec.get("sourceNamespaces"):
        return backup
    packed = Packed.of(merge(parameters, {"data": {"application.namespaces": ",".join(spec["sourceNamespaces"])}}))
    return replace(backup, objects=[packed if item.key == packed.key else item for item in backup.objects])
