"""Freezes and holds, as an AppProject stores them: a deny window each, and one annotation with their details.

The window is the truth. Details without one count for nothing, and a window without details still stops syncs.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

from .._base.errors import Failure
from .._base.fields import Object, clone, dig, maps_at, same, text_at, texts_at
from .._base.files import compact_json
from .._base.times import parse_time
from .._kube.objects import PREFIX, annotations_of
from .application import Application
from .kinds import PROJECT
from .normalisation import without_zero_values
from .windows import UNREADABLE, applies_to, is_active

DETAILS = f"{PREFIX}windows"
FREEZE, HOLD = "freeze", "hold"
# While a rollback passes a freeze, a window of this kind keeps the freeze's other Applications closed.
PASS = "pass"
# Details without a window: a thaw that has yet to refresh its Applications.
THAW = "thaw"
# The name of the hold that application_sync places. The others have the names of their rollouts.
SYNC_HOLD = "application_sync"

_FORMAT = 1
# All of an object's annotations share 256 KiB.
_MAX_DETAILS = 160 * 1024
_ALWAYS = {"schedule": "* * * * *", "duration": "1h"}
# A dated window starts this much earlier, for a controller whose clock is behind ours.
_HEAD_START = timedelta(minutes=10)


@dataclass(frozen=True)
class DenyWindow:
    """One freeze or hold, in one project."""

    kind: str
    name: str
    project: str
    window: Object = field(repr=False)
    details: Object = field(repr=False)

    @property
    def reason(self) -> str:
        return text_at(self.details, "reason")

    @property
    def start(self) -> str | None:
        return text_at(self.details, "start") or None

    @property
    def end(self) -> str | None:
        return text_at(self.details, "end") or None

    @property
    def applications(self) -> list[str]:
        """The names that a hold lists."""
        return [name for name in texts_at(self.window, "applications") if not name.startswith(PREFIX)]

    def is_active(self, now: datetime | None = None) -> bool:
        try:
            return is_active(self.window, now or datetime.now(timezone.utc))
        except UNREADABLE:
            # Argo CD syncs nothing under a window that it cannot read.
            return True

    def has_ended(self, now: datetime) -> bool:
        end = parse_time(self.end)
        return end is not None and end <= now

    def covers(self, state: Application) -> bool:
        return applies_to(self.window, state)

    def summary(self) -> Object:
        """For a module's result."""
        return {"name": self.name, "reason": self.reason, "start": self.start, "end": self.end}

    def __str__(self) -> str:
        until = f"until {self.end}" if self.end else "with no end" if self.kind == FREEZE else "until a new release"
        return f"the {self.kind} '{self.name}' ({self.reason or 'no reason is recorded'}; {until})"


def marker_of(window: Object) -> tuple[str, str] | None:
    """The kind and name of one of our windows. No Application's name has a slash, so the entry matches none."""
    for entry in texts_at(window, "applications"):
        if entry.startswith(PREFIX):
            kind, _slash, name = entry.removeprefix(PREFIX).partition("/")
            return kind, name
    return None


def deny_window(
    kind: str, name: str, applications: Iterable[str] = (), period: tuple[datetime, datetime] | None = None
) -> Object:
    timing = _ALWAYS
    if period:
        start = (period[0] - _HEAD_START).astimezone(timezone.utc).replace(second=0, microsecond=0)
        seconds = int((period[1] - start).total_seconds())
        timing = {"schedule": f"{start.minute} {start.hour} {start.day} {start.month} *", "duration": f"{seconds}s"}
    return {"kind": "deny", **timing, "applications": [f"{PREFIX}{kind}/{name}", *applications]}


def details_of(project: Object | None) -> Object:
    """By kind, then by name. A damaged annotation counts as none."""
    with suppress(ValueError, RecursionError):
        if isinstance(details := json.loads(annotations_of(project).get(DETAILS) or "{}"), dict):
            return details
    return {}


def named_details(project: Object | None, kind: str) -> dict[str, Object]:
    named = details_of(project).get(kind)
    return {name: one for name, one in named.items() if isinstance(one, dict)} if isinstance(named, dict) else {}


def deny_windows(project: Object | None, *kinds: str) -> list[DenyWindow]:
    """Ours of these kinds, active or not."""
    marked = [(marker_of(window), window) for window in maps_at(project, "spec", "syncWindows")]
    details = {kind: named_details(project, kind) for kind in {marker[0] for marker, _window in marked if marker}}
    return [
        DenyWindow(*marker, text_at(project, "metadata", "name"), window, details[marker[0]].get(marker[1], {}))
        for marker, window in marked
        if marker and marker[0] in kinds
    ]


def find_window(project: Object | None, kind: str, name: str) -> DenyWindow | None:
    return next((one for one in deny_windows(project, kind) if one.name == name), None)


def list_freezes(projects: Iterable[Object | None], now: datetime | None = None) -> list[DenyWindow]:
    """The active ones, once for each project that has them."""
    return [one for project in projects for one in deny_windows(project, FREEZE) if one.is_active(now)]


def list_holds(projects: Iterable[Object | None]) -> list[DenyWindow]:
    """Once for each project that has them."""
    return [one for project in projects for one in deny_windows(project, HOLD)]


def covering(project: Object | None, state: Application, now: datetime | None = None) -> list[DenyWindow]:
    """The active freezes and the holds of an Application, given its project.

    For many Applications, list a project's once and ask each whether it `covers`.
    """
    return [one for one in (*list_freezes([project], now), *list_holds([project])) if one.covers(state)]


def store(project: Object, kind: str, name: str, window: Object | None, details: Object | None) -> None:
    """Sets or removes one window and its details, in place. All other windows keep their places."""
    windows = maps_at(project, "spec", "syncWindows")
    places = [index for index, one in enumerate(windows) if marker_of(one) == (kind, name)]
    if window or places:
        others = [one for index, one in enumerate(windows) if index not in places]
        place = places[0] if places else len(others)
        _set_windows(project, [*others[:place], *([window] if window else []), *others[place:]])
    stored = details_of(project)
    if stored.get("format", _FORMAT) != _FORMAT:
        raise Failure(
            f"A newer release of gitops.argocd wrote the freezes and holds of {PROJECT.ref_of(project)}. "
            "Upgrade the collection."
        )
    named = {key: one for key, one in {**named_details(project, kind), name: details}.items() if one is not None}
    kinds = {key: value for key, value in {**stored, kind: named}.items() if value and key != "format"}
    text = compact_json({"format": _FORMAT, **kinds}) if kinds else None
    if text and len(text.encode()) > _MAX_DETAILS:
        raise Failure(
            f"{PROJECT.ref_of(project)} has no room for the {kind} '{name}': its annotation {DETAILS} would pass "
            f"{_MAX_DETAILS // 1024} KiB. Choose fewer Applications or clusters, or end other freezes and holds."
        )
    _set_details(project, text)


def drop_freeze(project: Object, name: str) -> None:
    store(project, FREEZE, name, None, None)
    store(project, PASS, name, None, None)


def drop_ended(project: Object, now: datetime) -> None:
    """A schedule has no year, so an ended freeze would come back in the next one."""
    for freeze in deny_windows(project, FREEZE):
        if freeze.has_ended(now):
            drop_freeze(project, freeze.name)


def set_passes(project: Object, freeze: DenyWindow, passes: Mapping[str, Object], others: Iterable[str] = ()) -> None:
    """With any `passes`, manual syncs go through the freeze, except those of `others`."""
    strict = {key: value for key, value in freeze.window.items() if key != "manualSync"}
    store(project, FREEZE, freeze.name, {**strict, "manualSync": True} if passes else strict, freeze.details or None)
    closed = deny_window(PASS, freeze.name, others) | {key: strict[key] for key in _ALWAYS if key in strict}
    store(project, PASS, freeze.name, closed if passes else None, dict(passes) or None)


def users_windows(project: Object | None) -> list[Object]:
    return [window for window in maps_at(project, "spec", "syncWindows") if not marker_of(window)]


def without_freezes(project: Object) -> Object:
    """A copy without our windows and their details."""
    plain: Object = clone(project)
    keep_freezes(None, plain)
    return plain


def keep_freezes(current: Object | None, wanted: Object) -> None:
    """Freezes and holds are placed at run time into a list that a write replaces whole. Only their own tasks end them.

    Those that a manifest states, as a copy from a frozen cluster does, are left out.
    """
    _set_details(wanted, annotations_of(current).get(DETAILS))
    stored, stated = (maps_at(one, "spec", "syncWindows") for one in (current, wanted))
    if not any(map(marker_of, (*stored, *stated))):
        return
    if same(*(without_zero_values(users_windows(one)) for one in (current, wanted))):
        _set_windows(wanted, clone(stored))
    else:
        _set_windows(wanted, [*users_windows(wanted), *clone([one for one in stored if marker_of(one)])])


def copy_windows(source: Iterable[DenyWindow], project: Object) -> None:
    """Without a rollback's pass, which was for the Applications of another project or another time."""
    for one in source:
        store(project, one.kind, one.name, clone(one.window), one.details)
        if one.kind == FREEZE:
            set_passes(project, one, {})


def spanning_freezes(projects: Iterable[Object]) -> list[DenyWindow]:
    """The active ones of the fleet or of clusters, which a new project must have too."""
    found = (one for one in list_freezes(projects) if "scope" in one.details)
    return list({one.name: one for one in found if not dig(one.details, "scope", "projects")}.values())


def _set_windows(project: Object, windows: list[Object]) -> None:
    if windows:
        project["spec"] = {**dig(project, "spec", default={}), "syncWindows": windows}
    else:
        dig(project, "spec", default={}).pop("syncWindows", None)


def _set_details(project: Object, text: str | None) -> None:
    if text:
        project["metadata"]["annotations"] = {**annotations_of(project), DETAILS: text}
    else:
        dig(project, "metadata", "annotations", default={}).pop(DETAILS, None)
