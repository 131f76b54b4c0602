"""Sync windows. An operation written while one is closed would hang, and then run whenever it opens."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

from .._base.cron import parse_window_schedule, split_zone
from .._base.errors import Failure, Forbidden, InvalidInput, listing, summary
from .._base.fields import Object, dig, maps_at
from .._base.times import parse_duration
from .._kube.kinds import CONFIG_MAP
from .._kube.objects import Ref
from .._kube.session import Session
from .._model.application import Application
from .._model.kinds import PROJECT, SETTINGS_MAP
from .._model.patterns import glob_matches
from .._model.project import global_entries, inherited_from

_REMEMBERED_SECONDS = 30
# Marks a window with the global project that it comes from.
_ORIGIN = "inheritedFrom"


def check_windows(
    session: Session, applications: Iterable[Object], namespace: str | None = None, *, manual: bool = True
) -> None:
    """Raises if a window forbids syncing any of these Applications now. They need not exist yet.

    `namespace` is the instance's, for Applications outside it. `manual` is false where auto-sync is to deploy them.
    """
    windows = Windows(session)
    held: dict[str, list[str]] = {}
    for application in applications:
        state = Application.outline(application)
        state.controller_namespace = namespace or state.controller_namespace
        if reason := windows.closed(state, manual):
            held.setdefault(reason, []).append(state.ref.name)
    if held:
        errors = [f"Cannot deploy {listing(names)}: {reason}." for reason, names in held.items()]
        advice = ", or set 'manualSync: true' on it" if manual else ""
        raise Failure(f"{summary(errors)} Run again when the window allows syncs{advice}.", errors=errors)


class Windows:
    """Reads each project now and then. What it cannot read it leaves to the controller, which enforces windows too."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._objects: dict[Ref, Object | None] = {}
        self._windows: dict[Ref, list[Object]] = {}
        self._expiry = 0.0

    def closed(self, state: Application, manual: bool) -> str | None:
        if time.monotonic() > self._expiry:
            self._objects, self._windows, self._expiry = {}, {}, time.monotonic() + _REMEMBERED_SECONDS
        ref = PROJECT.ref(state.project, state.controller_namespace or state.ref.namespace)
        if ref not in self._windows:
            self._windows[ref] = self._windows_of(ref)
        return closed_window(self._windows[ref], state, datetime.now(timezone.utc), manual=manual)

    def _windows_of(self, ref: Ref) -> list[Object]:
        project = self._read(ref)
        if project is None:
            return []
        windows = maps_at(project, "spec", "syncWindows")
        settings = dig(self._read(CONFIG_MAP.ref(SETTINGS_MAP, ref.namespace)), "data", default={})
        for name in inherited_from(global_entries(settings), project):
            inherited = maps_at(self._read(PROJECT.ref(name, ref.namespace)), "spec", "syncWindows")
            windows += [{**window, _ORIGIN: name} for window in inherited]
        return windows

    def _read(self, ref: Ref) -> Object | None:
        if ref not in self._objects:
            self._objects[ref] = None
            try:
                self._objects[ref] = self._session.client.get(ref)
            except Forbidden as error:
                self._session.warn(f"Sync windows are not checked beforehand. {error}")
            except InvalidInput:
                # No project can have such a name.
                return None
        return self._objects[ref]


def closed_window(windows: Sequence[Object], state: Application, now: datetime, *, manual: bool) -> str | None:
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
            zone = window.get("timeZone") or split_zone(window["schedule"])[0] or "UTC"
            when = f"'{window['schedule']}' for {window['duration']}, {zone}"
            project = f"global project '{window[_ORIGIN]}'" if _ORIGIN in window else f"project '{state.project}'"
            return f"a sync window of the {project} is closed ({window['kind']} at {when})"
    return None


def _is_active(window: Object, now: datetime) -> bool:
    zone = ZoneInfo(window["timeZone"]) if window.get("timeZone") not in (None, "", "UTC") else timezone.utc
    return parse_window_schedule(window["schedule"]).fired_within(parse_duration(window["duration"]), now, zone)


def _applies(window: Object, state: Application) -> bool:
    subjects = {
        "applications": [state.ref.name],
        "clusters": [text for text in (state.cluster_name, state.server) if text],
        "namespaces": [state.dest_namespace],
    }
    matches = [
        any(glob_matches(pattern, text) for pattern in window[key] for text in texts)
        for key, texts in subjects.items()
        if window.get(key)
    ]
    return any(matches) and (all(matches) or not window.get("andOperator"))
