"""Command parameters as fields of an ArgoCD resource. The operator's workloads do not read their ConfigMap."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..._kube.objects import Object, dig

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
        elif variables := variables_of(key):
            for section, name in variables:
                env = dig(fields, section, "env") or dig(current, section, "env", default=[])
                entries = {**{entry["name"]: entry for entry in env}, name: {"name": name, "value": text}}
                _put(fields, (section, "env"), list(entries.values()))
        else:
            lost.append(key)
    return fields, lost


def variables_of(key: str) -> list[tuple[str, str]]:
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
