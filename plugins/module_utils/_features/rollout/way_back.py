"""Takes Applications back to what they ran earlier, for a revert and for a rollback."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from ..._apps.monitor import Monitor
from ..._base.errors import TimedOut, listing
from ..._base.fields import Object, dig
from ..._kube.batch import read_all
from ..._kube.goals import Edit
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.application import (
    Application,
    application_of,
    as_deployment,
    sources_digest,
)
from ..._model.normalisation import APPLICATION_RULES
from ..._model.status import Judgement, awaits_confirmation, judge_health
from ..._model.sync import INITIATOR, SyncPlan, SyncResult
from .created import Applied, applied_by_last_sync, kept_resources
from .lock import Lock
from .options import Wave
from .runner import Runner
from .snapshots import (
    Snapshot,
    restored,
)


@dataclass
class WayBack:
    """One Application's way back."""

    snapshot: Snapshot
    created: set[Applied]
    # Without it, only operations are written, and they carry the snapshot's sources.
    restores_spec: bool = True
    # A sync window keeps auto-sync away.
    held: bool = False
    # It runs the snapshot already, so only its health is looked at.
    is_back: bool = False
    has_pruned: bool = False
    has_synced: bool = False


def go_back(session: Session, lock: Lock, wave: Wave, stored: dict[Ref, Object], ways: dict[Ref, WayBack]) -> Return:
    """A cluster's Applications go together: in any order, one might wait for the health of another that is not back."""
    clusters: dict[str, list[Edit]] = {}
    for ref, way in ways.items():
        clusters.setdefault(way.snapshot.cluster, []).append(goal_of(ref, way))
    with Monitor(session, ways) as monitor:
        runner = Return(session, lock, wave, monitor, stored, ways)
        runner.drive(clusters)
    runner.await_health()
    return runner


def goal_of(ref: Ref, way: WayBack) -> Edit:
    return Edit(ref, partial(restored, ref, way.snapshot) if way.restores_spec else lambda one: one, APPLICATION_RULES)


def kept_by(session: Session, ways: Mapping[Ref, WayBack]) -> list[str]:
    """The resources that are not in the earlier commit, and stay."""
    refs = [ref for ref, way in ways.items() if way.has_synced or way.is_back]
    found = read_all(session, refs, lambda one: {"metadata": one["metadata"], "kept": kept_resources(one)})
    return [f"{name} of {ref.name}" for ref, one in found.items() for name in one["kept"]]


class Return(Runner):
    """Terminate, prune, sync. The prune comes first: a new quota could keep the earlier release unhealthy."""

    def __init__(
        self,
        session: Session,
        lock: Lock,
        wave: Wave,
        monitor: Monitor,
        stored: dict[Ref, Object],
        ways: dict[Ref, WayBack],
    ) -> None:
        super().__init__(session, lock, wave, monitor, stored)
        self._ways = ways
        # At their earlier commit, but perhaps OutOfSync for what stays.
        self._unjudged: list[Ref] = []

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        way, state = self._ways[ref], self.monitor.state(ref)
        commits = tuple(way.snapshot.commits)
        if ref not in self.stored:
            self.fail(ref, f"{ref} was deleted, so it cannot go back. Create it again.")
            return None
        if way.is_back:
            return SyncPlan("refresh")
        operation = state.operation if state and state.busy else None
        is_own = operation is not None and operation.initiator == INITIATOR
        # With the same commit, only the operation tells other sources from the spec's.
        is_told = operation is not None and (way.restores_spec or operation.action == "rollback")
        is_way_back = operation and operation.commits == commits and is_told and not rewritten
        if (
            operation
            and (is_own or operation.initiator == "auto-sync")
            and not (is_way_back and (is_own or not way.held))
        ):
            # A sync that hangs or retries would hold the way back up.
            return SyncPlan("terminate", held=way.held)
        return self._prune_or_sync(ref) if commits else None

    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        ref, way, state = result.ref, self._ways[result.ref], result.state
        if result.gone or result.timed_out or not way.snapshot.commits:
            return result
        if way.is_back:
            # The spec's own revision may be the one that does not render.
            self._unjudged.append(ref)
            return replace(result, failure=None)
        if plan.action == "terminate" and not way.has_synced:
            # The wave's sync may have got further meanwhile.
            applied = applied_by_last_sync(self.session.client.get(ref) or {}, way.snapshot.operated)
            way.created.update(one for one, is_new in applied.items() if is_new)
        if plan.action == "terminate" or plan.resources:
            return self._prune_or_sync(ref)
        way.has_synced = True
        held = state.operation if state and awaits_confirmation(state) else None
        if held and held.initiator == INITIATOR and held.prune and not held.whole:
            # In Argo CD 2.14, only this message tells which resource says Prune=confirm.
            guarded = {one for one in way.created if f"/{one.kind}/{one.name} " in f"{held.message} ".replace(",", " ")}
            way.created, way.has_pruned = way.created - guarded, False
            return SyncPlan("terminate", held=way.held) if guarded else result
        if held and held.initiator == INITIATOR and not held.prune and not plan.confirm_deletion:
            # Argo CD asks even in a sync that prunes nothing.
            return replace(plan, confirm_deletion=True, skip_synced=True)
        if result.failure and state and _has_only_kept_left(state, plan):
            self._unjudged.append(ref)
            return replace(result, failure=None)
        return result

    def await_health(self) -> None:
        try:
            wait_until(self.session, Deadline(self.wave.wait_timeout), self._awaited)
        except TimedOut as error:
            for ref in self._unjudged:
                self.fail(ref, str(error))

    def _awaited(self) -> str | None:
        found = read_all(self.session, self._unjudged, _without_kept)
        verdicts = {
            ref: judge_health(one["state"], existing_only=True, accept_suspended=self.wave.accept_suspended)
            for ref, one in found.items()
        }
        for ref, verdict in verdicts.items():
            if verdict.kind is Judgement.FAILED:
                self.fail(ref, f"{ref}: {verdict.reason}")
        self._unjudged = [ref for ref, verdict in verdicts.items() if verdict.kind is Judgement.WAITING]
        return f"{listing(self._unjudged)} to become Healthy" if self._unjudged else None

    def _prune_or_sync(self, ref: Ref) -> SyncPlan:
        way = self._ways[ref]
        commits, spec = tuple(way.snapshot.commits), way.snapshot.spec or {}
        plan = SyncPlan("sync", revisions=commits, skip_synced=not way.created, held=way.held, keeps_leftovers=True)
        if not way.restores_spec and sources_digest(spec) != sources_digest(self.stored[ref]["spec"]):
            plan = replace(plan, action="rollback", deployment=as_deployment(spec, commits))
        if not way.created or way.has_pruned:
            return plan
        way.has_pruned = True
        # Argo CD prunes only those that the earlier commit lacks, and none that says Prune=false.
        return replace(plan, prune=True, resources=tuple(one.selection() for one in sorted(way.created)), wait=False)


def _has_only_kept_left(state: Application, plan: SyncPlan) -> bool:
    operation = state.operation
    is_back = operation is not None and operation.succeeded and operation.whole and operation.commits == plan.revisions
    return is_back and state.only_pruning_left


def _without_kept(application: Object) -> Object:
    """For judging health: a claim that stays, and that no pod uses any more, may be Pending for good."""
    own = [item for item in dig(application, "status", "resources", default=[]) if not item.get("requiresPruning")]
    state = application_of({**application, "status": {**application.get("status", {}), "resources": own}})
    return {"metadata": application["metadata"], "state": state}
