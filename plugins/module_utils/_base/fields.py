"""Plain JSON data, also input that no schema has checked yet. What has the wrong type counts as absent."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

Object = dict[str, Any]

T = TypeVar("T", bound=Hashable)
V = TypeVar("V")


def stated(**fields: Any) -> Object:
    """The fields that have a value. An option that the task omits is None."""
    return {key: value for key, value in fields.items() if value is not None}


def dig(obj: Any, *keys: str, default: Any = None) -> Any:
    """The value at a path, or `default` if it is null or any step is missing."""
    for key in keys:
        if not isinstance(obj, dict):
            return default
        obj = obj.get(key)
    return default if obj is None else obj


def clone(value: Any) -> Any:
    """A deep copy of JSON data, several times faster than copy.deepcopy."""
    if isinstance(value, dict):
        return {key: clone(item) for key, item in value.items()}
    if isinstance(value, list):
        return [clone(item) for item in value]
    return value


def same(left: Any, right: Any) -> bool:
    """Equality of JSON data. Python's own takes true for 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(item, right[key]) for key, item in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def maps_at(obj: Any, *keys: str) -> list[Object]:
    items = dig(obj, *keys)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def texts_at(obj: Any, *keys: str) -> list[str]:
    items = dig(obj, *keys)
    return [item for item in items if isinstance(item, str)] if isinstance(items, list) else []


def text_at(obj: Any, *keys: str) -> str:
    value = dig(obj, *keys)
    return value if isinstance(value, str) else ""


def repeated(items: Iterable[T]) -> list[T]:
    return [item for item, count in Counter(items).items() if count > 1]


def grouped(items: Iterable[V], key: Callable[[V], T]) -> defaultdict[T, list[V]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
