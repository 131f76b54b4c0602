"""What a freeze means to our own tasks: they fail before they change an Application, unless they are to pass it."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import partial

from .._base.errors import Failure, Forbidden, InvalidInput, listing, summary
from .._base.fields import Object, dig, grouped, texts_at
from .._base.times import parse_time, timestamp
from .._kube.goals import Edit, Resource
from .._kube.objects import Ref
from .._kube.session import Session
from .._model.application import Application
from .._model.freezes import (
    FREEZE,
    PASS,
    DenyWindow,
    copy_windows,
    deny_windows,
    keep_freezes,
    list_freezes,
    named_details,
    set_passes,
    spanning_freezes,
)
from .._model.kinds import PROJECT
from .project_users import applications_near
from .windows import REMEMBERED_SECONDS, THAW_ADVICE, own_windows, write_windows

# The most Applications that stay closed to people's syncs, in one project, while a rollback passes.
_MAX_CLOSED = 2000
# After this, another task's pass counts as left behind by a killed run.
_LONGEST_PASS = timedelta(hours=1)


def check_not_frozen(session: Session, namespace: str, applications: Iterable[Object]) -> None:
    """Raises if a freeze covers any of these Applications. They need not exist yet. `namespace` is the instance's."""
    check_thawed(session, namespace, map(Application.outline, applications))


def check_thawed(session: Session, namespace: str, states: Iterable[Application]) -> None:
    passing = own_windows(session).passing
    frozen: dict[str, dict[str, None]] = {}
    for name, members in grouped((one for one in states if one.ref not in passing), lambda one: one.project).items():
        for freeze in list_freezes([read_project(session, PROJECT.ref(name, namespace))]):
            for state in filter(freeze.covers, members):
                frozen.setdefault(str(freeze), {})[state.ref.name] = None
    if frozen:
        errors = [f"Cannot change {listing(names)} during {freeze}." for freeze, names in frozen.items()]
        raise Failure(f"{summary(errors)} {THAW_ADVICE}", errors=errors)


def read_project(session: Session, ref: Ref) -> Object | None:
    """None for a user who may not. Argo CD still deploys nothing of what such a user changes."""
    with suppress(Forbidden, InvalidInput):
        return session.client.get(ref)
    return None


def recent_project(session: Session, owner: Ref, name: str, instance: Callable[[], str | None]) -> Object | None:
    """The project of an Application or a set, read once for many. `instance` is asked if it is not beside them."""

    def read(namespace: str | None) -> Object | None:
        ref, own = PROJECT.ref(name, namespace), own_windows(session)
        if ref in own.predicted:
            return own.predicted[ref]
        age = int((time.monotonic() - own.since) // REMEMBERED_SECONDS)
        return session.once((read_project, ref, age, own.writes), lambda: read_project(session, ref))

    if beside := read(owner.namespace):
        return beside
    home = instance()
    return read(home) if home else None


def keeping_freezes(session: Session, project: Resource) -> Resource:
    """The same goal, which keeps the project's freezes and holds. A new one gets those that cover every project."""

    def adjust(current: Object | None, wanted: Object) -> None:
        keep_freezes(current, wanted)
        if current is None:
            copy_windows(freezes_for_new_projects(session, wanted["metadata"]["namespace"]), wanted)

    return replace(project, adjust=(*project.adjust, adjust))


def freezes_for_new_projects(session: Session, namespace: str) -> list[DenyWindow]:
    return spanning_freezes(readable_projects(session, namespace))


def readable_projects(session: Session, namespace: str) -> list[Object]:
    """As they were when the task first asked. Empty for a user who may not list them."""

    def read() -> list[Object]:
        try:
            return session.client.list(PROJECT, namespace)
        except Forbidden:
            return []

    return session.once((readable_projects, namespace), read)


def passing_freezes(
    session: Session, namespace: str, applications: Iterable[Object], holder: str = ""
) -> AbstractContextManager[None]:
    """Inside, manual syncs and our own writes of exactly these Applications go through. Auto-sync stays stopped.

    Tasks with different `holder`s, such as a rollout's name, may pass side by side. A task ends the pass that a killed
    run with its own `holder` left in these Applications' projects.
    """
    states = [Application.outline(one) for one in applications]
    return passing_states(session, namespace, states, holder, {one.ref for one in states})


@contextmanager
def passing_states(
    session: Session, namespace: str, states: Iterable[Application], holder: str, due: Collection[Ref]
) -> Iterator[None]:
    """Only those that are `due` pass. The others say in which projects a killed run may have left its pass."""
    by_project = grouped(states, lambda one: PROJECT.ref(one.project, namespace))
    read = {} if session.check_mode else {ref: read_project(session, ref) for ref in by_project}
    frozen = {ref: project for ref, project in read.items() if project and list_freezes([project])}
    passing = own_windows(session).passing
    added = set(due) - passing
    near = applications_near(session, list(frozen.values())).values() if frozen else ()
    # An operation that the freeze has paused would go on, so those are the first to be named.
    neighbours = grouped(sorted(near, key=lambda one: (not one.busy, one.ref.name)), lambda one: one.project)

    def write(*, opens: bool) -> None:
        members = {ref: [one for one in by_project[ref] if opens and one.ref in due] for ref in frozen}
        goals = [Edit(ref, partial(_with_pass, session, holder, members[ref], neighbours[ref.name])) for ref in frozen]
        write_windows(session.branch(), goals, frozen if opens else None, settle=opens).raise_errors()

    try:
        try:
            write(opens=True)
        except Failure as failure:
            freezes = listing(dict.fromkeys(map(str, list_freezes(frozen.values()))))
            raise Failure(f"Cannot pass {freezes}. {failure}") from None
        passing |= added
        yield
    finally:
        passing -= added
        try:
            write(opens=False)
        except Failure as failure:
            session.warn(f"The freeze still lets people sync what this task passed. Run 'freeze' again. {failure}")


def _with_pass(
    session: Session, holder: str, members: list[Application], neighbours: list[Application], project: Object | None
) -> Object | None:
    if project is None:
        return None
    now = datetime.now(timezone.utc)
    for freeze in deny_windows(project, FREEZE):
        passes = {
            other: one
            for other, one in named_details(project, PASS).get(freeze.name, {}).items()
            if other != holder and (since := parse_time(dig(one, "start"))) and now - since < _LONGEST_PASS
        }
        if freeze.is_active(now) and (names := sorted({one.ref.name for one in members if freeze.covers(one)})):
            passes[holder] = {"start": timestamp(now), "applications": names}
        set_passes(project, freeze, passes, _closed(session, freeze, passes, neighbours) if passes else ())
    return project


def _closed(session: Session, freeze: DenyWindow, passes: Object, neighbours: list[Application]) -> list[str]:
    passed = {name for one in passes.values() for name in texts_at(one, "applications")}
    names = list(dict.fromkeys(one.ref.name for one in neighbours if one.ref.name not in passed and freeze.covers(one)))
    if len(names) > _MAX_CLOSED:
        session.warn(
            f"While this task passes the freeze '{freeze.name}', people can sync {len(names) - _MAX_CLOSED:,} other "
            f"Applications of the project '{freeze.project}' by hand. Auto-sync stays stopped."
        )
    return names[:_MAX_CLOSED]
