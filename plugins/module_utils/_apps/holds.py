"""Holds: auto-sync leaves an Application at what a rollback deployed, while people and our tasks can still sync it."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial

from .._base.errors import Conflict, Failure
from .._base.fields import Object, dig, grouped
from .._base.threads import run_all
from .._base.times import timestamp
from .._kube.batch import read_all
from .._kube.goals import Edit
from .._kube.objects import Ref
from .._kube.reconcile import edit, rehearse, write
from .._kube.session import Session
from .._kube.waiting import Deadline
from .._model.application import Application, Operation, operation_of
from .._model.freezes import HOLD, deny_window, find_window, store
from .._model.kinds import PROJECT
from .._model.status import is_blocked
from .freezes import read_project
from .windows import catch_up, write_windows

# How long the controller gets to pause an operation. One that waits for a retry or a hook says nothing.
_PAUSING_SECONDS = 5
_ENDED = "Ended by gitops.argocd while a sync window held it"


def place_holds(session: Session, namespace: str, name: str, applications: Iterable[Object], reason: str) -> None:
    """Adds them to the hold `name`. Raises before any write if an owner would undo that, or if a right is lacking.

    An automated sync that is running would stay paused, and block the rollback. So it is ended.
    """
    hold_states(session, namespace, name, map(Application.outline, applications), reason)


def hold_states(
    session: Session,
    namespace: str,
    name: str,
    states: Iterable[Application],
    reason: str,
    releases: Mapping[Ref, Object] | None = None,
) -> None:
    """`releases` are stored beside the Applications that they are given for."""
    by_project = _by_project(namespace, states)
    stored = read_all(session, by_project)
    goals = [Edit(ref, partial(_held, ref, name, reason, own, releases or {})) for ref, own in by_project.items()]
    for goal in goals:
        current = stored.get(goal.ref)
        if (wanted := goal.wanted(current)) != current and current:
            session.permits(goal.ref, current, wanted)
            if session.check_mode:
                rehearse(session, goal.ref, current, wanted)
            else:
                with suppress(Conflict):
                    write(session.client, goal.ref, current, wanted, dry_run=True)
    write_windows(session, goals, stored).raise_errors()
    automated = [one.ref for own in by_project.values() for one in own if one.auto_sync]
    end_paused_syncs(session, automated, only_automated=True)


def end_paused_syncs(session: Session, refs: Collection[Ref], *, only_automated: bool = False) -> list[Ref]:
    """Of Applications under a deny window, where Argo CD does not even terminate. Returns those that it ended."""

    def running(app: Object | None) -> Operation | None:
        operation = operation_of(app) if app and app.get("operation") is not None else None
        return operation if operation and (operation.initiator == "auto-sync" or not only_automated) else None

    def ended(app: Object | None) -> Object | None:
        if app and running(app):
            state = dig(app, "status", "operationState", default={})
            state = state if state.get("phase") in ("Running", "Terminating") else {"startedAt": timestamp()}
            ending = {"phase": "Failed", "message": _ENDED, "finishedAt": timestamp()}
            app.setdefault("status", {})["operationState"] = {"operation": app.pop("operation"), **state, **ending}
        return app

    def trim(app: Object) -> Object:
        return {"metadata": app["metadata"], "running": running(app)}

    def still_running(among: Iterable[Ref]) -> dict[Ref, Operation]:
        return {ref: one["running"] for ref, one in read_all(session, among, trim).items() if one["running"]}

    busy, deadline = still_running(refs), Deadline(0 if session.check_mode else _PAUSING_SECONDS)
    # A step that the controller is in the middle of may be the last one.
    while not deadline.passed and not all(one.phase == "Terminating" or is_blocked(one) for one in busy.values()):
        time.sleep(_PAUSING_SECONDS / 20)
        busy = still_running(busy)
    changes = run_all(lambda ref: edit(session, ref, ended), list(busy))
    return [change.ref for change in changes if change.changed]


def lift_holds(session: Session, namespace: str, name: str, applications: Iterable[Object]) -> None:
    """Takes them out of the hold `name`, and lets auto-sync catch up. It reads each of their projects once."""
    lift_states(session, namespace, name, map(Application.outline, applications))


def lift_states(session: Session, namespace: str, name: str, states: Iterable[Application]) -> None:
    by_project = _by_project(namespace, states)
    stored = {ref: project for ref in by_project if (project := read_project(session, ref))}
    holds = {ref: hold for ref, project in stored.items() if (hold := find_window(project, HOLD, name))}
    held = {ref: own for ref, hold in holds.items() if (own := list(filter(hold.covers, by_project[ref])))}
    goals = [Edit(ref, partial(_lifted, namespace, name, own)) for ref, own in held.items()]
    write_windows(session, goals, stored).raise_errors()
    catch_up(session, [one for own in held.values() for one in own if one.auto_sync])


def _by_project(namespace: str, states: Iterable[Application]) -> dict[Ref, list[Application]]:
    return grouped(states, lambda one: PROJECT.ref(one.project, namespace))


def _held(
    ref: Ref, name: str, reason: str, states: list[Application], releases: Mapping[Ref, Object], project: Object | None
) -> Object:
    if project is None:
        raise Failure(f"Cannot hold {states[0].ref}: {ref} does not exist. Create the project, and run again.")
    hold = find_window(project, HOLD, name)
    details = {"start": timestamp(), **(hold.details if hold else {}), "reason": reason}
    if noted := {one.ref.name_from(str(ref.namespace)): releases[one.ref] for one in states if one.ref in releases}:
        details["releases"] = {**dig(details, "releases", default={}), **noted}
    _store(project, name, {*(hold.applications if hold else ()), *(one.ref.name for one in states)}, details)
    return project


def _lifted(namespace: str, name: str, states: list[Application], project: Object | None) -> Object | None:
    if project and (hold := find_window(project, HOLD, name)):
        lifted = {one.ref.name_from(namespace) for one in states}
        releases = {key: one for key, one in dig(hold.details, "releases", default={}).items() if key not in lifted}
        # A window knows only names, which Applications in two namespaces may share.
        freed = {one.ref.name for one in states} - {key.rpartition("/")[2] for key in releases}
        details = {**hold.details, "releases": releases} if "releases" in hold.details else hold.details
        _store(project, name, set(hold.applications) - freed, details)
    return project


def _store(project: Object, name: str, applications: set[str], details: Object) -> None:
    window = {**deny_window(HOLD, name, sorted(applications)), "manualSync": True}
    store(project, HOLD, name, window if applications else None, details if applications else None)
