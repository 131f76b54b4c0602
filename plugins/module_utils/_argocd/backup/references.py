"""The Secrets and ConfigMaps that an instance, its settings and its ApplicationSets refer to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..._kube.documents import load_one
from ..._kube.errors import InvalidInput
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Kind, Object

# Kubernetes, the operator and Argo CD name such fields alike: secretName, configMapKeyRef, sshPrivateKeySecret.
_FIELDS = {SECRET: re.compile("secret|externalcertificate"), CONFIG_MAP: re.compile("configmap")}
_IN_TEXT = re.compile(r"\$([a-z0-9][a-z0-9.-]{0,252}):([\w.-]+)")
# Before Argo CD 3, these settings held logins.
_LISTS = ("repositories", "repository.credentials", "helm.repositories")


def named_in(value: Any, field: str = "") -> Iterator[tuple[Kind, str]]:
    """In a spec. `field` is the key that holds the value."""
    if isinstance(value, dict):
        for key, item in value.items():
            # A template describes what is deployed, which is in other namespaces.
            if key != "template":
                yield from named_in(item, field if key == "name" else str(key).lower())
    elif isinstance(value, list):
        for item in value:
            yield from named_in(item, field)
    elif isinstance(value, str):
        yield from ((kind, value) for kind, pattern in _FIELDS.items() if pattern.search(field))


def secret_keys_in(text: str) -> list[tuple[str, str]]:
    """The Secret and the key of each `$name:key`."""
    return _IN_TEXT.findall(text)


def named_in_settings(data: Mapping[str, str]) -> Iterator[tuple[Kind, str]]:
    for key, text in data.items():
        yield from ((SECRET, name) for name, entry in secret_keys_in(text))
        if key in _LISTS:
            yield from named_in(parsed(text))


def parsed(text: str) -> Any:
    """None for a setting that Argo CD cannot read either."""
    try:
        return load_one(text, "a setting")
    except InvalidInput:
        return None


def variable_sources(container: Object) -> Iterator[tuple[Kind, str, str | None]]:
    """The kind, name and key of what a container reads only when it starts. No key stands for all."""
    for kind, prefix in ((SECRET, "secret"), (CONFIG_MAP, "configMap")):
        for entry in container.get("env") or []:
            if source := (entry.get("valueFrom") or {}).get(f"{prefix}KeyRef"):
                yield kind, source.get("name", ""), source["key"]
        for entry in container.get("envFrom") or []:
            if source := entry.get(f"{prefix}Ref"):
                yield kind, source.get("name", ""), None
