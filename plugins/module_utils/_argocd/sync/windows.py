"""Sync windows. An operation written while one is closed would hang, and then run whenever it opens."""

from __future__ import annotations

import time
from collections.abc import Sequence
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

from ..._kube.errors import Failure
from ..._kube.objects import Object, dig
from ..._kube.session import Session
from ..._kube.times import parse_duration
from ..kinds import PROJECT
from ..patterns import glob_matches
from .schedules import parse_schedule
from .state import State

_REMEMBERED_SECONDS = 30


class Windows:
    """Reads each project now and then. What it cannot read it leaves to the controller, which enforces windows too."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._known: dict[tuple[str, str | None], tuple[float, list[Object]]] = {}

    def closed(self, state: State, manual: bool) -> str | None:
        key = (state.project, state.controller_namespace or state.ref.namespace)
        if key not in self._known or time.monotonic() > self._known[key][0]:
            try:
                project = self._session.client.get(PROJECT.ref(*key))
            except Failure:
                project = None
            self._known[key] = (time.monotonic() + _REMEMBERED_SECONDS, dig(project, "spec", "syncWindows", default=[]))
        return closed_window(self._known[key][1], state, datetime.now(timezone.utc), manual=manual)


def closed_window(windows: Sequence[Object], state: State, now: datetime, *, manual: bool) -> str | None:
    """Why the windows forbid a sync now, if they do. Pure."""
    matching = [window for window in windows if _applies(window, state)]
    try:
        active = [window for window in matching if _is_active(window, now)]
    except (ValueError, KeyError, OSError, OverflowError):
        return None
    blocking = [window for window in active if window.get("kind") == "deny"]
    if not blocking and not any(window.get("kind") == "allow" for window in active):
        blocking = [window for window in matching if window.get("kind") == "allow"]
    for window in blocking:
        if not (manual and window.get("manualSync")):
            when = f"'{window['schedule']}' for {window['duration']}, {window.get('timeZone') or 'UTC'}"
            return f"a sync window of the project '{state.project}' is closed ({window['kind']} at {when})"
    return None


def _is_active(window: Object, now: datetime) -> bool:
    zone = ZoneInfo(window["timeZone"]) if window.get("timeZone") not in (None, "", "UTC") else timezone.utc
    return parse_schedule(window["schedule"]).fired_within(parse_duration(window["duration"]), now, zone)


def _applies(window: Object, state: State) -> bool:
    destination = state.destination or {}
    subjects = {
        "applications": [state.ref.name],
        "clusters": [destination[key] for key in ("name", "server") if destination.get(key)],
        "namespaces": [destination.get("namespace") or ""],
    }
    matches = [
        any(glob_matches(pattern, text) for pattern in window[key] for text in texts)
        for key, texts in subjects.items()
        if window.get(key)
    ]
    return any(matches) and (all(matches) or not window.get("andOperator"))
