"""YAML and JSON, read by kubectl's rules.

PyYAML parses, but its constructor would turn `12:30` into 750 and `2024-01-31` into a date, and would expand aliases
without limit. So values are built here, straight from the parser's events.
"""

from __future__ import annotations

import base64
import functools
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .errors import InvalidInput, missing_library
from .fields import clone

try:
    import yaml

    HAS_YAML = True
except ImportError:
    HAS_YAML = False

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
MAX_ALIASED_BYTES = 32 * 1024 * 1024

_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_SLIPS = (
    (r"^ *\t", "it is indented with a tab, where only spaces may be"),
    (r"^[ -]*\xa0|:\xa0", "it has a no-break space, as text from a web page does, where a plain space must be"),
    (r"^\s*```", "it is a Markdown code fence"),
    (r"^\s*//", "it is a comment with '//', where '#' must be"),
)
_TAG = "tag:yaml.org,2002:"

# Keys and positions, from a document down to one of its values.
Steps = tuple[str | int, ...]  # pylint: disable=unsupported-binary-operation


@dataclass(frozen=True)
class Repeat:
    """A key that one map has twice. The last value counts."""

    key: str
    path: Steps
    place: str


@dataclass(frozen=True)
class Document:
    value: Any
    place: str
    repeats: tuple[Repeat, ...] = ()


def load_all(text: str, origin: str) -> Iterator[Document]:
    """The documents in `text`, without the empty ones. Errors give the line but never quote it: it may be a secret."""
    for document in _documents(text, origin):
        for repeat in document.repeats:
            if not repeat.path:
                raise InvalidInput(
                    f"{repeat.place}: the top-level key '{repeat.key}' is repeated, so its first value would be lost. "
                    "Put '---' between two documents, or keep one of the keys."
                )
        yield document


def load_one(text: str, origin: str) -> Any:
    """The first document's value, or None. Of a repeated key the last counts, as it does for kubectl and Argo CD."""
    return next((document.value for document in _documents(text, origin)), None)


def _documents(text: str, origin: str) -> Iterator[Document]:
    if not HAS_YAML:
        raise missing_library("PyYAML", "to read YAML")
    events: Iterator[Any] = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        if document := _as_json(text, origin):
            yield document
            return
        builder = _Builder(events, origin)
        for event in events:
            if isinstance(event, yaml.NodeEvent) and (value := builder.build(event, ())) is not None:
                line = event.start_mark.line + 1 if event.start_mark else 1
                # Some slips turn a whole map into one long text.
                if isinstance(value, str) and (slip := _slip(text, line)):
                    raise InvalidInput(f"{origin}, line {line}: {slip}. Correct that line.")
                yield Document(value, f"{origin}, line {line}", tuple(builder.repeats))
                builder.repeats.clear()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        # Newer parsers have a limit of their own, and may reach it while they look ahead.
        problem = _TOO_DEEP if "nesting depth" in str(error.problem) else f"invalid YAML: {error.problem}"
        problem = _slip(text, line) or problem
        raise InvalidInput(f"{origin}, line {line}: {problem}. Correct that line.") from None
    except (yaml.YAMLError, UnicodeError):
        raise InvalidInput(f"{origin} holds control characters, so it is not YAML. Save it as UTF-8 text.") from None


def _slip(text: str, line: int) -> str | None:
    """What pasting did to that line, which a parser's words do not tell."""
    content = next(itertools.islice(io.StringIO(text, newline=None), line - 1, None), "")
    return next((f"invalid YAML: {cause}" for pattern, cause in _SLIPS if re.search(pattern, content)), None)


def _as_json(text: str, origin: str) -> Document | None:
    """JSON may be indented with tabs, which YAML forbids."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    too_deep = InvalidInput(f"{origin} is {_TOO_DEEP}.")
    # By the id of a map, which the entry keeps alive: that map, and a key that it repeats.
    repeated: dict[int, tuple[object, str]] = {}

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        built = dict(pairs)
        if len(built) < len(pairs):
            repeated[id(built)] = (built, Counter(key for key, item in pairs).most_common(1)[0][0])
        return built

    try:
        value = json.loads(text, object_pairs_hook=mapping)
    except RecursionError:
        raise too_deep from None
    except ValueError:
        return None
    if depth_of(value) > MAX_DEPTH:
        raise too_deep
    nested = _nested(value, ()) if repeated else ()
    repeats = [Repeat(repeated[id(item)][1], path, origin) for path, item in nested if id(item) in repeated]
    line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
    return Document(value, f"{origin}, line {line}", tuple(repeats))


def _nested(value: Any, path: Steps) -> Iterator[tuple[Steps, Any]]:
    if isinstance(value, (dict, list)):
        yield path, value
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _nested(child, (*path, step))


def as_lines(value: Any) -> str:
    """YAML for a diff: sorted, unwrapped, and with the lines of a text as lines."""
    return str(yaml.dump(value, Dumper=_block_dumper(), allow_unicode=True, width=2**20))


@functools.cache
def _block_dumper() -> Any:
    dumper: Any = type("Dumper", (getattr(yaml, "CSafeDumper", yaml.SafeDumper),), {"ignore_aliases": lambda *_: True})
    dumper.add_representer(str, as_block)
    return dumper


def as_block(dumper: Any, text: str) -> Any:
    return dumper.represent_scalar(f"{_TAG}str", text, style="|" if "\n" in text else None)


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, (dict, list))]:
        depth += 1
        level = [child for item in level for child in (item.values() if isinstance(item, dict) else item)]
    return depth


def _resolve(text: str) -> Any:
    """What an unquoted scalar means to Go's YAML library."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    if _FLOAT.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return text


class _Builder:
    def __init__(self, events: Iterator[Any], origin: str) -> None:
        self._events = events
        self._origin = origin
        # Each anchor's value, with how many values and bytes of text it holds.
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = self._bytes = 0
        self._aliased_values = self._aliased_bytes = 0
        self.repeats: list[Repeat] = []

    def build(self, event: Any, path: Steps) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, len(path))
        values_before, bytes_before = self._values, self._bytes
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            self._bytes += len(event.value.encode())
            value = self._scalar(event)
        elif len(path) >= MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.build(child, (*path, index)) for index, child in enumerate(self._children())]
        else:
            value = self._mapping(path)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - values_before, self._bytes - bytes_before)
        return value

    def _children(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield event

    def _scalar(self, event: Any) -> Any:
        if event.tag is None:
            return event.value if event.style else _resolve(event.value)
        if event.tag == f"{_TAG}binary":
            try:
                return base64.b64decode(event.value).decode(errors="replace")
            except ValueError:
                raise self._error(event, "a !!binary value is not base64") from None
        if event.tag == "!vault":
            raise self._error(event, "a !vault value would be stored as ciphertext. Pass it through a variable")
        is_typed = event.tag in (f"{_TAG}bool", f"{_TAG}int", f"{_TAG}float", f"{_TAG}null")
        return _resolve(event.value) if is_typed else event.value

    def _mapping(self, path: Steps) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        stated: set[str] = set()
        for event in self._children():
            key = self.build(event, (*path, ""))
            if key is None or isinstance(key, (dict, list)):
                raise self._error(event, "a key is not text. Quote a value that starts with '{{'")
            key = key if isinstance(key, str) else json.dumps(key)
            value = self.build(next(self._events), (*path, key))
            if key == "<<" and not getattr(event, "style", None):
                for other in reversed(value if isinstance(value, list) else [value]):
                    if not isinstance(other, dict):
                        raise self._error(event, "'<<' needs a map or a list of maps")
                    mapping.update(other)
                continue
            if key in stated:
                self.repeats.append(Repeat(key, path, self._place(event)))
            stated.add(key)
            mapping[key] = value
        return mapping

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, "an alias has no anchor before it. Quote a value that starts with '*'")
        value, values, size = self._anchors[event.anchor]
        self._values += values
        self._bytes += size
        self._aliased_values += values
        self._aliased_bytes += size
        if self._aliased_bytes > MAX_ALIASED_BYTES:
            raise self._error(event, f"aliases expand to more than the limit of {MAX_ALIASED_BYTES // 2**20} MiB")
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise self._error(event, f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values")
        if depth + depth_of(value) > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        return clone(value)

    def _error(self, event: Any, problem: str) -> InvalidInput:
        return InvalidInput(f"{self._place(event)}: {problem}.")

    def _place(self, event: Any) -> str:
        return f"{self._origin}, line {event.start_mark.line + 1}"
