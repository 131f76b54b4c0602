"""An ApplicationSet's two template languages, as far as names and selectors use them. The rest stays unknown.

What only Git or another service knows stands in the text as a mark, made from all that it depends on. Two equal marks
are the same value, whatever that is. So an edit can be proved harmless without knowing the names that a set generates.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Protocol, TypeAlias

_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|`[^`]*`|[()|]|[^\s()|"`]+|\S')
_FIELD = re.compile(r"\$?((?:\.\w+)+)|[.$]")
_KEYWORDS = frozenset({"if", "else", "end", "range", "with", "define", "template", "block", "break", "continue"})
_MAX_DEPTH = 20

# Steps into nested parameters, or one key with dots in it, as selectors and plain templates have.
Path: TypeAlias = "tuple[str | int, ...] | str"

_MARK = re.compile("\ue000[0-9a-f]{32}")


def normalised(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


# Each with the types of its arguments. A pipeline's value comes last.
_FUNCTIONS: dict[str, tuple[tuple[type, ...], Callable[..., str]]] = {
    "lower": ((str,), str.lower),
    "upper": ((str,), str.upper),
    "trim": ((str,), str.strip),
    "toString": ((str,), str),
    "normalize": ((str,), normalised),
    "replace": ((str, str, str), lambda old, new, text: text.replace(old, new)),
    "trimPrefix": ((str, str), lambda prefix, text: text.removeprefix(prefix)),
    "trimSuffix": ((str, str), lambda suffix, text: text.removesuffix(suffix)),
    "trunc": ((int, str), lambda length, text: text[length:] if length < 0 else text[:length]),
}


def render(template: str, parameters: Parameters, *, go: bool) -> str:
    if "{{" not in template:
        return template
    if not go:
        return "".join(_plain(part, parameters) if is_action else part for is_action, part in _split(template))
    parts = _parsed(template)
    if parts is None:
        return unknown(template, [parameters.get(path) for path in _mentioned(template)])
    return "".join(part if isinstance(part, str) else printed(_value(part, parameters)) for part in parts)


def printed(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    # Go prints a larger one with an exponent.
    return str(value) if isinstance(value, int) and abs(value) < 10**6 else unknown(value)


def _split(template: str) -> Iterator[tuple[bool, str]]:
    position = 0
    while (start := template.find("{{", position)) >= 0 and (end := template.find("}}", start + 2)) >= 0:
        yield False, template[position:start]
        yield True, template[start + 2 : end]
        position = end + 2
    yield False, template[position:]


def _plain(tag: str, parameters: Parameters) -> str:
    value = parameters.get(tag.strip())
    return value if isinstance(value, str) else f"{{{{{tag}}}}}"


@dataclass(frozen=True)
class _Field:
    path: tuple[str | int, ...]


@dataclass(frozen=True)
class _Literal:
    value: str | int


@dataclass(frozen=True)
class _Call:
    function: str
    arguments: tuple[_Field | _Literal | _Call, ...]


class _NotUnderstood(Exception):
    pass


@lru_cache(maxsize=256)
def _parsed(template: str) -> tuple[str | _Field | _Literal | _Call, ...] | None:
    """None for a template with conditions, loops or variables."""
    parts: list[Any] = []
    trim_next = False
    for is_action, part in _split(template):
        if not is_action:
            parts.append(part.lstrip() if trim_next else part)
            continue
        if re.match(r"-\s", part):
            parts[-1], part = parts[-1].rstrip(), part[1:]
        if trim_next := bool(re.fullmatch(r"\s-", part[-2:])):
            part = part[:-1]
        try:
            parts.append(_pipeline(iter(_WORD.findall(part)), 0))
        except _NotUnderstood:
            return None
    return tuple(parts)


def _pipeline(words: Iterator[str], depth: int) -> _Field | _Literal | _Call:
    piped: list[Any] = []
    command: list[Any] = []
    for word in words:
        if word == ")":
            break
        if word == "|":
            piped, command, depth = [_command([*command, *piped])], [], depth + 1
        else:
            command.append(_pipeline(words, depth + 1) if word == "(" and depth < _MAX_DEPTH else _operand(word))
        if depth > _MAX_DEPTH:
            raise _NotUnderstood
    return _command([*command, *piped])


def _operand(word: str) -> _Field | _Literal | str:
    """Text is a function's name."""
    if field := _FIELD.fullmatch(word):
        return _Field(tuple((field[1] or "").split(".")[1:]))
    if re.fullmatch(r'"[^\\]*"|`.*`', word, re.DOTALL):
        return _Literal(word[1:-1])
    if re.fullmatch(r"0|-?[1-9][0-9]{0,8}", word):
        return _Literal(int(word))
    if word.isidentifier() and word not in _KEYWORDS:
        return word
    raise _NotUnderstood


def _command(words: list[Any]) -> _Field | _Literal | _Call:
    if not words or (len(words) > 1 and not isinstance(words[0], str)):
        raise _NotUnderstood
    first, *rest = (_Call(word, ()) if isinstance(word, str) else word for word in words)
    if not isinstance(first, _Call) or not rest:
        return first
    steps = [step.value for step in rest[1:] if isinstance(step, _Literal)]
    # So that one label does not depend on all the others.
    if first.function == "index" and isinstance(rest[0], _Field) and len(steps) == len(rest) - 1:
        return _Field((*rest[0].path, *steps))
    return _Call(first.function, tuple(rest))


def _value(node: _Field | _Literal | _Call, parameters: Parameters) -> Any:
    if isinstance(node, _Literal):
        return node.value
    if isinstance(node, _Field):
        return parameters.get(node.path)
    arguments = [_value(argument, parameters) for argument in node.arguments]
    types = tuple(map(type, arguments))
    if node.function == "printf" and set(types) == {str}:
        text, *gaps = re.split("%[sv]", arguments[0])
        if len(gaps) == len(arguments) - 1 and "%" not in "".join([text, *gaps]) and is_known(arguments[0]):
            return text + "".join(value + gap for value, gap in zip(arguments[1:], gaps, strict=True))
    # A mark is not ASCII. Python and Go also count and fold other letters differently.
    if all(not isinstance(argument, str) or argument.isascii() for argument in arguments):
        if node.function == "default" and len(arguments) == 2:
            return arguments[1] or arguments[0]
        if node.function in _FUNCTIONS and _FUNCTIONS[node.function][0] == types:
            return _FUNCTIONS[node.function][1](*arguments)
    return unknown(node.function, arguments)


@lru_cache(maxsize=256)
def _mentioned(template: str) -> tuple[tuple[str | int, ...], ...]:
    """All parameters that a template can reach."""
    actions = [part for is_action, part in _split(template) if is_action]
    words = [word for action in actions for word in _WORD.findall(re.sub(r":?=|,", " ", action))]
    # A lone quote means braces inside a string, which cut the action short.
    paths: list[tuple[str | int, ...]] = [()] if {'"', "`"} & set(words) else []
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if isinstance(field := _FIELD.fullmatch(word) and _operand(word), _Field):
            is_indexed = before == "index" and re.fullmatch(r'"[^\\ ]*"', after)
            paths.append((*field.path, after[1:-1]) if is_indexed else field.path)
    return tuple(paths)


def unknown(*depends_on: Any) -> str:
    text = json.dumps(depends_on, sort_keys=True)
    return f"\ue000{hashlib.sha256(text.encode()).hexdigest()[:32]}"


def is_known(value: Any) -> bool:
    return "\ue000" not in (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def may_equal(pattern: str, text: str) -> bool:
    first, *rest = _MARK.split(pattern)
    if not rest or not text.startswith(first):
        return pattern == text
    position = len(first)
    for part in rest[:-1]:
        position = text.find(part, position)
        if position < 0:
            return False
        position += len(part)
    return text[position:].endswith(rest[-1])


class Source(Protocol):
    def get(self, path: Path) -> Any:
        """None if it has no such parameter. The empty path is all of them."""


@dataclass(frozen=True)
class Known:
    values: Mapping[str, Any]

    def get(self, path: Path) -> Any:
        if isinstance(path, str):
            return self._flat.get(path)
        value: Any = self.values
        for step in path:
            if isinstance(value, dict):
                value = value.get(step)
            elif isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
                value = value[step]
            else:
                return None
        return value

    @cached_property
    def _flat(self) -> dict[str, Any]:
        return dict(_flattened(self.values, ""))


def _flattened(value: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(item, f"{prefix}{key}.")
    else:
        yield prefix[:-1], value


@dataclass(frozen=True)
class Remote:
    """One result of a generator that asks Git or another service."""

    origin: str
    # The top-level parameters that it can have. None for any.
    keys: frozenset[str] | None = None

    def get(self, path: Path) -> Any:
        root = re.split(r"[.\[]", path)[0] if isinstance(path, str) else path[0] if path else None
        return unknown(self.origin, path) if self.keys is None or root is None or root in self.keys else None


@dataclass(frozen=True)
class Overrides:
    """Those of a merge's later generator that may apply, each with its merge key."""

    key: Sequence[Any]
    candidates: Sequence[tuple[Sequence[Any], Parameters]]

    def get(self, path: Path) -> Any:
        found = [(key, sorted(one.conditions), one.get(path)) for key, one in self.candidates]
        found = [entry for entry in found if entry[2] is not None]
        return unknown(self.key, found) if found else None


@dataclass(frozen=True)
class Parameters:
    # The first wins.
    sources: tuple[Source, ...] = ()
    # Marks for what must hold for a generator to produce these at all.
    conditions: frozenset[str] = frozenset()
    # The cluster Secrets that they come from.
    clusters: frozenset[str] = frozenset()

    def get(self, path: Path) -> Any:
        found = [(source, value) for source in self.sources if (value := source.get(path)) is not None]
        if not found:
            return None
        source, value = found[0]
        # Maps are merged, and a source that is not known may lack the parameter after all.
        if len(found) == 1 or (isinstance(source, Known) and not isinstance(value, dict)):
            return value
        return unknown([entry[1] for entry in found])

    def over(self, other: Parameters) -> Parameters:
        return Parameters(
            self.sources + other.sources, self.conditions | other.conditions, self.clusters | other.clusters
        )

    def given(self, *conditions: str) -> Parameters:
        return Parameters(self.sources, self.conditions.union(conditions), self.clusters) if conditions else self
