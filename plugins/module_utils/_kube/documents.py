"""YAML and JSON, read by kubectl's rules.

PyYAML parses, but its constructor would turn `12:30` into 750 and `2024-01-31` into a date, and would expand aliases
without limit. So values are built here, straight from the parser's events.
"""

from __future__ import annotations

import base64
import io
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .errors import InvalidInput
from .libraries import missing_library
from .objects import clone

try:
    import yaml

    HAS_YAML = True
except ImportError:
    HAS_YAML = False

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000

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


@dataclass(frozen=True)
class Document:
    value: Any
    origin: str
    line: int

    @property
    def place(self) -> str:
        return f"{self.origin}, line {self.line}"


def load_all(text: str, origin: str) -> Iterator[Document]:
    """The documents in `text`, without the empty ones. Errors give the line but never quote it: it may be a secret."""
    if not HAS_YAML:
        raise missing_library("PyYAML", "to read YAML")
    events: Iterator[Any] = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        if (value := _as_json(text, origin)) is not None:
            yield Document(value, origin, 1)
            return
        builder = _Builder(events, origin)
        for event in events:
            if isinstance(event, yaml.NodeEvent) and (value := builder.build(event, 0)) is not None:
                line = event.start_mark.line + 1 if event.start_mark else 1
                # Some slips turn a whole map into one long text.
                if isinstance(value, str) and (slip := _slip(text, line)):
                    raise InvalidInput(f"{origin}, line {line}: {slip}. Correct that line.")
                yield Document(value, origin, line)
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


def load_one(text: str, origin: str) -> Any:
    """The first document's value, or None."""
    return next((document.value for document in load_all(text, origin)), None)


def _as_json(text: str, origin: str) -> Any:
    """JSON may be indented with tabs, which YAML forbids."""
    if not text.lstrip().startswith("{"):
        return None
    too_deep = InvalidInput(f"{origin} is {_TOO_DEEP}.")
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError:
        return None
    if depth_of(value) > MAX_DEPTH:
        raise too_deep
    return value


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
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._built = 0
        self._aliased = 0

    def build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        start = self._built
        self._built += 1
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif depth >= MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.build(child, depth + 1) for child in self._children()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._built - start)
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

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            key = self.build(event, depth)
            value = self.build(next(self._events), depth)
            if key == "<<" and not getattr(event, "style", None):
                for other in reversed(value if isinstance(value, list) else [value]):
                    if not isinstance(other, dict):
                        raise self._error(event, "'<<' needs a map or a list of maps")
                    mapping.update(other)
            elif key is None or isinstance(key, (dict, list)):
                raise self._error(event, "a key is not text. Quote a value that starts with '{{'")
            else:
                mapping[key if isinstance(key, str) else json.dumps(key)] = value
        return mapping

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, "an alias has no anchor before it. Quote a value that starts with '*'")
        value, size = self._anchors[event.anchor]
        self._built += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(event, f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values")
        if depth + depth_of(value) > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        return clone(value)

    def _error(self, event: Any, problem: str) -> InvalidInput:
        return InvalidInput(f"{self._origin}, line {event.start_mark.line + 1}: {problem}.")
