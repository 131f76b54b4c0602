"""Reading input that no schema has checked yet. What has the wrong type is left for the API server to refuse."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any, TypeVar

from .._kube.objects import Object, dig

T = TypeVar("T", bound=Hashable)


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
