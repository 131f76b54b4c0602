"""Takes a failed wave's Applications back to their snapshots."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

from ..._kube.batch import reconcile_all, summary
from ..._kube.errors import listing
from ..._kube.goals import Edit
from ..._kube.objects import Object, Ref
from ..normalisation import APPLICATION_RULES
from ..sync.monitor import Monitor
from ..sync.operations import INITIATOR
from ..sync.plan import Outcome, Plan
from .convoy import Convoy
from .definition import Wave
from .rounds import REVERTED, REVERTING
from .run import Run
from .snapshots import Snapshot, restored, snapshots_of_wave, without_snapshot
from .stored import brief, owned_applications


class _Return(Convoy):
    def __init__(
        self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object], snapshots: dict[Ref, Snapshot]
    ) -> None:
        super().__init__(run.session, run.lock, wave, monitor, stored)
        self._snapshots = snapshots

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> Plan | None:
        state, commits = self.monitor.state(ref), tuple(self._snapshots[ref].commits)
        operation = state.operation if state and state.busy else None
        if operation and operation.initiator in (INITIATOR, "auto-sync") and operation.commits != commits:
            # A sync that hangs or retries would hold the revert up.
            return Plan("terminate")
        return self._after(ref, "terminate") if rewritten else self._after(ref, "refresh")

    def next_plan(self, outcome: Outcome, plan: Plan) -> Plan | Outcome:
        if outcome.gone or outcome.timed_out:
            return outcome
        return self._after(outcome.ref, plan.action) or outcome

    def checkpoint(self) -> None:
        """The snapshots are all the state that a revert has."""

    def _after(self, ref: Ref, action: str) -> Plan | None:
        commits = tuple(self._snapshots[ref].commits)
        if not commits or action == "sync":
            return None
        # The refresh lets the watch catch up with the restored spec, which may have another number of sources.
        return Plan("refresh") if action == "terminate" else Plan("sync", revisions=commits, prune=self.wave.prune)


def revert(run: Run, wave: Wave) -> tuple[str, Object]:
    """Sentences for the failure's message, and return values."""
    record = run.round.waves[wave.name]
    record.state, record.clusters = REVERTING, []
    run.save()
    run.session.progress(f"Reverting the wave '{wave.name}'")
    stored = owned_applications(run.session, run.rollout.name, record.namespaces)
    touched = snapshots_of_wave(stored, run.round.id, wave.name)
    earlier = {ref: snapshot for ref, snapshot in touched.items() if snapshot.spec is not None}
    clusters: dict[str, list[Edit]] = {}
    for ref, snapshot in earlier.items():
        clusters.setdefault(snapshot.cluster, []).append(Edit(ref, partial(restored, snapshot), APPLICATION_RULES))
    with Monitor(run.session, earlier) as monitor:
        convoy = _Return(run, wave, monitor, stored, earlier)
        convoy.run(clusters)

    back = [ref for ref, snapshot in earlier.items() if snapshot.cluster not in convoy.failures]
    record.state = REVERTED
    run.save()
    drop_snapshots(run, back)
    problems = [message for messages in convoy.failures.values() for message in messages]
    created = [ref.name for ref in touched if ref not in earlier]
    unsynced = [ref.name for ref in back if not earlier[ref].commits]
    result = {"reverted": [ref.name for ref in back], "kept": created, "revert_errors": problems}
    return _describe(result["reverted"], unsynced, created, problems), result


def drop_snapshots(run: Run, refs: Iterable[Ref]) -> None:
    goals = [Edit(ref, without_snapshot, APPLICATION_RULES) for ref in refs]
    run.lock.check()
    reconcile_all(run.session.branch(), goals, trim=brief).raise_errors()


def _describe(back: Collection[str], unsynced: Collection[str], created: Collection[str], problems: list[str]) -> str:
    lines = []
    if back:
        lines.append(f"Reverted to the earlier spec and commit: {listing(back)}.")
    if unsynced:
        lines.append(f"These had deployed no commit before, so only their spec went back: {listing(unsynced)}.")
    if created:
        lines.append(f"These did not exist before, and stay as they are with what they deployed: {listing(created)}.")
    if problems:
        lines.append(f"The revert did not succeed everywhere:\n{summary(problems)}")
    return "\n".join(lines) or "There was nothing to revert."
