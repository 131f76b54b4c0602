"""The secret values in data, so that they can be hidden wherever else they are quoted."""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..objects import dig
from .forms import may_hold_secret, secret_spans
from .keys import is_placeholder, is_secret_key, is_word
from .places import Place, leaves
from .yaml_text import Scalar, YamlText

# Files inside values inside manifests. Deeper text is searched by its form alone.
MAX_NESTING = 4
# A shorter value, or a small number, says nothing when it turns up elsewhere.
_TELLING = re.compile(r"(?!\d{,5}\Z).{4}", re.DOTALL)
_SCHEME = re.compile(r"^(?:bearer|basic|token) ", re.IGNORECASE)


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
