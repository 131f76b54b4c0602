"""Takes a failed wave's Applications back to their snapshots."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..._apps.monitor import Monitor
from ..._base.errors import Failure, Forbidden, TimedOut, listing, summary
from ..._base.fields import Object, dig
from ..._base.threads import attempt_all, run_all
from ..._instance.registry import destination
from ..._kube.batch import reconcile_all
from ..._kube.goals import Edit
from ..._kube.objects import Kind, Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.application import Application, application_of, resource_name, with_short_status
from ..._model.normalisation import APPLICATION_RULES
from ..._model.status import Judgement, awaits_confirmation, judge_health
from ..._model.sync import INITIATOR, SyncPlan, SyncResult
from .layout import source_keys
from .options import Wave
from .round import REVERTED, REVERTING, Run
from .runner import Runner
from .snapshots import (
    Snapshot,
    discard,
    owned_applications,
    restored,
    snapshots_of_wave,
    whole,
    without_snapshot,
)

# Deleting one of these loses data, or deletes all that it contains or deploys.
_HOLDS_DATA = frozenset(
    {
        ("", "Namespace"),
        ("", "PersistentVolume"),
        ("", "PersistentVolumeClaim"),
        ("apiextensions.k8s.io", "CustomResourceDefinition"),
        ("argoproj.io", "Application"),
        ("argoproj.io", "ApplicationSet"),
        ("objectbucket.io", "ObjectBucketClaim"),
        ("project.openshift.io", "Project"),
        ("project.openshift.io", "ProjectRequest"),
        ("snapshot.storage.k8s.io", "VolumeSnapshot"),
        ("snapshot.storage.k8s.io", "VolumeSnapshotContent"),
    }
)
# kubectl's words in a sync's result. A server-side apply has none, and a message about health replaces them.
_EXISTED = {"configured", "unchanged", "replaced", "reconciled"}


def revert(run: Run, wave: Wave) -> tuple[str, Object]:
    """Sentences for the failure's message, and return values."""
    record = run.round.waves[wave.name]
    record.state, record.clusters = REVERTING, []
    run.save()
    run.session.progress(f"Reverting the wave '{wave.name}'")
    stored = owned_applications(run.session, run.rollout.name, record.namespaces)
    touched = snapshots_of_wave(stored, run.round.id, wave.name)
    existing = [ref for ref, snapshot in touched.items() if snapshot.existed]
    found = attempt_all(lambda ref: _way_back(run, wave, ref, touched[ref]), existing)
    ways = {ref: way for ref, way in zip(existing, found, strict=True) if isinstance(way, _WayBack)}
    clusters: dict[str, list[Edit]] = {}
    for ref, way in ways.items():
        goal = Edit(ref, partial(restored, way.snapshot), APPLICATION_RULES)
        clusters.setdefault(touched[ref].cluster, []).append(goal)
    with Monitor(run.session, ways) as monitor:
        runner = _Revert(run, wave, monitor, stored, ways)
        runner.drive(clusters)
    runner.await_health()

    ended = {ref: touched[ref] for ref in ways if touched[ref].cluster not in runner.failures}
    unknown = [ref for ref, snapshot in ended.items() if not snapshot.commits]
    same = [ref for ref, snapshot in ended.items() if _is_same_release(run, snapshot, stored[ref])]
    stays = {*unknown, *same}
    synced = [ref for ref, way in ways.items() if way.has_synced]
    kept = run_all(lambda ref: _kept_resources(run.session.client.get(ref)), synced)
    record.state = REVERTED
    run.save()
    drop_snapshots(run, ended)
    problems = [str(way) for way in found if isinstance(way, Failure)]
    result: Object = {
        "reverted": [ref.name for ref in ended if ref not in stays],
        "not_reverted": [ref.name for ref in ended if ref in stays],
        "kept": [ref.name for ref, snapshot in touched.items() if not snapshot.existed],
        "kept_resources": [f"{one} of {ref.name}" for ref, own in zip(synced, kept, strict=True) for one in own],
        "revert_errors": problems + runner.errors,
    }
    return _describe(result, [ref.name for ref in unknown], [ref.name for ref in same]), result


def _way_back(run: Run, wave: Wave, ref: Ref, snapshot: Snapshot) -> _WayBack:
    """Read before the spec goes back, since the next sync replaces the result of the wave's."""
    created: set[Applied] = set()
    if snapshot.commits and (application := run.session.client.get(ref)):
        created = _created_by_wave(run.session, run.layout.namespace, application, snapshot, prune=wave.prune)
    return _WayBack(whole(run.session, ref, snapshot), created)


def _is_same_release(run: Run, snapshot: Snapshot, application: Object) -> bool:
    return not snapshot.rewritten and tuple(snapshot.commits) == run.round.pinned(source_keys(application["spec"]))


def drop_snapshots(run: Run, snapshots: Mapping[Ref, Snapshot]) -> None:
    goals = [Edit(ref, without_snapshot, APPLICATION_RULES) for ref in snapshots]
    run.lock.check()
    reconcile_all(run.session.branch(), goals, trim=with_short_status).raise_errors()
    run_all(partial(discard, run.session), [ref for ref, snapshot in snapshots.items() if snapshot.overflow])


def _describe(result: Object, unknown: list[str], same: list[str]) -> str:
    sentences = {
        "Reverted to the earlier spec and commit": result["reverted"],
        "Not reverted but for their spec, because nothing records which commit they ran before": unknown,
        "Not reverted, because they ran this spec and commit before the wave": same,
        "These did not exist before, and stay as they are with what they deployed": result["kept"],
        "These are not in the earlier commit, but stay, because they hold data, say Prune=false or =confirm, or are "
        "not known to have been created by this wave": result["kept_resources"],
    }
    lines = [f"{sentence}: {listing(names)}." for sentence, names in sentences.items() if names]
    if result["revert_errors"]:
        lines.append(f"The revert did not succeed everywhere:\n{summary(result['revert_errors'])}")
    return "\n".join(lines) or "There was nothing to revert."


@dataclass
class _WayBack:
    """One Application's way back."""

    snapshot: Snapshot
    created: set[Applied]
    has_pruned: bool = False
    has_synced: bool = False


class _Revert(Runner):
    """Terminate, prune, sync. The prune comes first: a new quota could keep the earlier release unhealthy."""

    def __init__(
        self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object], ways: dict[Ref, _WayBack]
    ) -> None:
        super().__init__(run, wave, monitor, stored)
        self._ways = ways
        # Synced to their earlier commit, but OutOfSync for what stays.
        self._with_kept: list[Ref] = []

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        state, commits = self.monitor.state(ref), tuple(self._ways[ref].snapshot.commits)
        operation = state.operation if state and state.busy else None
        is_way_back = operation is not None and operation.commits == commits and not rewritten
        if operation and operation.initiator in (INITIATOR, "auto-sync") and not is_way_back:
            # A sync that hangs or retries would hold the revert up.
            return SyncPlan("terminate")
        return self._prune_or_sync(ref) if commits else None

    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        ref, way, state = result.ref, self._ways[result.ref], result.state
        if result.gone or result.timed_out or not way.snapshot.commits:
            return result
        if plan.action == "terminate" and not way.has_synced:
            # The wave's sync may have got further meanwhile.
            applied = _applied_by_wave(self.session.client.get(ref) or {}, way.snapshot)
            way.created.update(one for one, is_new in applied.items() if is_new)
        if plan.action == "terminate" or plan.resources:
            return self._prune_or_sync(ref)
        way.has_synced = True
        held = state.operation if state and awaits_confirmation(state) else None
        if held and held.initiator == INITIATOR and held.prune and not held.whole:
            # In Argo CD 2.14, only this message tells which resource says Prune=confirm.
            guarded = {one for one in way.created if f"/{one.kind}/{one.name} " in f"{held.message} ".replace(",", " ")}
            way.created, way.has_pruned = way.created - guarded, False
            return SyncPlan("terminate") if guarded else result
        if held and held.initiator == INITIATOR and not held.prune and not plan.confirm_deletion:
            # Argo CD asks even in a sync that prunes nothing.
            return replace(plan, confirm_deletion=True, skip_synced=True)
        if result.failure and state and _has_only_kept_left(state, plan):
            self._with_kept.append(ref)
            return replace(result, failure=None)
        return result

    def await_health(self) -> None:
        deadline = Deadline(self.wave.wait_timeout)
        for ref in self._with_kept:
            try:
                wait_until(self.session, deadline, partial(self._awaited, ref))
            except TimedOut as error:
                self.fail(ref, str(error))

    def _awaited(self, ref: Ref) -> str | None:
        state = application_of(_without_kept(self.session.client.get(ref) or ref.blank()))
        verdict = judge_health(state, existing_only=True, accept_suspended=self.wave.accept_suspended)
        if verdict.kind is Judgement.FAILED:
            self.fail(ref, f"{ref}: {verdict.reason}")
        return f"{ref} to become Healthy" if verdict.kind is Judgement.WAITING else None

    def _prune_or_sync(self, ref: Ref) -> SyncPlan:
        way = self._ways[ref]
        plan = SyncPlan("sync", revisions=tuple(way.snapshot.commits), skip_synced=not way.created)
        if not way.created or way.has_pruned:
            return plan
        way.has_pruned = True
        # Argo CD prunes only those that the earlier commit lacks, and none that says Prune=false.
        return replace(plan, prune=True, resources=tuple(one.selection() for one in sorted(way.created)), wait=False)


def _has_only_kept_left(state: Application, plan: SyncPlan) -> bool:
    operation = state.operation
    is_back = operation is not None and operation.succeeded and operation.whole and operation.commits == plan.revisions
    return is_back and state.only_pruning_left


@dataclass(frozen=True, order=True)
class Applied:
    """A resource that a sync wrote."""

    group: str
    kind: str
    namespace: str
    name: str
    version: str

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    def selection(self) -> Object:
        return {"group": self.group, "kind": self.kind, "namespace": self.namespace, "name": self.name}


def _applied_by_wave(application: Object, before: Snapshot) -> dict[Applied, bool | None]:
    """What the wave's last sync wrote and a revert may delete, and whether it created that. None if it does not say."""
    progress = dig(application, "status", "operationState", default={})
    initiator = dig(progress, "operation", "initiatedBy", default={})
    is_waves = initiator.get("username") == INITIATOR or initiator.get("automated")
    if not is_waves or progress.get("startedAt") == before.operated:
        return {}
    guarded = {_identity(item) for item in _resources(application) if item.get("requiresDeletionConfirmation")}
    # A retry finds what the first attempt created, and may not get as far.
    is_retry = bool(progress.get("retryCount"))
    results = dig(progress, "syncResult", "resources", default=[])
    # A result gives a namespace even to what has none.
    unscoped = {_identity(item) for item in _resources(application) if not item.get("namespace")}
    written = [
        {**item, "namespace": ""} if _identity({**item, "namespace": ""}) in unscoped else item
        for item in results
        if item.get("status") == "Synced" and not item.get("hookType")
    ]
    listed = [item for item in _resources(application) if is_retry and not item.get("hook")]
    found = {**dict.fromkeys(map(_applied, listed)), **{_applied(item): _is_new(item, is_retry) for item in written}}
    return {
        one: is_new
        for one, is_new in found.items()
        if (one.group, one.kind) not in _HOLDS_DATA and _identity(one.selection()) not in guarded
    }


def _kept_resources(application: Object | None) -> list[str]:
    """What the last sync found beside its commit's resources, and is still there."""
    present = set(map(_identity, _resources(application)))
    results = dig(application, "status", "operationState", "syncResult", "resources", default=[])
    return sorted(
        resource_name(item) for item in results if item.get("status") == "PruneSkipped" and _identity(item) in present
    )


def _without_kept(application: Object) -> Object:
    """For judging health: a claim that stays, and that no pod uses any more, may be Pending for good."""
    own = [item for item in _resources(application) if not item.get("requiresPruning")]
    return {**application, "status": {**application.get("status", {}), "resources": own}}


def _is_new(result: Object, is_retry: bool) -> bool | None:
    message = str(result.get("message", ""))
    said = set(re.findall(rf"/{re.escape(result.get('name', ''))} (\w+)", message))
    # Roles and bindings are reconciled first, which creates them, and then applied.
    if "created" in said or "reconciliation required create" in message:
        return True
    return False if said & _EXISTED and not is_retry else None


def _resources(application: Object | None) -> list[Object]:
    return list(dig(application, "status", "resources", default=[]))


def _identity(item: Object) -> tuple[str, ...]:
    return tuple(item.get(key) or "" for key in ("group", "kind", "namespace", "name"))


def _applied(item: Object) -> Applied:
    return Applied(*(item.get(key) or "" for key in ("group", "kind", "namespace", "name", "version")))


def _created_by_wave(
    session: Session, namespace: str, application: Object, before: Snapshot, *, prune: bool
) -> set[Applied]:
    """Where the sync's result does not say, the cluster is asked. What stays unknown counts only with `prune`."""
    found = _applied_by_wave(application, before)
    if unknown := [one for one, is_new in found.items() if is_new is None]:
        started = dig(application, "status", "operationState", "startedAt")
        with suppress(Failure), destination(session, namespace, before.cluster) as cluster:
            for one in unknown:
                if born := _creation_time(cluster, one):
                    found[one] = born >= started
    return {one for one, is_new in found.items() if is_new or (is_new is None and prune)}


def _creation_time(cluster: Session, one: Applied) -> str | None:
    served: list[Kind] = cluster.once((Kind, one.api_version), lambda: cluster.client.served(one.api_version))
    for kind in served:
        if kind.name == one.kind:
            with suppress(Forbidden):
                found = cluster.client.get(kind.ref(one.name, one.namespace if kind.namespaced else None))
                return dig(found, "metadata", "creationTimestamp") or None
    return None
