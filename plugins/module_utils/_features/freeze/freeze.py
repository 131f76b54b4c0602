"""The module `freeze`: stops syncs in a cluster, a project or the whole fleet, and thaws them again."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property, partial
from typing import Any, ClassVar

from ..._apps.project_users import applications_near
from ..._apps.windows import catch_up, write_windows
from ..._base.errors import Failure, Forbidden, InvalidInput, counted, listing, suggestion, summary
from ..._base.fields import Object, clone, dig, grouped, stated, texts_at
from ..._base.tables import table
from ..._base.times import parse_time, timestamp
from ..._instance.discovery import instance_namespace
from ..._instance.registry import list_clusters
from ..._kube.goals import Edit, differs
from ..._kube.kinds import CONFIG_MAP
from ..._kube.names import check_name, parse_selector
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._model.application import Application
from ..._model.cluster import Cluster
from ..._model.freezes import (
    FREEZE,
    PASS,
    THAW,
    DenyWindow,
    deny_window,
    drop_ended,
    drop_freeze,
    find_window,
    list_freezes,
    named_details,
    store,
)
from ..._model.kinds import PROJECT, SETTINGS_MAP
from ..._model.project import global_entries, inherited_from, uses
from ..._model.windows import applies_to, as_pattern
from ..._task.options import Guarded, Namespaced, Stateful, option

_MAX_REASON = 1000
# A schedule has no year, so a window must be well shorter than one.
_MAX_DURATION = 180 * 24 * 3600


@dataclass(frozen=True, kw_only=True, repr=False)
class FreezeOptions(Guarded, Stateful, Namespaced):
    name: str = option(
        "The freeze's name. Freezes of different names overlap, and each ends by itself. Required, here or in each "
        "item of O(each).",
        required=True,
    )
    reason: str | None = option("Why. Each task that the freeze stops quotes it. Required, except to thaw.")
    clusters: list[str] | None = option("Freeze only these registered clusters, by name or URL.")
    selector: str | None = option(
        "Freeze only the clusters whose labels match, such as C(env=pro). Another run adds those that match by then."
    )
    projects: list[str] | None = option("Freeze only the Applications of these projects.")
    duration: int | None = option(
        "Seconds after which Argo CD itself ends the freeze, up to 180 days. If omitted, it lasts until it is thawed.",
        "Another run with the same value keeps the end. Another value counts from that run.",
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("clusters", "selector", "projects")]}

    @property
    def scope(self) -> Object:
        """Empty for the whole fleet."""
        lists = {key: sorted(set(names)) for key in ("clusters", "projects") if (names := getattr(self, key))}
        return stated(**lists, selector=self.selector)


def check_freeze(options: FreezeOptions) -> None:
    check_name(options.name)
    # From an empty variable, these would freeze everything.
    for key in ("clusters", "projects"):
        if (names := getattr(options, key)) is not None and not (names and all(names)):
            raise InvalidInput(f"'{key}' is empty, or holds an empty name. To freeze the whole fleet, remove it.")
    for name in options.projects or ():
        check_name(name, "projects:")
    if options.selector is not None:
        parse_selector(options.selector)
    if options.duration is not None and not 0 < options.duration <= _MAX_DURATION:
        raise InvalidInput(f"'duration' must be 1 to {_MAX_DURATION} seconds. For a freeze with no end, remove it.")
    if options.state == "present" and not (options.reason or "").strip():
        raise InvalidInput("A freeze needs a 'reason', which tells others why their change is refused. Add one.")
    if len(options.reason or "") > _MAX_REASON:
        raise InvalidInput(f"'reason' is longer than {_MAX_REASON} characters. Shorten it.")


def ensure_freeze(session: Session, options: FreezeOptions) -> Object:
    freezer = _Freezer(session, options, instance_namespace(session, options))
    freezer.check_scope()
    errors = freezer.freeze() if options.state == "present" else freezer.thaw()
    result = {**_standing(freezer.projects.values()), "refreshed": freezer.refreshed}
    if errors:
        left = (
            "is incomplete. These projects are not frozen" if options.state == "present" else "stays in these projects"
        )
        raise Failure(
            f"The freeze '{options.name}' {left}: {listing(ref.name for ref in errors)}. Any others are done.\n"
            + summary(errors.values()),
            **result,
            errors=[str(error) for error in errors.values()],
            failed_names=[ref.name for ref in errors],
        )
    return result


class _Freezer:
    """Each method that writes does what it can, and returns the failures by project."""

    def __init__(self, session: Session, options: FreezeOptions, namespace: str) -> None:
        self._session, self._options, self._namespace = session, options, namespace
        self._now = datetime.now(timezone.utc).replace(microsecond=0)
        # As the task leaves them.
        self.projects = {PROJECT.ref_of(obj): obj for obj in session.client.list(PROJECT, namespace)}
        self.refreshed = 0
        found = list_freezes(self.projects.values(), self._now)
        self._earlier = [one for one in found if one.name == options.name and not one.has_ended(self._now)]

    def check_scope(self) -> None:
        """Two people may choose one name in an incident, and neither means to thaw the other's clusters."""
        options = self._options
        for one in self._earlier if options.state == "present" or options.scope else ():
            if (scope := one.details.get("scope", options.scope)) != options.scope:
                advice = "Choose another name, or thaw that one first."
                if options.state == "absent":
                    advice = "A thaw ends all of it: remove 'clusters', 'selector' and 'projects'."
                raise Failure(f"There is {one} of {_scope_text(scope)}, not of {_scope_text(options.scope)}. {advice}")

    def freeze(self) -> dict[Ref, Failure]:
        details = self._details()
        window = self._window(details)
        goals, errors = [], {}
        for ref in (chosen := self._chosen()):
            goal = Edit(ref, partial(self._frozen, window, details))
            try:
                current = self.projects[ref]
                if differs(current, wanted := goal.wanted(current), goal.rules):
                    self._session.permits(ref, current, wanted)
                goals.append(goal)
            except Failure as failure:
                errors[ref] = failure
        failed = self._write(self._session, [*goals, *self._tidying(chosen)])
        for ref in [ref for ref in errors if not self._is_needed(ref, window)]:
            self._session.warn(f"{ref} is left out, since none of its Applications is concerned. {errors.pop(ref)}")
        return errors | {ref: failure for ref, failure in failed.items() if ref in chosen}

    def thaw(self) -> dict[Ref, Failure]:
        name = self._options.name
        windows = {ref: one for ref, obj in self.projects.items() if (one := find_window(obj, FREEZE, name))}
        # A killed thaw has removed these windows, and still owes the refresh.
        owing = [ref for ref, obj in self.projects.items() if name in named_details(obj, THAW) and ref not in windows]
        goals = [Edit(ref, partial(_thawed, name, {"start": timestamp(self._now)})) for ref in windows]
        errors = self._write(self._session, [*goals, *self._tidying(windows)])
        errors = {ref: failure for ref, failure in errors.items() if ref in windows}
        thawed = [ref for ref in (*windows, *owing) if ref not in errors]
        due = [one for ref in thawed for one in self._paused(ref, windows.get(ref))]
        catch_up(self._session, due)
        self.refreshed = len(due)
        for session, refs in ((self._session, owing), (self._session.branch(), set(thawed) - set(owing))):
            errors |= self._write(session, [Edit(ref, partial(_thawed, name, None)) for ref in refs], settle=False)
        return errors

    def _write(self, session: Session, goals: list[Edit], *, settle: bool = True) -> dict[Ref, Failure]:
        written = write_windows(session, goals, self.projects, settle=settle)
        self.projects.update({ref: change.after for ref, change in written.changes.items() if change.after})
        return written.errors

    def _tidying(self, written: Collection[Ref]) -> list[Edit]:
        def tidied(project: Object | None) -> Object | None:
            if project:
                drop_ended(project, self._now)
            return project

        return [Edit(ref, tidied) for ref in self.projects if ref not in written]

    def _details(self) -> Object:
        """A run that finds the freeze in any project, as after a kill, keeps its start and its end."""
        options, now = self._options, timestamp(self._now)
        start = min((one.start for one in self._earlier if one.start and parse_time(one.start)), default=now)
        end = None
        if options.duration:
            same = (one for one in self._earlier if one.details.get("duration") == options.duration)
            ends = (one.end for one in same if one.end and parse_time(one.end))
            end = min(ends, default=timestamp(self._now + timedelta(seconds=options.duration)))
        reason = " ".join((options.reason or "").split())
        return stated(reason=reason, start=start, end=end, duration=options.duration, scope=options.scope)

    def _window(self, details: Object) -> Object:
        options, end = self._options, parse_time(details.get("end"))
        period = (end - timedelta(seconds=options.duration or 0), end) if end else None
        if not (options.clusters or options.selector):
            return deny_window(FREEZE, options.name, ["*"], period)
        # A window matches only the form that a destination states.
        forms = {form for one in self._clusters() for form in (one.name, one.server, f"{one.server}/") if form}
        earlier = {entry for one in self._earlier for entry in texts_at(one.window, "clusters")}
        return {
            **deny_window(FREEZE, options.name, (), period),
            "clusters": sorted({*map(as_pattern, forms), *earlier}),
        }

    def _clusters(self) -> list[Cluster]:
        options, registered = self._options, list_clusters(self._session, self._namespace)
        if options.selector:
            selector = parse_selector(options.selector)
            chosen = [one for one in registered if selector.matches(one.labels)]
            if not (chosen or self._earlier):
                self._lacks(f"No registered cluster matches '{options.selector}'", "Check the selector.")
        else:
            asked = {name.rstrip("/") for name in options.clusters or ()}
            chosen = [one for one in registered if not asked.isdisjoint((one.name, one.server))]
            known = {text for one in chosen for text in (one.name, one.server)}
            for name in () if self._earlier else sorted(asked - known):
                self._lacks(f"No cluster '{name}' is registered", suggestion(name, (one.title for one in registered)))
        # One cluster may be registered under two names.
        servers = {one.server for one in chosen}
        return [one for one in registered if one.server in servers]

    def _lacks(self, problem: str, advice: str) -> None:
        self._session.lacks(problem, f"Nothing was frozen. {advice}", "to add it")

    def _chosen(self) -> list[Ref]:
        names = {ref.name for ref in self.projects}
        shared = self._global_projects()
        if not self._options.projects:
            if not names:
                self._lacks(f"The namespace '{self._namespace}' has no AppProject", "Check 'namespace'.")
            # Its copy of the window would reach the others up to two minutes late, also at a thaw.
            return [ref for ref in self.projects if ref.name not in shared or self._is_needed(ref, None)]
        for name in () if self._earlier else sorted(set(self._options.projects) - names):
            self._lacks(f"{PROJECT.ref(name, self._namespace)} does not exist", suggestion(name, names))
        for name in sorted(shared.intersection(self._options.projects)):
            self._session.warn(
                f"'{name}' is a global project. The freeze and its thaw reach the projects that inherit from it up to "
                "two minutes late, and there it stops only syncs, also a rollback's. Name those projects instead."
            )
        return [ref for ref in self.projects if ref.name in self._options.projects]

    def _global_projects(self) -> set[str]:
        with suppress(Forbidden):
            settings = self._session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, self._namespace))
            entries = global_entries(dig(settings, "data", default={}))
            return {name for project in self.projects.values() for name in inherited_from(entries, project)}
        return set()

    def _frozen(self, window: Object, details: Object, project: Object | None) -> Object | None:
        """It also closes what a killed rollback left open."""
        if project:
            store(project, PASS, self._options.name, None, None)
            store(project, THAW, self._options.name, None, None)
            store(project, FREEZE, self._options.name, clone(window), details)
        return project

    @cached_property
    def _applications(self) -> Mapping[str, list[Application]] | None:
        """By their project. None for a user who may not list them."""
        try:
            return grouped(applications_near(self._session, list(self.projects.values())).values(), _project_of)
        except Forbidden:
            return None

    def _users(self, ref: Ref) -> list[Application]:
        return [one for one in (self._applications or {}).get(ref.name, ()) if uses(one, self.projects[ref])]

    def _is_needed(self, ref: Ref, window: Object | None) -> bool:
        if self._applications is None or self._options.projects:
            return True
        return any(window is None or applies_to(window, one) for one in self._users(ref))

    def _paused(self, ref: Ref, freeze: DenyWindow | None) -> list[Application]:
        """Those that would go on now: with auto-sync or an operation, and under no other freeze."""
        if self._applications is None:
            self._session.warn("This user may not list Applications, so auto-sync catches up only within minutes.")
        others = list_freezes([self.projects[ref]])
        return [
            one
            for one in self._users(ref)
            if (one.auto_sync or one.busy) and (freeze is None or freeze.covers(one))
            if not any(other.covers(one) for other in others)
        ]


def _project_of(application: Application) -> str:
    return application.project


def _thawed(name: str, note: Object | None, project: Object | None) -> Object | None:
    """With a note, which stays until the Applications are refreshed. Without one, it only removes that note."""
    if project:
        if note:
            drop_freeze(project, name)
        store(project, THAW, name, None, note)
    return project


def _scope_text(scope: Object) -> str:
    for key in ("clusters", "projects"):
        if names := texts_at(scope, key):
            return f"the {key if len(names) > 1 else key[:-1]} {listing(names, 5)}"
    return f"the clusters with {selector}" if (selector := dig(scope, "selector")) else "the whole fleet"


def _standing(projects: Collection[Object]) -> Object:
    """Every active freeze, also those of other names."""
    freezes = [
        {**own[0].summary(), "scope": own[0].details.get("scope", {}), "projects": sorted(one.project for one in own)}
        for _name, own in sorted(grouped(list_freezes(projects), lambda one: one.name).items())
    ]
    rows = [
        [
            one["name"],
            _scope_text(one["scope"]),
            counted(len(one["projects"]), "project"),
            one["end"] or "a thaw",
            one["reason"],
        ]
        for one in freezes
    ]
    lines = table([["FREEZE", "OF", "SET IN", "UNTIL", "REASON"], *rows]) if rows else ["Nothing is frozen."]
    return {"freezes": freezes, "table": lines}
