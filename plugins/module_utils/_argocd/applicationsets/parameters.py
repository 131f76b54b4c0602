"""The parameters that a generator hands to a template, where only some of them can be known here.

What only Git or another service knows stands in the text as a mark, made from all that it depends on. Two equal marks
are the same value, whatever that is. So an edit can be proved harmless without knowing the names that a set generates.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

# Steps into nested parameters, or one key with dots in it, as selectors and plain templates have.
Path: TypeAlias = "tuple[str | int, ...] | str"

_MARK = re.compile("\ue000[0-9a-f]{32}")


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
