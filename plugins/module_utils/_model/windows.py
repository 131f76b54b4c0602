"""Which Applications a sync window is about, and when it is active."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import lru_cache
from zoneinfo import ZoneInfo

from .._base.cron import parse_window_schedule
from .._base.fields import Object
from .._base.times import parse_duration
from .application import Application
from .patterns import glob_matches

# What `is_active` raises for a window that Argo CD cannot read either.
UNREADABLE = (ValueError, KeyError, OSError, OverflowError)

_SPECIAL = re.compile(r"[*?\[\]{}\\]")


def is_active(window: Object, now: datetime) -> bool:
    zone = ZoneInfo(window["timeZone"]) if window.get("timeZone") not in (None, "", "UTC") else timezone.utc
    return parse_window_schedule(window["schedule"]).fired_within(parse_duration(window["duration"]), now, zone)


def applies_to(window: Object, state: Application) -> bool:
    subjects = {
        "applications": [state.ref.name],
        "clusters": [text for text in (state.cluster_name, state.server) if text],
        "namespaces": [state.dest_namespace],
    }
    matches = [_matches(window[key], texts) for key, texts in subjects.items() if window.get(key)]
    return any(matches) and (all(matches) or not window.get("andOperator"))


def as_pattern(text: str) -> str:
    """The pattern that matches only this text."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def _matches(patterns: Sequence[str], texts: list[str]) -> bool:
    names, globs = _sorted_out(tuple(patterns))
    return not names.isdisjoint(texts) or any(glob_matches(glob, text) for glob in globs for text in texts)


@lru_cache(maxsize=256)
def _sorted_out(patterns: tuple[str, ...]) -> tuple[frozenset[str], list[str]]:
    """A window may name thousands of Applications or clusters."""
    globs = [pattern for pattern in patterns if _SPECIAL.search(pattern)]
    return frozenset(patterns).difference(globs), globs
