"""Fields and timestamps of plain objects, for all stand-ins."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

TIME = "%Y-%m-%dT%H:%M:%SZ"


def now() -> str:
    return datetime.now(timezone.utc).strftime(TIME)


def dig(obj: Any, *path: str) -> Any:
    for key in path:
        obj = obj.get(key) if isinstance(obj, dict) else None
    return obj


def at(obj: Any, path: str, default: Any = None) -> Any:
    """By a dotted path."""
    value = dig(obj, *path.split("."))
    return default if value is None else value
