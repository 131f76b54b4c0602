"""The one reader of manifests: several documents, a `List`, or a bare list. The caller says which objects it takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .._base.documents import Document, Repeat, Steps, load_all
from .._base.errors import InvalidInput
from .._base.fields import Object, dig

# Returns the value as an object, or raises InvalidInput. The reader adds the place to the message.
Check = Callable[[Any], Object]


@dataclass(frozen=True)
class Manifest:
    body: Object
    # The file and line, or the option, and the position in a list.
    place: str
    repeats: tuple[Repeat, ...]


def read_manifests(text: str, origin: str, check: Check) -> Iterator[Manifest]:
    for document in load_all(text, origin):
        yield from manifests_in(document, check)


def manifests_in(document: Document, check: Check) -> Iterator[Manifest]:
    repeats: dict[Steps, list[Repeat]] = {}
    for repeat in document.repeats:
        # Under each map that holds it, since only the walk below knows which of them is a manifest.
        for length in range(len(repeat.path) + 1):
            repeats.setdefault(repeat.path[:length], []).append(repeat)
    for steps, value in _listed(document.value, ()):
        for repeat in repeats.get(steps, ()):
            if repeat.path == steps:
                raise InvalidInput(
                    f"{repeat.place}: '{repeat.key}' is repeated in one item of the list, so its first value "
                    "would be lost. Start each manifest with '- ', or keep one of the keys."
                )
        place = document.place + "".join(f", items[{step}]" for step in steps if isinstance(step, int))
        try:
            yield Manifest(check(value), place, tuple(repeats.get(steps, ())))
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None


def _listed(value: Any, steps: Steps) -> Iterator[tuple[Steps, Any]]:
    """The value, or the items of a `List` or of a bare list, each with the way to it."""
    if str(dig(value, "kind")).endswith("List") and isinstance(value.get("items", ""), (list, type(None))):
        for index, item in enumerate(value["items"] or ()):
            yield from _listed(item, (*steps, "items", index))
    elif isinstance(value, list) and all(isinstance(item, dict) and "metadata" in item for item in value):
        yield from (((*steps, index), item) for index, item in enumerate(value))
    else:
        yield steps, value
