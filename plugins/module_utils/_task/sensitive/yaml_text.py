"""Text that is YAML or JSON, as data whose values remember where they stand, so that masking keeps the layout."""

from __future__ import annotations

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from ..._base.documents import MAX_DEPTH
from .forms import MASK

try:
    import yaml

    HAS_YAML = True
except ImportError:
    HAS_YAML = False

_COMMENT = re.compile(r"#[# \t]*([^\r\n]+)")
# A command or a sentence with a colon parses as a map too.
_COMMAND = re.compile(r""" [-{]\S| ["']\w""")
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_BLOCK_HEAD = re.compile(r"[^\n]*\n(?:[ \r]*\n)*( *)")


class Scalar(str):
    start: int
    end: int


class _Unreadable(Exception):
    """Not YAML that can be followed."""


class YamlText:
    """`documents` is empty unless the text holds maps or lists. `asides` are its keys and comments."""

    def __init__(self, text: str) -> None:
        # The parser's positions would not count a byte-order mark.
        self._text = text.removeprefix("\ufeff")
        self._anchors: dict[str, Any] = {}
        self._passed = 0
        self.documents: list[Any] = []
        self.asides: list[Scalar] = []
        if not (HAS_YAML and (": " in text or ":\n" in text or ":\r" in text or text.lstrip()[:1] in ("{", "[", "-"))):
            return
        self._events: Iterator[Any] = yaml.parse(self._text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        try:
            found = [self._build(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        except (yaml.YAMLError, UnicodeError, _Unreadable):
            return
        self._note_comments(len(self._text))
        if any(isinstance(document, (dict, list)) for document in found):
            self.documents = found

    def replaced(self, changes: list[tuple[Scalar, str]]) -> str:
        parts, position = [], 0
        # Through aliases a value may come twice. Hiding all of it wins.
        for scalar, new in sorted(changes, key=lambda change: (change[0].start, change[1] != MASK)):
            if scalar.start >= position:
                parts += [
                    self._text[position : scalar.start],
                    _rewritten(self._text[scalar.start : scalar.end], scalar, new),
                ]
                position = scalar.end
        return "".join(parts) + self._text[position:]

    def _build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._anchors.get(str(event.anchor))
        value: Any
        if isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
            value = _scalar(event.value, event.start_mark.index, event.end_mark.index)
            self._note_comments(value.start)
            self._passed = value.end
        elif depth >= MAX_DEPTH:
            raise _Unreadable
        else:
            value = []
            for child in self._events:
                if isinstance(child, yaml.CollectionEndEvent):
                    break
                value.append(self._build(child, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                value = self._mapping(value[::2], value[1::2])
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, keys: list[Any], values: list[Any]) -> Any:
        names = [key for key in keys if isinstance(key, Scalar)]
        if any(_COMMAND.search(self._text, name.start, name.end) for name in names):
            raise _Unreadable
        self.asides += names
        # In `{{ name }}`, the key is a map.
        pairs = [(key if isinstance(key, Scalar) else "", value) for key, value in zip(keys, values, strict=True)]
        mapping = dict(pairs)
        # A repeated key must not cover up the earlier value.
        return mapping if len(mapping) == len(pairs) else [mapping, *({key: value} for key, value in pairs)]

    def _note_comments(self, until: int) -> None:
        if "#" in self._text[self._passed : until]:
            for match in _COMMENT.finditer(self._text, self._passed, until):
                self.asides.append(_scalar(match[1], *match.span(1)))


def _scalar(text: str, start: int, end: int) -> Scalar:
    scalar = Scalar(text)
    scalar.start, scalar.end = start, end
    return scalar


def _rewritten(source: str, old: str, new: str) -> str:
    """`source` is the value as written: with its anchor, and with quotes or as a block."""
    properties = _PROPERTIES.match(source)
    head, body = source[: properties.end() if properties else 0], source[properties.end() if properties else 0 :]
    if body[:1] in ("|", ">") and body != old and (block := _BLOCK_HEAD.match(body)):
        lines = textwrap.indent(new.strip("\n"), block[1]).lstrip(" ")
        return head + block[0] + lines + body[len(body.rstrip()) :]
    if source == old:
        return new
    if body == old or body[1:-1] == old:
        return head + body.replace(old, new, 1)
    return head + json.dumps(new, ensure_ascii=False)
