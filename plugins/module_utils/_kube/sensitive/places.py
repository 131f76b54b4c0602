"""What a value is, from where it stands: a name, a message, a setting, a user's free-form data, or a secret."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ..fields import RECORD
from ..objects import LAST_APPLIED, PREFIX, dig
from .keys import holds_secret, is_placeholder, is_random, is_reference_key, is_secret_key


class Place(enum.IntEnum):
    # Our own results and options, and the status of objects.
    RESULT = enum.auto()
    MESSAGE = enum.auto()
    # A name, path or URL.
    NAME = enum.auto()
    # Never masked: labels and selectors with all that is below them, and pointers to secrets.
    LABEL = enum.auto()
    # The content of an object, as far as a schema defines it.
    SETTING = enum.auto()
    # Helm values and the like, where any key may hold anything.
    FREE = enum.auto()
    SECRET = enum.auto()
    # May hold secrets among other things, as the data of a Secret does.
    OPAQUE = enum.auto()


_SECRET_TYPE = "argocd.argoproj.io/secret-type"
# The keys of cluster and repository Secrets that hold no secret.
_OPEN_KEYS = frozenset(
    {"name", "server", "namespaces", "clusterResources", "project", "shard"}
    | {"url", "type", "enableOCI", "enableLfs", "insecure", "depth", "forceHttpBasicAuth", "proxy", "noProxy"}
)
_COPIES = (LAST_APPLIED, f"{PREFIX}before-rollout")
_LABELS = re.compile(r"(?:^l|_l|[a-z]L)abels$|[sS]elector$|^(?:matchExpressions|counts|finalizers|ownerReferences)$")
_FREE = frozenset(
    {"helm", "kustomize", "plugin", "jsonnet", "values", "valuesObject", "parameters", "elements", "info"}
    | {"env", "args", "extraCommandArgs", "headers"}
)
_SETTINGS = frozenset({"spec", "operation", "data", "annotations", "settings"})
_MESSAGES = frozenset({"msg", "message", "error", "errors", "warnings", "failures"})
_FREE_NAMES = re.compile(
    r"(?:name|namespace|path|kind|valueFiles|releaseName|namePrefix|nameSuffix|\w*[nN]ameOverride)"
)
_NAMES = re.compile(
    r"(?:\w*_)?(?:name|namespace|path|url|uri|server|host|project|cluster|application|revision|commit|wave|repo)s?|"
    r"\w*(?:Namespace|Revision|URL|Url|Repo|Branch)s?|(?!user)\w+Name|(?:before|after)_header|"
    r"dest|src|report|gate|chart|context|owner|rollout|round|run|id|uid|ref|image|object|channel|version|"
    r"apiVersion|kind|group|type|created|updated|deleted|would_delete|reverted|kept|gone|unassigned"
)
# These settings end in the name of a kind or an account.
_NAMED_SETTING = re.compile(r"resource\.customizations\..*|accounts\.[^.]+")
# In an environment entry, a parameter, a header or a JSON patch, another field says what these are.
_ENTRY_VALUES = ("value", "string", "array", "map")
# With these, a volume or a resource points to a Secret.
_SELECTOR = frozenset({"name", "secretName", "namespace", "key", "items", "optional", "defaultMode"})
_FLAG = re.compile(r"--?[\w.-]+")


def children(value: Any, place: Place) -> Iterator[tuple[Any, Any, Place]]:
    """The key or index, the value and the place of each member of a map or list."""
    if place in (Place.LABEL, Place.OPAQUE):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield key, item, Place.SECRET if place is Place.OPAQUE and _is_credential(str(key), item) else place
    elif isinstance(value, dict):
        yield from _members(value, place)
    else:
        yield from _items(value, place)


def _items(value: Sequence[Any], place: Place) -> Iterator[tuple[int, Any, Place]]:
    # Two Helm parameters, env[0].name and env[0].value, make one environment entry.
    names = [str(item.get("name")) if isinstance(item, dict) else "" for item in value]
    hidden = {
        f"{name.removesuffix('name')}value"
        for name, item in zip(names, value, strict=True)
        if name.endswith(".name") and is_secret_key(str(item.get("value")))
    }
    flag = ""
    for index, item in enumerate(value):
        is_flag = isinstance(item, str) and bool(_FLAG.fullmatch(item))
        is_hidden = names[index] in hidden or (flag and not is_flag and is_secret_key(flag))
        yield index, item, Place.SECRET if is_hidden else place
        flag = item if is_flag else ""


def _is_credential(key: str, value: Any) -> bool:
    """Of a Secret's data, which also holds user names, addresses and certificates."""
    is_generated = isinstance(value, str) and key not in _OPEN_KEYS and "CERTIFICATE" not in value and is_random(value)
    return is_generated or is_secret_key(key)


def _members(value: Mapping[Any, Any], place: Place) -> Iterator[tuple[Any, Any, Place]]:
    is_secret = value.get("kind") == "Secret"
    entry = value.get("path") if "op" in value else value.get("name", value.get("key"))
    for key, item in value.items():
        if is_secret and key in ("data", "stringData"):
            yield key, item, Place.OPAQUE
        elif key in _ENTRY_VALUES and isinstance(entry, str):
            is_hidden = place is Place.SECRET or holds_secret(entry, item if isinstance(item, str) else "")
            yield key, item, Place.SECRET if is_hidden else Place.FREE
        else:
            yield key, item, place_of(str(key), item, place)


def place_of(key: str, value: Any, above: Place) -> Place:
    place, for_text = _step(key, above)
    if isinstance(value, str):
        if place is Place.SECRET and is_placeholder(value, in_settings=above in (Place.RESULT, Place.SETTING)):
            return Place.LABEL
        is_key = len(value) > 15 and place in (Place.SETTING, Place.FREE) and holds_secret(key, value)
        return Place.SECRET if is_key and not _NAMED_SETTING.fullmatch(key) else for_text
    if (
        place is Place.SECRET
        and key.lower().endswith("secret")
        and isinstance(value, dict)
        and value.keys() <= _SELECTOR
    ):
        return Place.FREE if value.keys() & {"name", "secretName"} else place
    is_texts = isinstance(value, (list, tuple)) and all(isinstance(item, str) for item in value)
    return for_text if is_texts else place


@lru_cache(maxsize=4096)
def _step(key: str, above: Place) -> tuple[Place, Place]:
    """The place of maps under a key, and that of text."""
    if above is Place.SECRET:
        return (Place.FREE, Place.RESULT) if is_reference_key(key) else (above, above)
    if key in _COPIES:
        return Place.OPAQUE, Place.OPAQUE
    if key == RECORD or _LABELS.search(key):
        return Place.LABEL, Place.LABEL
    if is_secret_key(key) and not _NAMED_SETTING.fullmatch(key):
        return Place.SECRET, Place.SECRET
    if above is Place.FREE:
        return above, Place.RESULT if _FREE_NAMES.fullmatch(key) else above
    if key in _FREE:
        return Place.FREE, Place.FREE
    if key in _SETTINGS:
        return Place.SETTING, Place.SETTING
    if key in _MESSAGES:
        return above, Place.MESSAGE
    return above, Place.NAME if _NAMES.fullmatch(key) else above


def open_keys(secret: Mapping[str, Any]) -> frozenset[str]:
    """The keys of a Secret's data that may be shown."""
    labels = dig(secret, "metadata", "labels")
    return _OPEN_KEYS if isinstance(labels, dict) and _SECRET_TYPE in labels else frozenset()


def leaves(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    """Every scalar with its place. Options may be nested too deep for recursion, and aliases may repeat a map."""
    pending, seen = [(value, place)], set()
    while pending:
        item, here = pending.pop()
        if not isinstance(item, (dict, list, tuple)):
            yield item, here
        elif (id(item), here) not in seen:
            seen.add((id(item), here))
            pending += [member[1:] for member in children(item, here)]
