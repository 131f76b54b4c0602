"""A backup for the other kind of install: ConfigMaps as the fields of an ArgoCD resource, and the reverse."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..._base.fields import Object, dig
from ..._kube.kinds import CONFIG_MAP
from ..._kube.merge import merge
from ..._kube.objects import labels_of
from ..._model.kinds import APPLICATION_SET, NOTIFICATIONS, PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from ..._model.operator_settings import RBAC_FIELDS
from .content import Packed, parsed
from .layout import Backup

NOTIFICATIONS_MAP = "argocd-notifications-cm"

_DEX, _OIDC = "dex.config", "oidc.config"
_SECTIONS = {"template": "templates", "service": "services", "subscriptions": "subscriptions"}

# For the start of a key: its section of the spec, and the start of its variable.
_COMPONENTS = {
    "controller": ("controller", "ARGOCD_APPLICATION_CONTROLLER"),
    "server": ("server", "ARGOCD_SERVER"),
    "reposerver": ("repo", "ARGOCD_REPO_SERVER"),
    "applicationsetcontroller": ("applicationSet", "ARGOCD_APPLICATIONSET_CONTROLLER"),
    "notificationscontroller": ("notifications", "ARGOCD_NOTIFICATION_CONTROLLER"),
}
# The operator passes these as flags, which win over variables.
_FIELDS = {
    "controller.status.processors": ("controller", "processors", "status"),
    "controller.operation.processors": ("controller", "processors", "operation"),
    "controller.kubectl.parallelism.limit": ("controller", "parallelismLimit"),
    "server.insecure": ("server", "insecure"),
    **{f"{start}.log.level": (section, "logLevel") for start, (section, prefix) in _COMPONENTS.items()},
    **{f"{start}.log.format": (_COMPONENTS[start][0], "logFormat") for start in ("controller", "server", "reposerver")},
}
_LISTS = {
    "application.namespaces": ("sourceNamespaces",),
    "applicationsetcontroller.namespaces": ("applicationSet", "sourceNamespaces"),
    "applicationsetcontroller.allowed.scm.providers": ("applicationSet", "scmProviders"),
}
# How the programs find each other belongs to the install.
_WIRING = re.compile(r"(^|\.)(repo|dex|commit)\.server(\.(?!timeout)|$)|^redis\.|disable\.tls|listen\.|staticassets")
# The operator's workloads read these from spec.cmdParams.
_READ = ("controller.resource.health.persist", "controller.profile.enabled", "server.profile.enabled")

# The variables that are not named after their key. First those that any program may have, by the rest of the key.
_COMMON = {
    "app.state.cache.expiration": "ARGOCD_APP_STATE_CACHE_EXPIRATION",
    "default.cache.expiration": "ARGOCD_DEFAULT_CACHE_EXPIRATION",
    "enable.git.submodule": "ARGOCD_GIT_MODULES_ENABLED",
    "grpc.enable.txt.service.config": "GRPC_ENABLE_TXT_SERVICE_CONFIG",
    "tls.ciphers": "ARGOCD_TLS_CIPHERS",
    "tls.maxversion": "ARGOCD_TLS_MAX_VERSION",
    "tls.minversion": "ARGOCD_TLS_MIN_VERSION",
}
# Here the variable leaves out the program's name.
_UNPREFIXED = (
    *("k8s", "cluster.cache.", "ignore.normalizer.", "repo.error.", "api.content.types"),
    *("git.request.", "helm.user.agent", "repo.cache.", "revision.cache."),
)
_ODD = {
    "applicationsetcontroller.concurrent.reconciliations.max": "{}_CONCURRENT_RECONCILIATIONS",
    "applicationsetcontroller.dryrun": "{}_DRY_RUN",
    "applicationsetcontroller.enable.tokenref.strict.mode": "{}_TOKENREF_STRICT_MODE",
    "applicationsetcontroller.status.max.resources.count": "{}_MAX_RESOURCES_STATUS_COUNT",
    "controller.diff.server.side": "{}_SERVER_SIDE_DIFF",
    "controller.sharding.algorithm": "ARGOCD_CONTROLLER_SHARDING_ALGORITHM",
    "controller.sync.timeout.seconds": "{}_SYNC_TIMEOUT",
    "controller.sync.wave.delay.seconds": "ARGOCD_SYNC_WAVE_DELAY",
    "notificationscontroller.selfservice.enabled": "{}_SELF_SERVICE_NOTIFICATION_ENABLED",
    "reposerver.allow.oob.symlinks": "{}_ALLOW_OUT_OF_BOUNDS_SYMLINKS",
    "reposerver.git.lsremote.parallelism.limit": "ARGOCD_GIT_LS_REMOTE_PARALLELISM_LIMIT",
    "reposerver.grpc.max.size": "ARGOCD_GRPC_MAX_SIZE_MB",
    "server.http.cookie.maxnumber": "ARGOCD_MAX_COOKIE_NUMBER",
    "server.sync.replace.allowed": "ARGOCD_SYNC_WITH_REPLACE_ALLOWED",
}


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


def as_fields(parameters: Mapping[str, str], current: Object) -> tuple[Object, list[str]]:
    """The fields to merge into the spec `current`, and the keys that have no place there."""
    fields: Object = {}
    lost = []
    for key, text in parameters.items():
        if not text or key in _READ or _WIRING.search(key):
            continue
        if key in _LISTS:
            _put(fields, _LISTS[key], [item.strip() for item in text.split(",") if item.strip()])
        elif key in _FIELDS:
            _put(fields, _FIELDS[key], _typed(key, text))
        elif variables := _variables_of(key):
            for section, name in variables:
                env = dig(fields, section, "env") or dig(current, section, "env", default=[])
                entries = {**{entry["name"]: entry for entry in env}, name: {"name": name, "value": text}}
                _put(fields, (section, "env"), list(entries.values()))
        else:
            lost.append(key)
    return fields, lost


def _variables_of(key: str) -> list[tuple[str, str]]:
    """Each section of the spec whose program reads the key, with the variable that it reads it from."""
    start, _dot, rest = key.partition(".")
    if key == "hydrator.enabled":
        return [(section, "ARGOCD_HYDRATOR_ENABLED") for section in ("controller", "server")]
    if start == "otlp":
        readers = [_COMPONENTS[name] for name in ("controller", "server", "reposerver")]
        return [(section, f"{prefix}_{_upper(key)}") for section, prefix in readers]
    if start not in _COMPONENTS or rest == "log.format":
        return []
    section, prefix = _COMPONENTS[start]
    regular = f"{'ARGOCD' if rest.startswith(_UNPREFIXED) else prefix}_{_upper(rest)}"
    return [(section, _ODD.get(key, "").format(prefix) or _COMMON.get(rest) or regular)]


def _upper(key: str) -> str:
    return re.sub("[.-]", "_", key).upper()


def _typed(key: str, text: str) -> Any:
    if key == "server.insecure":
        return text.lower() == "true"
    return int(text) if text.isascii() and text.isdigit() else text


def _put(fields: Object, path: tuple[str, ...], value: Any) -> None:
    for name in path[:-1]:
        fields = fields.setdefault(name, {})
    fields[path[-1]] = value
