"""Sync windows, with numeric cron fields."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone
from fnmatch import fnmatchcase
from zoneinfo import ZoneInfo

from ..api import Json
from .objects import seconds


def can_sync(project: Json, app: Json, manual: bool) -> bool:
    windows = [window for window in project.get("syncWindows", []) if _selects(window, app)]
    active = [window for window in windows if _active(window)]
    blocking = [window for window in active if window["kind"] == "deny"]
    if not active:
        blocking = [window for window in windows if window["kind"] == "allow"]
    return all(manual and window.get("manualSync") for window in blocking)


def _selects(window: Json, app: Json) -> bool:
    destination = app["spec"]["destination"]
    values = {
        "applications": app["metadata"]["name"],
        "clusters": destination.get("server") or destination.get("name", ""),
        "namespaces": destination.get("namespace", ""),
    }
    matches = [
        any(fnmatchcase(value, p) for p in window[field]) for field, value in values.items() if window.get(field)
    ]
    return all(matches) if window.get("andOperator") else any(matches)


def _active(window: Json) -> bool:
    moment = datetime.now(ZoneInfo(window["timeZone"]) if window.get("timeZone") else timezone.utc)
    opened_after = moment - timedelta(seconds=seconds(window["duration"]))
    moment = moment.replace(second=0, microsecond=0)
    while moment > opened_after:
        values = (moment.minute, moment.hour, moment.day, moment.month, moment.isoweekday() % 7)
        if all(map(_fits, window["schedule"].split(), values, (0, 0, 1, 1, 0))):
            return True
        moment -= timedelta(minutes=1)
    return False


def _fits(field: str, value: int, lowest: int) -> bool:
    for part in field.split(","):
        span, _slash, step = part.partition("/")
        first, _dash, last = (f"{lowest}-59" if span == "*" else span).partition("-")
        if value in range(int(first), int(last or (59 if step else first)) + 1, int(step or 1)):
            return True
    return False
