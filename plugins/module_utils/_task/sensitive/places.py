"""The secret values in data, known by where they stand, so that they can be hidden wherever else they show."""

from __future__ import annotations

import base64
import contextlib
import enum
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ..._base.fields import dig
from ..._kube.merge import RECORD
from ..._kube.objects import LAST_APPLIED, PREFIX
from .forms import (
    holds_secret,
    is_placeholder,
    is_random,
    is_reference_key,
    is_secret_key,
    is_word,
    may_hold_secret,
    secret_spans,
)
from .yaml_text import Scalar, YamlText

_SECRET_TYPE = "argocd.argoproj.io/secret-type"
# The keys of cluster and repository Secrets that hold no secret.
_OPEN_KEYS = frozenset(
    {"name", "server", "namespaces", "clusterResources", "project", "shard"}
    | {"url", "type", "enableOCI", "enableLfs", "insecure", "depth", "forceHttpBasicAuth", "proxy", "noProxy"}
)
# How zlib starts, in base64.
_PACKED = "eJ"
_LABELS = re.compile(r"(?:^l|_l|[a-z]L)abels$|[sS]elector$|^(?:matchExpressions|counts|finalizers|ownerReferences)$")
_FREE = frozenset(
    {"helm", "kustomize", "plugin", "jsonnet", "values", "valuesObject", "parameters", "elements", "info"}
    | {"env", "args", "extraCommandArgs", "headers"}
)
_SETTINGS = frozenset({"spec", "operation", "data", "annotations", "settings"})
_MESSAGES = frozenset({"msg", "message", "error", "errors", "warnings", "failures", "exception"})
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

# Files inside values inside manifests. Deeper text is searched by its form alone.
MAX_NESTING = 4
# A shorter value, or a small number, says nothing when it turns up elsewhere.
_TELLING = re.compile(r"(?!\d{,5}\Z).{4}", re.DOTALL)
_SCHEME = re.compile(r"^(?:bearer|basic|token) ", re.IGNORECASE)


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
        # What is packed cannot be searched, and may be a copy of anything.
        if key.startswith(PREFIX) and value.startswith(_PACKED):
            return Place.OPAQUE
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
    if key == LAST_APPLIED:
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


def scalars_of(parsed: YamlText, place: Place) -> Iterator[tuple[Scalar, Place]]:
    yield from ((item, here) for item, here in leaves(parsed.documents, place) if isinstance(item, Scalar))
    yield from ((aside, Place.RESULT) for aside in parsed.asides)


def is_data(place: Place) -> bool:
    return place in (Place.SETTING, Place.FREE)


class Search:
    """Remembers its answers: a fleet repeats its values, and a watch repeats its objects."""

    def __init__(self) -> None:
        self._answers: dict[tuple[int, Place], tuple[str, ...]] = {}

    def in_value(self, value: Any, place: Place) -> Iterator[str]:
        for item, here in leaves(value, place):
            yield from self.in_scalar(item, here)

    def in_scalar(self, value: Any, place: Place, nesting: int = 0) -> tuple[str, ...]:
        if place is Place.SECRET and isinstance(value, (str, int, float)):
            text = str.__str__(value) if isinstance(value, str) else str(value)
            found = [] if is_placeholder(text) else [text, _SCHEME.sub("", text, count=1)]
            # It may be a whole file, of which a message quotes one value.
            found += self.in_scalar(text, Place.FREE, nesting + 1) if nesting < MAX_NESTING else ()
            return tuple(filter(_TELLING.match, found))
        if not isinstance(value, str) or len(value) < 6 or place is Place.LABEL:
            return ()
        if (key := (hash(value), place)) not in self._answers:
            self._answers[key] = tuple(self._in_text(value, place, nesting)) if may_hold_secret(value) else ()
        return self._answers[key]

    def _in_text(self, text: str, place: Place, nesting: int) -> Iterator[str]:
        place = Place.FREE if place is Place.OPAQUE else place
        if is_data(place) and nesting < MAX_NESTING and (parsed := YamlText(text)).documents:
            for scalar, here in scalars_of(parsed, place):
                yield from self.in_scalar(scalar, here, nesting + 1)
            return
        for start, end in secret_spans(text, is_message=not is_data(place), in_settings=place is not Place.FREE):
            yield from self.in_scalar(text[start:end], Place.SECRET, nesting + 1)

    def in_command(self, arguments: Any, env: Any) -> Iterator[str]:
        return self.in_value([arguments, env], Place.FREE)

    def in_reply(self, reply: Any) -> Iterator[str]:
        """From an object or a list of them, as the API server sends it."""
        kind, items = str(dig(reply, "kind")).removesuffix("List"), dig(reply, "items")
        if kind != "CustomResourceDefinition":
            for obj in items if isinstance(items, list) else [reply]:
                yield from self._in_object(obj, kind) if isinstance(obj, dict) else ()

    def _in_object(self, obj: Mapping[str, Any], kind: str) -> Iterator[str]:
        status = obj["status"] if isinstance(obj.get("status"), dict) else {}
        content = [obj.get("spec"), obj.get("operation"), _credentials(obj) if kind == "Secret" else obj.get("data")]
        # Status is most of an object. Only where it reports trouble can it quote a spec of the past.
        content += [part for part in status.values() if dig(part, "message") and part.get("phase") != "Succeeded"]
        messages = None
        for secret in self.in_value([*content, status.get("conditions")], Place.SETTING):
            if is_word(secret):
                # One object's password "admin" must not shred what is said about thousands of others.
                messages = "\n".join(_messages(status)) if messages is None else messages
                if secret not in messages:
                    continue
            yield secret


def _credentials(secret: Mapping[str, Any]) -> dict[str, str]:
    """Not all of its data: a Helm release is a megabyte."""
    found = {}
    for key, value in secret["data"].items() if isinstance(secret.get("data"), dict) else ():
        if key == "config" or is_secret_key(key):
            with contextlib.suppress(TypeError, ValueError):
                found[key] = base64.b64decode(value).decode()
    return found


def _messages(status: Any) -> Iterator[str]:
    pending = [status]
    while pending:
        item = pending.pop()
        if isinstance(dig(item, "message"), str):
            yield item["message"]
        pending += [
            part for part in (item.values() if isinstance(item, dict) else item) if isinstance(part, (dict, list))
        ]
