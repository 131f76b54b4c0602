"""A Secret's data as text."""

from __future__ import annotations

import base64
from collections.abc import Mapping

from .objects import Object, dig


def decoded(secret: Object | None) -> dict[str, str]:
    data = dig(secret, "data", default={})
    return {key: base64.b64decode(value or "").decode(errors="replace") for key, value in data.items()}


def encoded(data: Mapping[str, str | None]) -> dict[str, str | None]:
    """For `data`, never `stringData`, which cannot be compared. Null stays, to remove its key."""
    return {key: None if value is None else base64.b64encode(value.encode()).decode() for key, value in data.items()}
