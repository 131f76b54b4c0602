"""Where a command parameter takes effect in an ArgoCD resource. The operator's pods read few from the ConfigMap."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._base.errors import listing
from .._base.fields import Object, clone, dig, maps_at, texts_at
from .cmd_params import (
    HEADERS,
    KNOWN_PARAMS,
    LOG_LEVELS,
    NOTIFIER,
    PERSIST_HEALTH,
    SETS,
    Params,
    flag_of,
    has_flag,
    near_key,
    reads_the_same,
)
from .releases import flag_values

# For the start of a key: its section of the spec, and the start of its variable.
_COMPONENTS = {
    "controller": ("controller", "ARGOCD_APPLICATION_CONTROLLER"),
    "server": ("server", "ARGOCD_SERVER"),
    "reposerver": ("repo", "ARGOCD_REPO_SERVER"),
    SETS: ("applicationSet", "ARGOCD_APPLICATIONSET_CONTROLLER"),
    NOTIFIER: ("notifications", "ARGOCD_NOTIFICATION_CONTROLLER"),
}
CONTAINERS = {
    "controller": "argocd-application-controller",
    "server": "argocd-server",
    "repo": "argocd-repo-server",
    "applicationSet": "argocd-applicationset-controller",
    "notifications": "argocd-notifications-controller",
}
_INSECURE = "server.insecure"
# The operator passes these as flags, which win over variables.
PARAM_FIELDS = {
    "controller.status.processors": ("controller", "processors", "status"),
    "controller.operation.processors": ("controller", "processors", "operation"),
    "controller.kubectl.parallelism.limit": ("controller", "parallelismLimit"),
    _INSECURE: ("server", "insecure"),
    **{f"{start}.log.level": (section, "logLevel") for start, (section, prefix) in _COMPONENTS.items()},
    **{f"{start}.log.format": (_COMPONENTS[start][0], "logFormat") for start in ("controller", "server", "reposerver")},
    **{f"{start}.log.format": (_COMPONENTS[start][0], "logformat") for start in (SETS, NOTIFIER)},
}
# By a field's name in lower case, what the operator passes without it.
_DEFAULTS = {"status": "20", "operation": "10", "parallelismlimit": "10", "loglevel": "info", "logformat": "text"}
# For these the operator also labels namespaces and grants roles, or drops what it does not allow.
PARAM_LISTS = {
    "application.namespaces": ("sourceNamespaces",),
    f"{SETS}.namespaces": ("applicationSet", "sourceNamespaces"),
    f"{SETS}.allowed.scm.providers": ("applicationSet", "scmProviders"),
}
# How the programs find each other belongs to the install.
WIRING = re.compile(r"(^|\.)(repo|dex|commit)\.server(\.(?!timeout)|$)|^redis\.|disable\.tls|listen\.|staticassets")
# The operator's workloads read these from spec.cmdParams.
READ_PARAMS = (PERSIST_HEALTH, "controller.profile.enabled", "server.profile.enabled")
_OTHER_FIELDS = {
    **{key: f"spec.{'.'.join(path)}" for key, path in PARAM_LISTS.items()},
    "redis.server": "spec.redis.remote",
    "repo.server": "spec.repo.remote",
    "controller.repo.server.strict.tls": "spec.repo.verifytls",
    "server.repo.server.strict.tls": "spec.repo.verifytls",
    f"{SETS}.scm.root.ca.path": "spec.applicationSet.scmRootCAConfigMap",
    f"{SETS}.enable.scm.providers": "spec.applicationSet.scmProviders or .extraCommandArgs",
    f"{NOTIFIER}.selfservice.enabled": "spec.notifications.sourceNamespaces",
}
# The operators ship Argo CD 3.3, which lacks these variables.
NEWER_PARAMS = (
    *("controller.hydration.processors", f"{NOTIFIER}.processors.count", "reposerver.client.ca.path"),
    *("reposerver.helm.user.agent", "server.glob.cache.size", "server.webhook.refresh.workers"),
    *(f"{start}.grpc.enable.txt.service.config" for start in ("controller", "server", "reposerver", SETS)),
)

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
    f"{SETS}.concurrent.reconciliations.max": "{}_CONCURRENT_RECONCILIATIONS",
    f"{SETS}.dryrun": "{}_DRY_RUN",
    f"{SETS}.enable.tokenref.strict.mode": "{}_TOKENREF_STRICT_MODE",
    f"{SETS}.status.max.resources.count": "{}_MAX_RESOURCES_STATUS_COUNT",
    "controller.diff.server.side": "{}_SERVER_SIDE_DIFF",
    "controller.sharding.algorithm": "ARGOCD_CONTROLLER_SHARDING_ALGORITHM",
    "controller.sync.timeout.seconds": "{}_SYNC_TIMEOUT",
    "controller.sync.wave.delay.seconds": "ARGOCD_SYNC_WAVE_DELAY",
    f"{NOTIFIER}.selfservice.enabled": "{}_SELF_SERVICE_NOTIFICATION_ENABLED",
    "reposerver.allow.oob.symlinks": "{}_ALLOW_OUT_OF_BOUNDS_SYMLINKS",
    "reposerver.git.lsremote.parallelism.limit": "ARGOCD_GIT_LS_REMOTE_PARALLELISM_LIMIT",
    "reposerver.grpc.max.size": "ARGOCD_GRPC_MAX_SIZE_MB",
    "server.http.cookie.maxnumber": "ARGOCD_MAX_COOKIE_NUMBER",
    "server.sync.replace.allowed": "ARGOCD_SYNC_WITH_REPLACE_ALLOWED",
}


@dataclass(frozen=True)
class Slot:
    """A place in the spec that brings a key to one program: a field, or a variable in the list at `path`."""

    key: str
    section: str
    path: tuple[str, ...]
    variable: str = ""

    def __str__(self) -> str:
        return f"spec.{'.'.join(self.path)}"

    def text_in(self, spec: Object) -> str | None:
        if self.variable:
            return _variable(maps_at(spec, *self.path), self.variable)
        value = dig(spec, *self.path)
        return None if not value else "true" if value is True else str(value)

    def is_set(self, spec: Object, text: str | None) -> bool:
        stored = self.text_in(spec)
        if self.key in READ_PARAMS:
            return stored == self._kept(text)
        return reads_the_same(self.key, stored, self._kept(text))

    def put(self, spec: Object, text: str | None) -> None:
        for name in self.path[:-1]:
            spec = spec.setdefault(name, {})
        value: Any = self._kept(text)
        if self.variable:
            others = [entry for entry in maps_at(spec, self.path[-1]) if entry["name"] != self.variable]
            value = [*others, {"name": self.variable, "value": value}] if value else others
        elif value and self.key in PARAM_FIELDS:
            value = typed_field(self.key, value)
        if value:
            spec[self.path[-1]] = value
        else:
            spec.pop(self.path[-1], None)

    def is_shown(self, container: Object, text: str | None) -> bool:
        """Whether the program is started with it. A mounted key needs no start."""
        if self.variable:
            return reads_the_same(self.key, _variable(maps_at(container, "env"), self.variable), self._kept(text))
        if self.key == PERSIST_HEALTH:
            return has_flag(container, self.flag) == (text != "false")
        if self.key == _INSECURE:
            return has_flag(container, self.flag) == (text == "true")
        if self.key in READ_PARAMS:
            return True
        default = _DEFAULTS[self.path[-1].lower()]
        return [default, *flag_values(container, self.flag)][-1].lower() == (text or default)

    def overriding_field(self, spec: Object) -> str | None:
        """The user's own arguments, if they hold its flag."""
        field = "extraRepoCommandArgs" if self.section == "repo" else "extraCommandArgs"
        is_there = has_flag({"args": texts_at(spec, self.section, field)}, self.flag)
        return f"spec.{self.section}.{field}" if is_there else None

    @property
    def flag(self) -> str:
        return "--persist-resource-health" if self.key == PERSIST_HEALTH else flag_of(self.key)

    def _kept(self, text: str | None) -> str | None:
        if not text or (self.key, text) == (_INSECURE, "false"):
            return None
        # Kubernetes would expand $(NAME).
        return text.replace("$", "$$") if self.variable and "$(" in text else text


def _variable(env: list[Object], name: str) -> str | None:
    entry = {entry["name"]: entry for entry in env}.get(name, {})
    return "valueFrom" if entry.get("valueFrom") else entry.get("value") or None


def typed_field(key: str, text: str) -> Any:
    if key == _INSECURE:
        return text.lower() == "true"
    return int(text) if text.isascii() and text.isdigit() else text


def variables_of(key: str) -> list[tuple[str, str]]:
    """Each section of the spec whose program reads the key, with the variable that it reads it from."""
    start, _dot, rest = key.partition(".")
    if key == "hydrator.enabled":
        return [(section, "ARGOCD_HYDRATOR_ENABLED") for section in ("controller", "server")]
    if start == "otlp":
        readers = [_COMPONENTS[name] for name in ("controller", "server", "reposerver")]
        return [(section, f"{prefix}_{_upper(key)}") for section, prefix in readers]
    if start not in _COMPONENTS or rest == "profile.enabled":
        return []
    section, prefix = _COMPONENTS[start]
    regular = f"{'ARGOCD' if rest.startswith(_UNPREFIXED) else prefix}_{_upper(rest)}"
    return [(section, _ODD.get(key, "").format(prefix) or _COMMON.get(rest) or regular)]


def _upper(key: str) -> str:
    return re.sub("[.-]", "_", key).upper()


def slots_of(key: str) -> list[Slot]:
    if key in READ_PARAMS:
        return [Slot(key, key.partition(".")[0], ("cmdParams", key))]
    if key in PARAM_FIELDS:
        return [Slot(key, PARAM_FIELDS[key][0], PARAM_FIELDS[key])]
    if key not in KNOWN_PARAMS or key in _OTHER_FIELDS or WIRING.search(key):
        return []
    # The repo server of Argo CD 3.3 looks for another name than its manifests give it.
    older = [("repo", "ARGOCD_REPO_OTLP_HEADERS")] if key == HEADERS else []
    return [Slot(key, section, (section, "env"), name) for section, name in (*variables_of(key), *older)]


def running_slots(spec: Object, key: str) -> list[Slot]:
    return [slot for slot in slots_of(key) if _runs(spec, slot.section)]


def _runs(spec: Object, section: str) -> bool:
    by_default = section != "notifications" and (section != "applicationSet" or spec.get(section) is not None)
    return bool(dig(spec, section, "enabled", default=by_default)) and not dig(spec, section, "remote")


def obstacle(spec: Object, key: str, text: str | None) -> str | None:
    """Why the key cannot be given this value, and what to set instead."""
    elsewhere = "with gitops.argocd.instance."
    if key in PARAM_LISTS:
        if reads_the_same(key, ",".join(texts_at(spec, *PARAM_LISTS[key])), text or ""):
            return None
    elif not text:
        return None
    if key in _OTHER_FIELDS:
        return f"the operator decides '{key}'. Set {_OTHER_FIELDS[key]} {elsewhere}"
    if not slots_of(key):
        advice = near_key(key, KNOWN_PARAMS) or f" Set the component's 'env' or 'extraCommandArgs' {elsewhere}"
        return f"no workload reads '{key}'.{advice}"
    if not (slots := running_slots(spec, key)):
        section = slots_of(key)[0].section
        return f"no workload reads '{key}', as its program does not run. Enable spec.{section} {elsewhere}"
    for slot in slots:
        if field := slot.overriding_field(spec):
            return f"{slot.flag} in {field} wins over '{key}'. Change it {elsewhere}"
    if key.endswith(".log.level") and text not in LOG_LEVELS:
        return f"'{key}' cannot be '{text}', which the operator would ignore. Valid: {listing(LOG_LEVELS)}."
    if key in PARAM_FIELDS and str(text).startswith(("0", "-")):
        return f"'{key}' cannot be {text}, which the operator would ignore. Give it 1 or more."
    return None


def with_params(spec: Object, params: Params) -> tuple[Object, list[str]]:
    """The new spec, and the keys that it changes."""
    new, changed = clone(spec), []
    for key, text in params.items():
        slots = [slot for slot in (running_slots(spec, key) if text else slots_of(key)) if not slot.is_set(spec, text)]
        for slot in slots:
            slot.put(new, text)
        # A copy there has no effect, and would show a value that no longer holds.
        is_stale = key not in READ_PARAMS and key in dig(new, "cmdParams", default={}) and (slots or text is None)
        if is_stale:
            del new["cmdParams"][key]
        if slots or is_stale:
            changed.append(key)
    return new, sorted(changed)


def undone_by(spec: Object, params: Params) -> Iterator[Slot]:
    """The places that a task with this spec would set back on every run. It replaces a list whole."""
    for key, text in params.items():
        for slot in slots_of(key):
            if slot.path[-1] in dig(spec, *slot.path[:-1], default={}) and not slot.is_set(spec, text):
                yield slot
