"""The keys of argocd-cmd-params-cm: the text that Argo CD reads, and which of them a pod reads."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, dig, maps_at
from .._base.problems import Problems
from .._kube.names import as_text, is_data_key
from .kinds import PARAMETERS_MAP, SETTINGS_MAP
from .releases import flag_values
from .settings import check_no_option, duration_text, is_setting, right_place

# None removes a key.
Params: TypeAlias = "Mapping[str, str | None]"

HEADERS = "otlp.headers"
PERSIST_HEALTH = "controller.resource.health.persist"
SETS, NOTIFIER = "applicationsetcontroller", "notificationscontroller"

_CLIENTS = f"controller server {SETS}"
_PROGRAMS = f"{_CLIENTS} {NOTIFIER} reposerver commitserver dexserver"


def _keys(*groups: tuple[str, str]) -> frozenset[str]:
    """Each group is starts of keys, and the ends that each of those has."""
    return frozenset(f"{start}.{end}" for starts, ends in groups for start in starts.split() for end in ends.split())


_FLAGS = _keys(
    ("hydrator", "enabled"),
    ("otlp", "insecure"),
    (_CLIENTS, "repo.server.plaintext repo.server.strict.tls"),
    (f"{_CLIENTS} reposerver", "profile.enabled"),
    (f"{_CLIENTS} reposerver commitserver", "grpc.enable.txt.service.config"),
    ("controller", "cluster.cache.batch.events.processing diff.server.side resource.health.persist"),
    ("server", "disable.auth enable.gzip enable.proxy.extension insecure sync.replace.allowed"),
    ("server.dex.server", "plaintext strict.tls"),
    ("reposerver", "allow.oob.symlinks include.hidden.directories plugin.use.manifest.generate.paths"),
    ("reposerver.disable", "tls helm.manifest.max.extracted.size oci.manifest.max.extracted.size"),
    ("reposerver.enable", "builtin.git.config git.submodule"),
    ("dexserver", "disable.tls connector.failure.continue"),
    (SETS, "debug dryrun"),
    (f"{SETS}.enable", "git.submodule github.api.metrics leader.election new.git.file.globbing policy.override"),
    (f"{SETS}.enable", "progressive.syncs scm.providers tokenref.strict.mode"),
    (NOTIFIER, "repo.server.plaintext selfservice.enabled"),
)
_NUMBERS = _keys(
    ("redis", "db"),
    (_CLIENTS, "k8s.client.burst k8s.client.max.idle.connections repo.server.timeout.seconds"),
    ("controller server", "k8sclient.retry.base.backoff k8sclient.retry.max"),
    ("controller", "hydration.processors operation.processors status.processors kubectl.parallelism.limit"),
    ("controller.sync", "timeout.seconds wave.delay.seconds"),
    ("controller.self.heal", "timeout.seconds backoff.factor"),
    ("controller.self.heal.backoff", "cap.seconds cooldown.seconds timeout.seconds"),
    ("server", "glob.cache.size http.cookie.maxnumber webhook.parallelism.limit webhook.refresh.workers"),
    ("reposerver", "git.lsremote.parallelism.limit grpc.max.size parallelism.limit"),
    (SETS, "concurrent.reconciliations.max status.max.resources.count webhook.parallelism.limit"),
    (NOTIFIER, "processors.count"),
)
_RATES = _keys((_CLIENTS, "k8s.client.qps"))
_DURATIONS = _keys(
    (_CLIENTS, "k8s.tcp.idle.timeout k8s.tcp.keepalive k8s.tcp.timeout k8s.tls.handshake.timeout"),
    ("controller server", "app.state.cache.expiration default.cache.expiration"),
    ("controller", "cluster.cache.events.processing.interval ignore.normalizer.jq.timeout metrics.cache.expiration"),
    # Despite its name, a bare number is not read.
    ("controller", "repo.error.grace.period.seconds"),
    ("server", "connection.status.cache.expiration login.attempts.expiration oidc.cache.expiration"),
    ("reposerver", "default.cache.expiration git.request.timeout repo.cache.expiration revision.cache.lock.timeout"),
    (SETS, "requeue.after"),
)
_SEPARATORS = {
    **dict.fromkeys(("application.namespaces", "otlp.attrs", HEADERS, "reposerver.oci.layer.media.types"), ","),
    **dict.fromkeys(_keys((SETS, "namespaces allowed.scm.providers")), ","),
    **dict.fromkeys(_keys((f"{SETS}.global.preserved", "annotations labels")), ","),
    **dict.fromkeys(("reposerver.plugin.tar.exclusions", "server.api.content.types"), ";"),
    **dict.fromkeys(("reposerver.tls.ciphers", "server.tls.ciphers"), ":"),
}
_PAIRS = {HEADERS: "=", "otlp.attrs": ":"}
_TLS_VERSIONS = _keys(("server reposerver", "tls.minversion tls.maxversion"))
LOG_LEVELS = ("debug", "info", "warn", "error")
_CHOICES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_keys((_PROGRAMS, "log.level")), (*LOG_LEVELS, "trace", "warning", "fatal", "panic")),
    **dict.fromkeys(_keys((_PROGRAMS, "log.format")), ("text", "json")),
    **dict.fromkeys(_TLS_VERSIONS, ("1.0", "1.1", "1.2", "1.3")),
    "controller.sharding.algorithm": ("legacy", "round-robin", "consistent-hashing"),
    "redis.compression": ("gzip", "none"),
    f"{SETS}.policy": ("sync", "create-only", "create-update", "create-delete"),
}
_TEXTS = _keys(
    ("repo redis commit server.dex", "server"),
    ("otlp", "address"),
    ("log", "format.timestamp"),
    (f"{_CLIENTS} {NOTIFIER}", "repo.server.ca.cert.path repo.server.client.cert.path"),
    (f"{_CLIENTS} {NOTIFIER}", "repo.server.client.cert.key.path"),
    ("server reposerver commitserver", "listen.address metrics.listen.address"),
    ("server", "basehref content.security.policy rootpath staticassets x.frame.options"),
    ("reposerver", "client.ca.path helm.user.agent max.combined.directory.manifests.size"),
    ("reposerver.helm reposerver.oci reposerver.streamed", "manifest.max.extracted.size"),
    ("reposerver", "streamed.manifest.max.tar.size"),
    (SETS, "scm.root.ca.path"),
)
# Those of Argo CD 2.14 to 3.5. Each release adds some, so the pods have the last word.
KNOWN_PARAMS = frozenset({*_FLAGS, *_NUMBERS, *_RATES, *_DURATIONS, *_SEPARATORS, *_CHOICES, *_TEXTS})
_WORDS = {word for key in KNOWN_PARAMS for word in key.split(".")}
_FLAG_WORDS = {
    **dict.fromkeys(("true", "yes", "on", "1"), "true"),
    **dict.fromkeys(("false", "no", "off", "0"), "false"),
}


def clean_params(given: Mapping[str, Any]) -> dict[str, str | None]:
    """Null stays, to remove its key. So does empty text, which Argo CD takes for its default."""
    with Problems() as problems:
        return {
            key: None if value is None else problems.check(_clean, key, value, f"params '{key}'")
            for key, value in given.items()
        }


def _clean(key: str, value: Any, what: str) -> str:
    _check_key(key, value, what)
    text = _text(key, value, what)
    word = text.strip()
    if not word or key not in KNOWN_PARAMS or key in _TEXTS or key in _SEPARATORS:
        return text
    if key in _FLAGS:
        if word.lower() not in _FLAG_WORDS:
            raise InvalidInput(f"{what} must be true or false.")
        return _FLAG_WORDS[word.lower()]
    if key in _DURATIONS:
        return duration_text(key, f"{word}s" if word.isdigit() and word != "0" else word, what)
    if key in _CHOICES:
        if word.lower() not in _CHOICES[key]:
            raise InvalidInput(f"{what} cannot be '{word[:40]}'. {suggestion(word, _CHOICES[key])}")
        return word.lower()
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?" if key in _RATES else r"-?[0-9]{1,9}", word):
        raise InvalidInput(f"{what} is not a {'' if key in _RATES else 'whole '}number. Write it with digits alone.")
    return word


def _check_key(key: str, value: Any, what: str) -> None:
    if key in KNOWN_PARAMS:
        return
    check_no_option(key, what, "params")
    if not is_data_key(key):
        raise InvalidInput(f"{what} cannot be a key of {PARAMETERS_MAP}. Use letters, digits, '-', '_' and '.'.")
    place = (SETTINGS_MAP, "Use gitops.argocd.extra_config.") if is_setting(key) else right_place(key)
    if place and place[0] != PARAMETERS_MAP:
        raise InvalidInput(f"{what} belongs in {place[0]}, and has no effect in {PARAMETERS_MAP}. {place[1]}")
    if isinstance(value, dict):
        raise InvalidInput(f"{what} is a map. Write each key whole, with its dots, as in 'server.insecure: true'.")
    # A later release's key is made of known words, or of words that are unlike them.
    spelt = ".".join(next(iter(difflib.get_close_matches(word, _WORDS, 1, 0.8)), word) for word in _words_of(key))
    if spelt in KNOWN_PARAMS:
        raise InvalidInput(f"{what} is not a key that Argo CD reads. Did you mean '{spelt}'?")


def _words_of(key: str) -> list[str]:
    return re.split("[._-]", key.lower())


def _text(key: str, value: Any, what: str) -> str:
    if isinstance(value, dict) and key in _PAIRS:
        value = [f"{name}{_PAIRS[key]}{as_text(item, what)}" for name, item in value.items()]
    if isinstance(value, list) and key in _SEPARATORS:
        items = [as_text(item, what) for item in value]
        if any(_SEPARATORS[key] in item for item in items):
            raise InvalidInput(f"An item of {what} holds '{_SEPARATORS[key]}', where Argo CD would split it.")
        return _SEPARATORS[key].join(items)
    return str(value) if isinstance(value, float) and key in _RATES | _TLS_VERSIONS else as_text(value, what)


def reads_the_same(key: str, stored: str | None, text: str | None) -> bool:
    """Whether Argo CD takes a stored text for `text`, so that no restart is spent on its spelling."""
    if stored is None or text is None:
        return stored == text
    if key.endswith((".log.level", ".log.format")) or (key in _FLAGS and not key.endswith(".profile.enabled")):
        return stored.lower() == text
    if (key, stored) == ("controller.repo.error.grace.period.seconds", "180"):
        # Upstream's example. It does not parse, and so gives the default, which is the same.
        return text == "180s"
    if key in _SEPARATORS and key.endswith(".namespaces"):
        return re.split(r"\s*,\s*", stored.strip()) == re.split(r"\s*,\s*", text.strip())
    return stored == text


def secrets_in_headers(text: str | None) -> list[str]:
    """They carry the login to a collector."""
    return [text, *(pair.partition("=")[2].strip() for pair in text.split(","))] if text else []


def near_key(key: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing."""
    near = [] if key in KNOWN_PARAMS else difflib.get_close_matches(key, known, n=1, cutoff=0.75)
    return f" Did you mean '{near[0]}'?" if near else ""


def flag_of(key: str) -> str:
    """The flag that wins over a key. Most are named after it."""
    start, _dot, rest = key.partition(".")
    name = rest if start in _PROGRAMS.split() else key
    return "--" + name.replace("log.", "log").replace(".", "-")


def has_flag(container: Object, flag: str) -> bool:
    # A flag that takes no value may stand last.
    return bool(flag_values({**container, "args": [*(container.get("args") or []), "-"]}, flag))


def keys_read_at_start(workload: Object, named: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Each key in a container's environment, and whether it counts: a flag or a later variable wins over it."""
    pod = dig(workload, "spec", "template", "spec")
    for container in (*maps_at(pod, "initContainers"), *maps_at(pod, "containers")):
        env = maps_at(container, "env")
        last = {entry["name"]: entry for entry in env}
        for entry in env:
            source = dig(entry, "valueFrom", "configMapKeyRef", default={})
            if source.get("name") == PARAMETERS_MAP:
                yield source["key"], last[entry["name"]] == entry and not has_flag(container, flag_of(source["key"]))
        if any(dig(source, "configMapRef", "name") == PARAMETERS_MAP for source in maps_at(container, "envFrom")):
            # Each key becomes a variable of its own name, and no program looks for one with a dot.
            yield from ((key, key not in last) for key in named if re.fullmatch("[A-Z][A-Z0-9_]*", key))


def keys_mounted(workload: Object) -> list[str]:
    """The kubelet renews these files in a running pod, and Argo CD reads them at each use."""
    sources = [volume.get("configMap") for volume in maps_at(workload, "spec", "template", "spec", "volumes")]
    ours = [source for source in sources if dig(source, "name") == PARAMETERS_MAP]
    return [item["key"] for source in ours for item in maps_at(source, "items")]
