"""The module `rollout_plan`: all waves checked against the cluster, with no write."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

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
from ..._task.options import Namespaced, Options, option
from .layout import Layout, Target, Wave, check_held_by_waves, refs_of, rollout_of, source_keys
from .round import Round
from .snapshots import Snapshot, brief, set_aside, with_snapshot

# Each takes about 60 bytes of the 256 KB that the Lease's annotations may have.
MAX_SOURCES = 3000

_COLUMNS = ("wave", "cluster", "application", "commit", "sync", "health")


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationOptions(Options):
    name: str | None = option("The Application's name. It must differ for each cluster. Required.")
    project: str | None = option("The AppProject.")
    repo: str | None = option("The URL of the Git, Helm or OCI repository.")
    path: str | None = option("The folder in the repository.")
    chart: str | None = option("The chart in a Helm repository.")
    revision: str | None = option("A branch, tag, commit or chart version. Empty text is refused.")
    dest_server: str | None = option("Omit it, or write V(${cluster.server}) to address each cluster by its URL.")
    dest_name: str | None = option("Omit it. It is each cluster's name.")
    dest_namespace: str | None = option("The namespace for resources that name none.")
    auto_sync: bool | None = option("Whether Argo CD syncs by itself. It needs a commit or a version tag as revision.")
    auto_prune: bool | None = option("Whether auto-sync deletes resources that left the source.")
    self_heal: bool | None = option("Whether auto-sync undoes changes made in the cluster.")
    sync_options: list[str] | None = option("Sync options such as C(CreateNamespace=true).")
    helm: Object | None = option("The fields of C(spec.source.helm).")
    kustomize: Object | None = option("The fields of C(spec.source.kustomize).")
    spec: Object | None = option("Any fields of the Application's spec.")
    app_namespace: str | None = option("The namespace of the Application itself.")
    cascade: bool | None = option("Whether deleting the Application also deletes what it deployed.")
    labels: Object | None = option("Labels to set.")
    annotations: Object | None = option("Annotations to set.")
    strategy: Literal["apply", "merge", "replace"] = option(
        "How the stated fields combine with the stored ones.", default="apply"
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("dest_server", "dest_name")]}


@dataclass(frozen=True, kw_only=True, repr=False)
class WaveOptions(Options):
    name: str | None = option("The wave's name. Required.")
    clusters: list[str] | None = option("Its clusters, by name or server. State this or O(waves[].selector).")
    selector: str | None = option("A label selector that chooses its clusters.")
    max_parallel: int | None = option("See O(max_parallel).")
    max_failures: int | None = option("See O(max_failures).")
    soak: int | None = option("See O(soak).")
    on_failure: Literal["stop", "revert"] | None = option("See O(on_failure).")
    prune: bool | None = option("See O(prune).")
    confirm_deletion: bool | None = option("See O(confirm_deletion).")
    accept_suspended: bool | None = option("See O(accept_suspended).")
    wait_timeout: int | None = option("See O(wait_timeout).")
    gate: str | None = option("A task file that the role runs after this wave. If it fails, the wave has failed.")
    gate_timeout: int | None = option("See O(gate_timeout).")


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutPlanOptions(Namespaced):
    max_parallel: int | None = option("How many clusters of a wave change at a time. All of them if omitted.")
    max_failures: int = option(
        "How many clusters of a wave may fail without failing it. They stay as they are, and the next run tries again.",
        "A wave in which every cluster fails has always failed.",
        default=0,
    )
    soak: int = option("Seconds for which a synced wave must stay Healthy.", default=0)
    on_failure: Literal["stop", "revert"] = option(
        "What happens to a wave that fails. Either way the task fails.",
        default="stop",
        meanings={
            "stop": "No further cluster starts, and the wave stays as it is.",
            "revert": "Its Applications go back to their earlier specs and commits, and resources that it "
            "created are deleted, unless they hold data. Applications that did not exist before stay.",
        },
    )
    prune: bool = option("Whether a sync deletes resources that are not in the commit.", default=False)
    confirm_deletion: bool = option(
        "Confirm a prune that C(Prune=confirm) holds. Otherwise the wave fails at once, and is not reverted.",
        default=False,
    )
    accept_suspended: bool = option(
        "Take the health Suspended, as of a paused Deployment, for a success.",
        "Otherwise the wave fails at once, and is not reverted.",
        default=False,
    )
    wait_timeout: int = option(
        "Seconds that each cluster has to become synced and Healthy, from when its turn comes.", default=600
    )
    applications: list[Annotated[Object, ApplicationOptions]] = option(
        "What each cluster gets, as options of M(gitops.argocd.application). The cluster is the destination. Required.",
        "Text may hold C(${cluster.name}), C(${cluster.server}), C(${cluster.labels.KEY}), "
        "C(${cluster.annotations.KEY}) and recorded facts such as C(${cluster.infra_id}).",
        required=True,
    )
    adopt: bool = option(
        "Take over Applications that another owner wrote. The rollout's name is the owner.", default=False
    )
    lock_timeout: int = option(
        "Seconds after which the lock of a run that has died expires. A live run renews it.", default=60
    )
    restart: bool = option(
        "Give up the stored round, and start a new one with the newest commits. Only the first wave does so.",
        default=False,
    )
    gate: str | None = option("A task file that the role runs after each wave that names no other.")
    gate_timeout: int = option("Seconds for which the lock is held while a gate runs.", default=600)
    name: str = option("The rollout's name, which also owns its Applications. Required.", required=True)
    waves: list[Annotated[Object, WaveOptions]] = option(
        "The waves in order. A setting that a wave omits is the rollout's. Required.", required=True
    )
    only_wave: str | None = option("Run this wave alone. All earlier waves must have finished the stored round.")
    round: str | None = option(
        "With O(only_wave) naming a later wave, refuse to run if the stored round has another id than this."
    )
    planned_clusters: list[Object] | None = option(
        "Options of M(gitops.argocd.cluster). In check mode these clusters count as registered."
    )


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
