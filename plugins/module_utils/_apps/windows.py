"""Sync windows. An operation written while one is closed would hang, and then run whenever it opens."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import partial

from .._base.cron import split_zone
from .._base.errors import Failure, Forbidden, InvalidInput, NotFound, listing, summary
from .._base.fields import Object, dig
from .._base.threads import attempt_all, run_all, until_outage
from .._kube.batch import ChangeSet
from .._kube.goals import Edit, differs
from .._kube.kinds import CONFIG_MAP
from .._kube.objects import Ref
from .._kube.reconcile import reconcile
from .._kube.session import Change, Session
from .._model.application import Application
from .._model.freezes import FREEZE, HOLD, SYNC_HOLD, deny_windows, drop_ended, marker_of, users_windows
from .._model.kinds import PROJECT, REFRESH, SETTINGS_MAP
from .._model.project import global_entries, inherited_from
from .._model.windows import UNREADABLE, applies_to, is_active

REMEMBERED_SECONDS = 30
# Marks a window with the global project that it comes from.
_ORIGIN = "inheritedFrom"
# Marks one of our own windows with its description.
_OURS = "ours"
# Seconds for the controller's watch to bring it a changed project. Nothing tells when it has.
_CACHE_LAG = 0.5
_REFRESH = {"metadata": {"annotations": {REFRESH: "normal"}}}

THAW_ADVICE = "Run again when it has ended, or end it with gitops.argocd.freeze and 'state: absent'."


@dataclass
class OwnWindows:
    """What this task has done about freezes and holds."""

    # The Applications that pass freezes.
    passing: set[Ref] = field(default_factory=set)
    writes: int = 0
    since: float = field(default_factory=time.monotonic)
    # In check mode, projects as the task would have left them.
    predicted: dict[Ref, Object | None] = field(default_factory=dict)


def own_windows(session: Session) -> OwnWindows:
    own = session.once(OwnWindows, OwnWindows)
    # A rehearsal passes what the run passes, but the run must not see what the rehearsal predicts.
    return session.once((OwnWindows, True), lambda: OwnWindows(own.passing)) if session.check_mode else own


def check_windows(
    session: Session, applications: Iterable[Object], namespace: str | None = None, *, manual: bool = True
) -> None:
    """Raises if a window forbids syncing any of these Applications now. They need not exist yet.

    `namespace` is the instance's, for Applications outside it. `manual` is false where auto-sync is to deploy them.
    """
    # A write of the spec ends that hold.
    windows = Windows(session, ignored=(HOLD, SYNC_HOLD))
    held: dict[str, list[str]] = {}
    for application in applications:
        state = Application.outline(application)
        state.controller_namespace = namespace or state.controller_namespace
        if reason := windows.closed(state, manual):
            held.setdefault(reason, []).append(state.ref.name)
    if held:
        errors = [f"Cannot deploy {listing(names)}: {reason}." for reason, names in held.items()]
        raise Failure(f"{summary(errors)} {window_advice(next(iter(held)), manual=manual)}", errors=errors)


def window_advice(reason: str, *, manual: bool = True) -> str:
    """The next step, for what `Windows.closed` said."""
    if reason.startswith(f"the {FREEZE} "):
        return THAW_ADVICE
    if reason.startswith(f"the {HOLD} "):
        return "Release another version, which ends the hold."
    return "Run again when the window allows syncs" + (", or set 'manualSync: true' on it." if manual else ".")


class Windows:
    """Reads each project now and then. What it cannot read it leaves to the controller, which enforces windows too."""

    def __init__(self, session: Session, ignored: tuple[str, str] | None = None) -> None:
        """`ignored` is the kind and name of one of our own windows."""
        self._session, self._ignored = session, ignored
        self._objects: dict[Ref, Object | None] = {}
        self._windows: dict[Ref, list[Object]] = {}
        self._expiry = 0.0
        self._writes = 0

    def closed(self, state: Application, manual: bool) -> str | None:
        own = own_windows(self._session)
        if time.monotonic() > self._expiry or self._writes != own.writes:
            self._writes = own.writes
            self._objects, self._windows, self._expiry = {}, {}, time.monotonic() + REMEMBERED_SECONDS
        ref = PROJECT.ref(state.project, state.controller_namespace or state.ref.namespace)
        if ref not in self._windows:
            found = self._windows_of(ref)
            self._windows[ref] = [one for one in found if not self._ignored or marker_of(one) != self._ignored]
        windows = self._windows[ref]
        if manual and state.ref in own.passing:
            windows = [one for one in windows if _ORIGIN in one or (marker_of(one) or ("",))[0] != FREEZE]
        # Apart, since to Argo CD a hold's manualSync also opens the hours that the user's allow windows close.
        ours, theirs = ([one for one in windows if (_OURS in one) == is_ours] for is_ours in (True, False))
        now = datetime.now(timezone.utc)
        return closed_window(ours, state, now, manual=manual) or closed_window(theirs, state, now, manual=manual)

    def _windows_of(self, ref: Ref) -> list[Object]:
        project = self._read(ref)
        if project is None:
            return []
        windows = _described(project)
        settings = dig(self._read(CONFIG_MAP.ref(SETTINGS_MAP, ref.namespace)), "data", default={})
        for name in inherited_from(global_entries(settings), project):
            inherited = _described(self._read(PROJECT.ref(name, ref.namespace)))
            windows += [{**window, _ORIGIN: name} for window in inherited]
        return windows

    def _read(self, ref: Ref) -> Object | None:
        if ref in (predicted := own_windows(self._session).predicted):
            return predicted[ref]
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


def _described(project: Object | None) -> list[Object]:
    """A freeze is closed to us also while another task passes it."""
    ours = [*deny_windows(project, FREEZE), *deny_windows(project, HOLD)]
    return [{**one.window, _OURS: str(one), "manualSync": one.kind == HOLD} for one in ours] + users_windows(project)


def closed_window(windows: Sequence[Object], state: Application, now: datetime, *, manual: bool) -> str | None:
    """Why the windows forbid a sync now, if they do. Pure."""
    matching = [window for window in windows if applies_to(window, state)]
    try:
        active = [window for window in matching if is_active(window, now)]
    except UNREADABLE:
        return None
    blocking = [window for window in active if window.get("kind") == "deny"]
    if not blocking and not any(window.get("kind") == "allow" for window in active):
        blocking = [window for window in matching if window.get("kind") == "allow"]
    for window in blocking:
        if not (manual and window.get("manualSync")):
            if _OURS in window:
                return f"{window[_OURS]} covers it"
            zone = window.get("timeZone") or split_zone(window["schedule"])[0] or "UTC"
            when = f"'{window['schedule']}' for {window['duration']}, {zone}"
            project = f"global project '{window[_ORIGIN]}'" if _ORIGIN in window else f"project '{state.project}'"
            return f"a sync window of the {project} is closed ({window['kind']} at {when})"
    return None


def write_windows(
    session: Session, goals: Sequence[Edit], known: Mapping[Ref, Object] | None, *, settle: bool = True
) -> ChangeSet:
    """Edits freezes and holds, each project by itself, and tidies the ended ones. The caller has asked the owners."""
    unguarded, outcome = replace(session, guard=None), ChangeSet()

    def write(goal: Edit) -> Change:
        return reconcile(unguarded, replace(goal, edit=partial(_tidied, goal)), known)

    for goal, result in zip(goals, attempt_all(until_outage(write, []), goals), strict=True):
        if isinstance(result, Failure):
            outcome.errors[goal.ref] = result
        else:
            outcome.changes[goal.ref] = result
    if written := {ref: change.after for ref, change in outcome.changes.items() if change.changed}:
        own = own_windows(session)
        own.writes += 1
        if session.check_mode:
            own.predicted.update(written)
        elif settle:
            time.sleep(_CACHE_LAG)
    return outcome


def _tidied(goal: Edit, current: Object | None) -> Object | None:
    wanted = goal.wanted(current)
    if wanted and differs(current, wanted, goal.rules):
        drop_ended(wanted, datetime.now(timezone.utc))
    return wanted


def catch_up(session: Session, states: Sequence[Application]) -> None:
    """Argo CD does not notice by itself that a window has gone, until its next comparison."""

    def refresh(state: Application) -> None:
        request = {"body": _REFRESH, "content_type": "application/merge-patch+json", "is_change": False}
        with suppress(NotFound):
            session.client.call("PATCH", state.ref.path, f"refresh {state.ref}", **request)

    try:
        run_all(until_outage(refresh, []), [] if session.check_mode else states)
    except Forbidden as error:
        session.warn(f"Auto-sync catches up only at Argo CD's next comparison, within minutes. {error}")
