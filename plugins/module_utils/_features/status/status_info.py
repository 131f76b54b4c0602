"""The module `status_info`: what runs where."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone

from ..._base.errors import Failure, InvalidInput, suggestion
from ..._base.fields import Object, dig, texts_at
from ..._base.pages import require_jinja, write_page
from ..._base.times import parse_duration, timestamp
from ..._instance.discovery import instance_namespace, require_instance
from ..._kube.names import parse_selector
from ..._kube.session import Session
from ..._model.application import Application
from ..._model.freezes import DenyWindow, list_freezes, list_holds
from ..._model.project import global_entries, inherited_from
from ..._task.masking import Masker
from ..._task.options import Namespaced, option
from .drift import Due, as_released, drift_of
from .named import NamedOptions, check_named_options, compare_with_file
from .page import status_page
from .report import StatusReport, StatusRow
from .survey import FleetState, read_fleet

_STALE_AFTER = timedelta(hours=1)
_YEAR = 365 * 86400


@dataclass(frozen=True, kw_only=True, repr=False)
class StatusInfoOptions(Namespaced):
    selector: str | None = option("Only Applications that match this label selector, such as C(team=shop).")
    clusters: list[str] | None = option("Only Applications that deploy to these clusters, by name or server.")
    report: str | None = option(
        "A file that ends in C(.html), to write one page with every Application to.",
        "Writing it does not count as a change. Check mode does not write it.",
    )
    fail_on_drift: bool = option(
        "Fail, after writing the report, if an Application has drifted or its state is unknown, if something that "
        "O(named) holds is missing, or if O(selector) and O(clusters) leave nothing to check.",
        default=False,
    )
    stale_after: int | None = option(
        "The age in seconds at which a comparison, or a sync that still runs, makes drift unknown. V(0) is never.",
        "If omitted, an hour or three times C(timeout.reconciliation), whichever is longer. Never where that is 0.",
    )
    max_rows: int = option(
        "The most items in each list of the result. Problems come first. The counts and the page cover all.",
        default=1000,
    )
    named: NamedOptions | None = option(
        "What a C(fleet.yml) names. Without it, nothing is unnamed or missing.",
        "The role C(gitops.argocd.status) fills it in from the playbook's variables.",
    )
    notes: list[str] | None = option("Lines for the table and the report.")


def check_status(options: StatusInfoOptions) -> None:
    if options.selector is not None:
        parse_selector(options.selector)
    if options.clusters is not None and not (options.clusters and all(options.clusters)):
        raise InvalidInput("'clusters' is empty, or holds an empty name. Name a cluster, or remove the option.")
    if options.report is not None and not options.report.lower().endswith(".html"):
        raise InvalidInput("'report' must name a file that ends in .html.")
    if options.max_rows < 0:
        raise InvalidInput("'max_rows' cannot be negative.")
    if not 0 <= (options.stale_after or 0) <= _YEAR:
        raise InvalidInput(f"'stale_after' must be from 0 to {_YEAR} seconds.")
    if options.named:
        check_named_options(options.named)


def report_status(session: Session, options: StatusInfoOptions) -> Object:
    if options.report is not None:
        require_jinja()
    namespace, named, now = instance_namespace(session, options), options.named, datetime.now(timezone.utc)
    require_instance(session, namespace)
    selector = parse_selector(options.selector) if options.selector else None
    taking = [
        (one.app_namespace or namespace, parse_selector(one.existing))
        for one in (named.rollouts or () if named else ())
        if one.existing
    ]
    fleet = read_fleet(session, namespace, selector, taking, with_sets=named is not None)
    unnamed, missing = compare_with_file(fleet, named) if named else ({}, {})
    rows = list(_rows(fleet, options, set(unnamed["applications"]) if "applications" in unnamed else None, now))
    is_part = bool(options.selector or options.clusters)
    if is_part:
        # What does not exist has no labels and no cluster.
        unnamed, missing = {"applications": sorted(row.title for row in rows if row.named is False)}, {}
    notes = [*(options.notes or ()), *fleet.notes]
    report = StatusReport(namespace, timestamp(now), rows, fleet.rollouts, unnamed, missing, notes, is_part)
    result = report.result(options.max_rows)
    if options.report is not None:
        result["report"] = path = session.runtime.path(options.report)
        if session.check_mode:
            session.warn(f"In check mode, {path} is not written.")
        else:
            write_page(path, status_page(report, Masker(session.runtime.secrets).text))
    if options.fail_on_drift and report.problem:
        raise Failure(report.problem, **result)
    return result


def _rows(
    fleet: FleetState, options: StatusInfoOptions, unnamed: set[str] | None, now: datetime
) -> Iterator[StatusRow]:
    titles = {text: one.title for one in fleet.clusters or () for text in (one.name, one.server) if text}
    places = [one.state.cluster_name or one.state.server.rstrip("/") for one in fleet.applications]
    chosen = _chosen_clusters(options.clusters or [], {**{place: place for place in places}, **titles})
    age = _stale_after(options.stale_after, fleet.settings.get("timeout.reconciliation", ""))
    stops = _Stops(fleet, now)
    for one, place in zip(fleet.applications, places, strict=True):
        state, cluster = one.state, titles.get(place, place)
        if not one.is_selected or (chosen and cluster not in chosen):
            continue
        rollout, due = fleet.due.get(state.ref, (None, Due()))
        due = stops.with_hold(state, due)
        deployed = as_released(state, one.deployed, due, one.created)
        drift, reason = drift_of(state, deployed, due, one.compared_at, now - age if age else None)
        title = state.ref.name_from(fleet.namespace)
        yield StatusRow(
            title=title,
            ref=state.ref,
            project=state.project,
            cluster=cluster,
            commits=deployed.commits,
            targets=deployed.targets,
            deployed_at=deployed.at,
            compared=state.commits,
            images=one.images,
            sync=state.sync,
            health=state.health,
            drift=drift,
            reason=reason,
            freezes=stops.freezes(state),
            held=due.held,
            rollout=rollout,
            named=None if unnamed is None else title not in unnamed,
        )


class _Stops:
    """The freezes and holds of each project, with those of its global projects."""

    def __init__(self, fleet: FleetState, now: datetime) -> None:
        projects, entries = fleet.projects or {}, global_entries(fleet.settings)
        self._namespace = fleet.namespace
        self._freezes: dict[str, list[DenyWindow]] = {}
        # By name, since a hold may list thousands.
        self._holds: dict[tuple[str, str], list[DenyWindow]] = defaultdict(list)
        for name, project in projects.items():
            self._freezes[name] = list_freezes([project, *map(projects.get, inherited_from(entries, project))], now)
            for hold in list_holds([project]):
                for application in hold.applications:
                    self._holds[name, application].append(hold)

    def freezes(self, state: Application) -> tuple[tuple[str, str], ...]:
        found = (one for one in self._freezes.get(state.project, ()) if one.covers(state))
        return tuple({one.name: (one.name, _terms(one)) for one in found}.values())

    def with_hold(self, state: Application, due: Due) -> Due:
        """A rollback of one Application notes the commits that it left, and comes before its rollout's release."""
        holds = self._holds.get((state.project, state.ref.name), ())
        for hold in holds:
            if left := dig(hold.details, "releases", state.ref.name_from(self._namespace)):
                return Due(held=True, withdrawn=tuple(texts_at(left, "commits")))
        return replace(due, held=True) if holds else due


def _terms(freeze: DenyWindow) -> str:
    return f"{freeze.reason or 'no reason is recorded'} ({f'until {freeze.end}' if freeze.end else 'with no end'})"


def _chosen_clusters(names: list[str], titles: dict[str, str]) -> set[str]:
    for name in names:
        if name.rstrip("/") not in titles:
            raise Failure(
                f"'clusters' names '{name}', which is not registered. {suggestion(name, set(titles.values()))}"
            )
    return {titles[name.rstrip("/")] for name in names}


def _stale_after(stated: int | None, setting: str) -> timedelta:
    if stated is not None:
        return timedelta(seconds=stated)
    with suppress(ValueError, OverflowError):
        interval = parse_duration(setting)
        return interval and max(_STALE_AFTER, 3 * min(interval, timedelta(seconds=_YEAR)))
    return _STALE_AFTER
