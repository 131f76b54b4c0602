"""Takes a failed wave's Applications back to their snapshots."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from ..._kube.batch import reconcile_all, summary
from ..._kube.errors import Failure, TimedOut, listing
from ..._kube.goals import Edit
from ..._kube.objects import Object, Ref
from ..._kube.parallel import attempt_all, run_all
from ..._kube.waiting import Deadline, wait_until
from ..normalisation import APPLICATION_RULES
from ..sync.judging import Kind, awaits_confirmation, judge_health
from ..sync.monitor import Monitor
from ..sync.operations import INITIATOR
from ..sync.plan import Outcome, Plan
from ..sync.state import State, state_of
from .convoy import Convoy
from .creations import Applied, applied_by_wave, left_behind, without_leftovers
from .definition import Wave
from .overflow import discard, whole
from .pruning import created_by_wave
from .rounds import REVERTED, REVERTING
from .run import Run
from .snapshots import Snapshot, restored, snapshots_of_wave, without_snapshot
from .sources import source_keys
from .stored import brief, owned_applications


@dataclass
class _Way:
    """One Application's way back."""

    snapshot: Snapshot
    created: set[Applied]
    has_pruned: bool = False
    has_synced: bool = False


class _Return(Convoy):
    """Terminate, prune, sync. The prune comes first: a new quota could keep the earlier release unhealthy."""

    def __init__(
        self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object], ways: dict[Ref, _Way]
    ) -> None:
        super().__init__(run.session, run.lock, wave, monitor, stored)
        self._ways = ways
        # Synced to their earlier commit, but OutOfSync for what stays.
        self._with_leftovers: list[Ref] = []

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> Plan | None:
        state, commits = self.monitor.state(ref), tuple(self._ways[ref].snapshot.commits)
        operation = state.operation if state and state.busy else None
        is_way_back = operation is not None and operation.commits == commits and not rewritten
        if operation and operation.initiator in (INITIATOR, "auto-sync") and not is_way_back:
            # A sync that hangs or retries would hold the revert up.
            return Plan("terminate")
        return self._prune_or_sync(ref) if commits else None

    def next_plan(self, outcome: Outcome, plan: Plan) -> Plan | Outcome:
        ref, way, state = outcome.ref, self._ways[outcome.ref], outcome.state
        if outcome.gone or outcome.timed_out or not way.snapshot.commits:
            return outcome
        if plan.action == "terminate" and not way.has_synced:
            # The wave's sync may have got further meanwhile.
            applied = applied_by_wave(self.session.client.get(ref) or {}, way.snapshot)
            way.created.update(one for one, is_new in applied.items() if is_new)
        if plan.action == "terminate" or plan.resources:
            return self._prune_or_sync(ref)
        way.has_synced = True
        held = state.operation if state and awaits_confirmation(state) else None
        if held and held.initiator == INITIATOR and held.prune and not held.whole:
            # In Argo CD 2.14, only this message tells which resource says Prune=confirm.
            guarded = {one for one in way.created if f"/{one.kind}/{one.name} " in f"{held.message} ".replace(",", " ")}
            way.created, way.has_pruned = way.created - guarded, False
            return Plan("terminate") if guarded else outcome
        if held and held.initiator == INITIATOR and not held.prune and not plan.confirm_deletion:
            # Argo CD asks even in a sync that prunes nothing.
            return replace(plan, confirm_deletion=True, skip_synced=True)
        if outcome.failure and state and _has_only_leftovers(state, plan):
            self._with_leftovers.append(ref)
            return replace(outcome, failure=None)
        return outcome

    def checkpoint(self) -> None:
        """The snapshots are all the state that a revert has."""

    def await_health(self) -> None:
        deadline = Deadline(self.wave.wait_timeout)
        for ref in self._with_leftovers:
            try:
                wait_until(self.session, deadline, partial(self._awaited, ref))
            except TimedOut as error:
                self.fail(ref, str(error))

    def _awaited(self, ref: Ref) -> str | None:
        state = state_of(without_leftovers(self.session.client.get(ref) or ref.blank()))
        verdict = judge_health(state, existing_only=True, accept_suspended=self.wave.accept_suspended)
        if verdict.kind is Kind.FAILED:
            self.fail(ref, f"{ref}: {verdict.reason}")
        return f"{ref} to become Healthy" if verdict.kind is Kind.WAITING else None

    def _prune_or_sync(self, ref: Ref) -> Plan:
        way = self._ways[ref]
        plan = Plan("sync", revisions=tuple(way.snapshot.commits), skip_synced=not way.created)
        if not way.created or way.has_pruned:
            return plan
        way.has_pruned = True
        # Argo CD prunes only those that the earlier commit lacks, and none that says Prune=false.
        return replace(plan, prune=True, resources=tuple(one.selection() for one in sorted(way.created)), wait=False)


def _has_only_leftovers(state: State, plan: Plan) -> bool:
    operation = state.operation
    is_back = operation is not None and operation.succeeded and operation.whole and operation.commits == plan.revisions
    return is_back and state.only_pruning_left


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
    ways = {ref: way for ref, way in zip(existing, found, strict=True) if isinstance(way, _Way)}
    clusters: dict[str, list[Edit]] = {}
    for ref, way in ways.items():
        goal = Edit(ref, partial(restored, way.snapshot), APPLICATION_RULES)
        clusters.setdefault(touched[ref].cluster, []).append(goal)
    with Monitor(run.session, ways) as monitor:
        convoy = _Return(run, wave, monitor, stored, ways)
        convoy.run(clusters)
    convoy.await_health()

    ended = {ref: touched[ref] for ref in ways if touched[ref].cluster not in convoy.failures}
    unknown = [ref for ref, snapshot in ended.items() if not snapshot.commits]
    same = [ref for ref, snapshot in ended.items() if _is_same_release(run, snapshot, stored[ref])]
    stays = {*unknown, *same}
    synced = [ref for ref, way in ways.items() if way.has_synced]
    leftovers = run_all(lambda ref: left_behind(run.session.client.get(ref)), synced)
    record.state = REVERTED
    run.save()
    drop_snapshots(run, ended)
    problems = [str(way) for way in found if isinstance(way, Failure)]
    result: Object = {
        "reverted": [ref.name for ref in ended if ref not in stays],
        "not_reverted": [ref.name for ref in ended if ref in stays],
        "kept": [ref.name for ref, snapshot in touched.items() if not snapshot.existed],
        "kept_resources": [f"{one} of {ref.name}" for ref, own in zip(synced, leftovers, strict=True) for one in own],
        "revert_errors": problems + [message for messages in convoy.failures.values() for message in messages],
    }
    return _describe(result, [ref.name for ref in unknown], [ref.name for ref in same]), result


def _way_back(run: Run, wave: Wave, ref: Ref, snapshot: Snapshot) -> _Way:
    """Read before the spec goes back, since the next sync replaces the result of the wave's."""
    created: set[Applied] = set()
    if snapshot.commits and (application := run.session.client.get(ref)):
        created = created_by_wave(run.session, run.layout.namespace, application, snapshot, prune=wave.prune)
    return _Way(whole(run.session, ref, snapshot), created)


def _is_same_release(run: Run, snapshot: Snapshot, application: Object) -> bool:
    return not snapshot.rewritten and tuple(snapshot.commits) == run.round.pinned(source_keys(application["spec"]))


def drop_snapshots(run: Run, snapshots: Mapping[Ref, Snapshot]) -> None:
    goals = [Edit(ref, without_snapshot, APPLICATION_RULES) for ref in snapshots]
    run.lock.check()
    reconcile_all(run.session.branch(), goals, trim=brief).raise_errors()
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
