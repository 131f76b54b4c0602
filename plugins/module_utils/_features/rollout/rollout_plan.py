"""The module `rollout_plan`: all waves checked against the cluster, with no write."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..._apps.owners import check_not_generated, generating_set
from ..._base.errors import Failure, InvalidInput, listing, summary
from ..._base.fields import Object, dig, stated
from ..._instance.discovery import instance_namespace
from ..._instance.version import check_goals_apply
from ..._kube.batch import ChangeSet, read_all, reconcile_all
from ..._kube.objects import Params, Ref
from ..._kube.session import Session
from ..._model.application import Commits, State, state_of
from ..._model.cluster import FACTS
from ..._model.placeholders import placeholders_in
from ..._model.status import live_commits
from .layout import Layout, Target, Wave, check_held_by_waves, refs_of, rollout_of, source_keys
from .round import Round
from .snapshots import Snapshot, brief, set_aside, with_snapshot

# Each takes about 60 bytes of the 256 KB that the Lease's annotations may have.
MAX_SOURCES = 3000

_COLUMNS = ("wave", "cluster", "application", "commit", "sync", "health")


def layout_of(session: Session, params: Params) -> Layout:
    return Layout(session, instance_namespace(session, params), rollout_of(params), params["planned_clusters"] or ())


def plan_rollout(session: Session, params: Params) -> Object:
    layout = layout_of(session, params)
    targets = layout.all_targets()
    check_goals_apply(session, layout.namespace, [goal for target in targets for goal in target.applications])
    stored = read_applications(session, targets)
    rehearse(session, targets, stored)
    for wave in layout.rollout.waves:
        if wave.on_failure == "revert":
            rehearse_snapshots(session, layout.targets(wave), stored)
    _warn_of_unknown_facts(session, layout)
    waves = [_entry(layout, wave, params["only_wave"]) for wave in layout.rollout.waves]
    lines = table([["WAVE", "APPLICATIONS", "SETTINGS", "CLUSTERS"], *map(_line, layout.rollout.waves, waves)])
    if layout.unassigned:
        lines.append(f"In no wave: {listing(layout.unassigned, 20)}")
    return {"waves": waves, "unassigned": layout.unassigned, "table": lines}


def _entry(layout: Layout, wave: Wave, only: str | None) -> Object:
    targets = layout.targets(wave)
    return {
        "name": wave.name,
        "clusters": [target.cluster for target in targets],
        "applications": len(refs_of(targets)),
        "gate": wave.gate or None,
        "chosen": not only or only == wave.name,
    }


def _line(wave: Wave, entry: Object) -> list[str]:
    settings = stated(
        on_failure=wave.on_failure,
        max_parallel=wave.max_parallel,
        max_failures=wave.max_failures or None,
        soak=wave.soak or None,
        gate=wave.gate or None,
    )
    shown = " ".join(f"{key}={value}" for key, value in settings.items()) if entry["chosen"] else "(not in this run)"
    return [wave.name, str(entry["applications"]), shown, listing(entry["clusters"], 20)]


def _warn_of_unknown_facts(session: Session, layout: Layout) -> None:
    planned = [cluster.name for clusters in layout.chosen.values() for cluster in clusters if cluster.planned]
    used = sorted({f"cluster.{fact}" for fact in FACTS}.intersection(placeholders_in(layout.rollout.templates)))
    if planned and used:
        session.warn(
            f"{listing(used)} will be known once {listing(planned)} is registered. This prediction has 'unknown-…'."
        )


def read_applications(session: Session, targets: list[Target]) -> dict[Ref, Object]:
    return read_all(session, refs_of(targets), brief)


def rehearse(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> ChangeSet:
    """What the writes would change. It writes nothing, and records nothing in `session`."""
    goals = [goal for target in targets for goal in target.applications]
    outcome = reconcile_all(_dry(session), goals, known=stored)
    outcome.raise_errors()
    specs = {ref: dig(change.after, "spec", default={}) for ref, change in outcome.changes.items()}
    count = len({key for spec in specs.values() for key in source_keys(spec)})
    if count > MAX_SOURCES:
        raise Failure(
            f"The rollout has {count} different pairs of repository and revision, and can pin {MAX_SOURCES}. "
            "Split it into several rollouts."
        )
    _check_held(specs)
    check_not_generated(session, outcome.changes.values())
    return outcome


def rehearse_snapshots(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> None:
    """For waves that revert. Only a snapshot that is too large for its annotation costs a request."""
    aside = partial(set_aside, _dry(session))
    for target in targets:
        for application in target.applications:
            current = stored.get(application.ref)
            if owner := generating_set(current):
                raise Failure(
                    f"{application.ref} is managed by {owner}, which would remove the snapshot that a revert needs. "
                    "Take it out of the set, or use 'on_failure: stop'."
                )
            if current:
                with_snapshot(application, Snapshot("", "", target.cluster), {}, aside).wanted(current)


def _dry(session: Session) -> Session:
    return replace(session, runtime=replace(session.runtime, check_mode=True), changes=[])


def _check_held(specs: dict[Ref, Object]) -> None:
    """A stored spec or a placeholder may bring what the options do not show."""
    names: dict[str, list[str]] = {}
    for ref, spec in specs.items():
        try:
            check_held_by_waves(spec)
        except InvalidInput as error:
            names.setdefault(str(error), []).append(ref.name)
    if errors := [f"{listing(sorted(own), 3)}: {problem}" for problem, own in names.items()]:
        raise Failure(summary(errors), errors=errors)


def rows_of(session: Session, layout: Layout, current: Round, waves: Sequence[Wave]) -> list[Object]:
    refs = refs_of(target for wave in waves for target in layout.targets(wave))
    stored = read_all(session, refs, _standing)
    rows = []
    for wave in waves:
        done = set(current.record(wave.name).clusters)
        for target in layout.targets(wave):
            for ref in target.refs:
                found = stored.get(ref)
                state = found["state"] if found else State(ref, health="Missing")
                commits = _live(state, current.pinned(found["keys"]) if found and target.digest in done else ())
                row = {"wave": wave.name, "cluster": target.cluster, "application": ref.name}
                live = {"commit": ",".join(commits) or None, "sync": state.sync, "health": state.health}
                rows.append({**row, "namespace": ref.namespace, **live})
    return rows


def status_table(rows: list[Object]) -> list[str]:
    shown = [{**row, "commit": ",".join(map(_short, (row["commit"] or "-").split(",")))} for row in rows]
    return table([[name.upper() for name in _COLUMNS], *([row[name] for name in _COLUMNS] for row in shown)])


def table(lines: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _standing(application: Object) -> Object:
    metadata = {key: application["metadata"][key] for key in ("name", "namespace")}
    return {"metadata": metadata, "state": state_of(application), "keys": source_keys(application.get("spec"))}


def _live(state: State, reached: Commits) -> Commits:
    """Commits that render alike all count as in sync, so the comparison may name one that no wave has let through."""
    if state.auto_sync:
        return live_commits(state)
    return reached or state.deployed or live_commits(state)


def _short(commit: str) -> str:
    return commit[:10] if len(commit) >= 40 and ":" not in commit else commit
