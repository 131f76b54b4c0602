"""Keeps secrets out of all output: those that the task was given or learnt, and whatever looks like one."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from .._argocd.kinds import SECRET_TYPE, SNAPSHOT
from .._kube.fields import RECORD
from .._kube.objects import LAST_APPLIED, Object, labels_of
from .._kube.secrets import decoded
from .options import Spec

MASK = "********"

# A shorter secret is masked only where it is a whole word, or it would shred every name.
_MIN_SUBSTRING = 8
_SECRET_WORD = (
    r"password|passwd|passphrase|secret|token|"
    r"(?:api|private|secret|access|license|client)[-_.]?key(?:[-_.]?(?:data|id))?"
)
_SECRET_KEY = re.compile(rf"(?:{_SECRET_WORD})$", re.IGNORECASE)
# These hold the name of a Secret.
_REFERENCE_KEY = re.compile(r"(?:existing|pull|tls|cluster|config)\w*secret$", re.IGNORECASE)
_SECRET_LINE = re.compile(
    rf"""((?:^[ \t-]*|[{{,][ \t]*)["']?[\w.-]{{0,80}}(?:{_SECRET_WORD})["']?[ \t]*(?::[ \t]|":)[ \t]*)"""
    r"""(?!["']?(?:\$|\{\{))(\S.*)""",
    re.IGNORECASE | re.MULTILINE,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|\Z)", re.DOTALL)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)|(https?://)[^/\s:@]{20,}(?=@)")

# The keys of Argo CD's cluster and repository Secrets that hold no secret.
_OPEN_KEYS = frozenset(
    {"name", "server", "namespaces", "clusterResources", "project", "shard"}
    | {"url", "type", "enableOCI", "enableLfs", "insecure", "depth", "forceHttpBasicAuth", "proxy", "noProxy"}
)


def secrets_in(given: Any, spec: Spec, marked: bool = False) -> Iterator[str]:
    """Secret values in options that are not validated yet, so under misspelt keys too."""
    if isinstance(given, dict):
        for key, value in given.items():
            option = spec.get(key, {})
            inner = spec if key == "each" else option.get("options", {})
            # Names in free-form maps such as Helm values are handled where they are shown.
            guessed = bool(spec) and key not in spec and _is_secret_key(key)
            in_kubeconfig = key == "kubeconfig" and isinstance(value, dict)
            yield from _kubeconfig_secrets(value) if in_kubeconfig else ()
            yield from secrets_in(value, inner, marked or bool(option.get("no_log")) or guessed)
    elif isinstance(given, list):
        for item in given:
            yield from secrets_in(item, spec, marked)
    elif marked and isinstance(given, str):
        yield given


def _kubeconfig_secrets(value: Any, key: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _kubeconfig_secrets(item, str(value.get("name")) if name == "value" else name)
    elif isinstance(value, list):
        for item in value:
            yield from _kubeconfig_secrets(item)
    elif isinstance(value, str) and _is_secret_key(key):
        yield value


def _is_secret_key(key: str) -> bool:
    return bool(_SECRET_KEY.search(key[-40:])) and not _REFERENCE_KEY.search(key[-80:])


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for form in _forms(secret) if form}
        self._long = sorted((form for form in forms if len(form) >= _MIN_SUBSTRING), key=len, reverse=True)
        short = "|".join(re.escape(form) for form in forms if len(form) < _MIN_SUBSTRING)
        self._short = re.compile(rf"(?<![\w-])(?:{short})(?![\w-])") if short else None
        # Large results repeat the same few keys and values.
        self._texts: dict[str, str] = {}
        self._keys: dict[str, bool] = {}

    def text(self, text: str) -> str:
        if text not in self._texts:
            self._texts[text] = self._clean_text(text)
        return self._texts[text]

    def _clean_text(self, text: str) -> str:
        for form in self._long:
            text = text.replace(form, MASK)
        if self._short:
            text = self._short.sub(MASK, text)
        if "PRIVATE KEY" in text:
            text = _PRIVATE_KEY.sub(MASK, text)
        if "@" in text:
            text = _URL_PASSWORD.sub(lambda match: f"{match[1] or match[2]}{MASK}", text)
        if ": " in text or '":' in text:
            text = _SECRET_LINE.sub(rf"\1{MASK}", text)
        return text

    def value(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return self._map(value)
        if isinstance(value, (list, tuple)):
            return [self.value(item) for item in value]
        if not isinstance(value, str):
            # YAML reads an unquoted password of digits as a number.
            if isinstance(value, (int, float)) and not isinstance(value, bool) and _is_secret_key(key):
                return MASK
            return value
        if key not in self._keys:
            self._keys[key] = key in (LAST_APPLIED, SNAPSHOT) or _is_secret_key(key)
        # "$name:key" and "{{ name }}" only point to a secret.
        is_pointer = value.startswith("{{") or (value.startswith("$") and value.count("$") == 1)
        return MASK if self._keys[key] and value and not is_pointer else self.text(value)

    def _map(self, value: Mapping[str, Any]) -> Object:
        if _is_secret(value):
            value = readable(dict(value))
            shown = _OPEN_KEYS if SECRET_TYPE in labels_of(value) else ()
            value["stringData"] = {key: text if key in shown else MASK for key, text in value["stringData"].items()}
        # In environment entries and Helm parameters, the name says what the value is.
        name = value.get("name")
        return {
            key: item if key == RECORD else self.value(item, name if key == "value" and isinstance(name, str) else key)
            for key, item in value.items()
        }


def _is_secret(value: Mapping[str, Any]) -> bool:
    return value.get("kind") == "Secret" and any(isinstance(value.get(key), dict) for key in ("data", "stringData"))


def readable(obj: Object) -> Object:
    """A Secret with its data decoded. Not yet masked."""
    if not _is_secret(obj):
        return obj
    try:
        data = decoded(obj)
    except (TypeError, ValueError):
        data = dict.fromkeys(obj["data"], MASK)
    rest = {key: value for key, value in obj.items() if key != "data"}
    return {**rest, "stringData": {**data, **(obj.get("stringData") or {})}}


def _forms(secret: str) -> set[str]:
    texts = {secret, secret.strip()}
    raws = [text.encode(errors="replace") for text in texts]
    encoded = {base64.b64encode(raw).decode() for raw in raws} | {quote(raw, safe="") for raw in raws}
    return texts | encoded | {json.dumps(text)[1:-1] for text in texts}
