"""Holds: auto-sync leaves an Application at what a rollback deployed, while people and our tasks can still sync it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from .._base.errors import Conflict, Failure
from .._base.fields import Object, dig, grouped
from .._base.times import timestamp
from .._kube.batch import read_all
from .._kube.goals import Edit
from .._kube.objects import Ref
from .._kube.reconcile import rehearse, write
from .._kube.session import Session
from .._model.application import Application
from .._model.freezes import HOLD, deny_window, find_window, store
from .._model.kinds import PROJECT
from .freezes import read_project
from .windows import catch_up, write_windows


def place_holds(session: Session, namespace: str, name: str, applications: Iterable[Object], reason: str) -> None:
    """Adds them to the hold `name`. Raises before any write if an owner would undo that, or if a right is lacking."""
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
