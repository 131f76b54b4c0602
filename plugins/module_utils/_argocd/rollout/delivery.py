"""Brings a wave's clusters to the round's commits, and watches them through the soak."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._kube.goals import Resource
from ..._kube.objects import Object, Ref
from ..._kube.waiting import Deadline
from ..sync.judging import Expected, Kind, health_of, judge, judge_health, same_revisions
from ..sync.monitor import Monitor
from ..sync.operations import INITIATOR
from ..sync.plan import Outcome, Plan
from ..sync.state import Commits, State, state_of
from .convoy import Convoy
from .definition import Wave
from .layout import Target
from .overflow import set_aside
from .rounds import STARTED
from .run import Run
from .snapshots import Snapshot, with_snapshot
from .sources import source_keys


class Delivery(Convoy):
    def __init__(self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object]) -> None:
        super().__init__(run.session, run.lock, wave, monitor, stored)
        self._run = run
        self._round = run.round
        self._record = run.round.waves[wave.name]
        self._targets = {target.cluster: target for target in run.layout.targets(wave)}
        digests = set(self._record.clusters)
        self._done_before = {name for name, target in self._targets.items() if target.digest in digests}
        # Finished earlier in this round and untouched since, so only to be looked at.
        self._resting: set[Ref] = set()

    @property
    def has_failed(self) -> bool:
        # With no cluster left, the wave would vouch for a commit that nothing runs.
        return len(self.failures) > self.wave.max_failures or len(self.failures) == len(self._targets)

    def deliver(self) -> None:
        self.run({name: self._goals(target) for name, target in self._targets.items()})

    def soak(self) -> None:
        deadline = Deadline(self.wave.soak)
        self.session.progress(f"The wave '{self.wave.name}' is synced and healthy. It soaks for {self.wave.soak} s.")
        while not self.has_failed:
            watched = [ref for name in self._targets if name not in self.failures for ref in self._targets[name].refs]
            dropped = self.monitor.soak(watched, deadline.remaining)
            if not dropped:
                return
            for outcome in dropped:
                self.fail(outcome.ref, str(outcome.failure), held=_is_suspended(outcome.state))
            self.checkpoint()

    def may_start(self) -> bool:
        return not self.has_failed

    def may_go_on(self) -> bool:
        # A revert does not wait for the other clusters to fail too.
        return not (self.has_failed and self.has_fault and self.wave.on_failure == "revert")

    def checkpoint(self) -> None:
        done = self._done_before.union(self.ended).difference(self.failures)
        self._record.clusters = sorted(self._targets[name].digest for name in done)
        if self.changed.intersection(done):
            # What was just deployed has not been through the soak and the gate.
            self._record.state = STARTED
        self._run.save()

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> Plan:
        if cluster in self._done_before and not rewritten:
            self._resting.add(ref)
            return Plan("refresh")
        return self._sync(ref) if all(self._pinned(ref)) else Plan("refresh")

    def next_plan(self, outcome: Outcome, plan: Plan) -> Plan | Outcome:
        if plan.action == "sync" or outcome.gone or outcome.timed_out:
            return outcome
        if plan.action == "terminate":
            return outcome if outcome.failure else sync_plan(self.wave, self._pinned(outcome.ref))
        ref, keys = outcome.ref, source_keys(self.stored[outcome.ref]["spec"])
        if outcome.failure:
            # The branch's newest commit may be broken while the pinned one is fine.
            return self._sync(ref) if all(self._pinned(ref)) else outcome
        if keys and (len(outcome.commits) != len(keys) or not all(outcome.commits)):
            return replace(outcome, failure=f"{ref}: Argo CD names no commit for one of its sources. Run again.")
        for key, commit in zip(keys, outcome.commits, strict=False):
            self._round.commits.setdefault(key, commit)
        if ref in self._resting and outcome.state and _is_at_rest(outcome.state, self._pinned(ref), self.wave):
            return outcome
        return self._sync(ref)

    def _goals(self, target: Target) -> list[Resource]:
        if self.wave.on_failure != "revert" or target.cluster in self._done_before:
            return target.applications
        blank = Snapshot(self._round.id, self.wave.name, target.cluster)
        aside = partial(set_aside, self.session)
        return [with_snapshot(application, blank, self._record.matched, aside) for application in target.applications]

    def _pinned(self, ref: Ref) -> Commits:
        return self._round.pinned(source_keys(self.stored[ref]["spec"]))

    def _sync(self, ref: Ref) -> Plan:
        state, pinned = self.monitor.state(ref), self._pinned(ref)
        running = state.operation if state and state.busy else None
        if running and running.initiator == INITIATOR:
            is_same_spec = running.spec_digest == state_of(self.stored[ref]).spec_digest
            if not (is_same_spec and same_revisions(pinned, running.commits)):
                # An earlier round's sync would hold this one up, or go on to prune for a commit that was withdrawn.
                return Plan("terminate")
        return sync_plan(self.wave, pinned)

    def warn_if_behind(self) -> None:
        for name in set(self.ended).difference(self.failures):
            for ref in self._targets[name].refs:
                state, pinned = self.monitor.state(ref), self._pinned(ref)
                if state and pinned and state.commits != pinned:
                    self.session.warn(
                        f"A source of the rollout '{self._run.rollout.name}' has moved on. This round keeps its "
                        f"commit, so Applications may be OutOfSync. A later run from the wave '{self._round.first}' "
                        "takes the new one."
                    )
                    return


def sync_plan(wave: Wave, commits: Commits) -> Plan:
    return Plan("sync", revisions=commits, prune=wave.prune, confirm_deletion=wave.confirm_deletion)


def _is_suspended(state: State | None) -> bool:
    return state is not None and health_of(state, existing_only=True) == "Suspended"


def _is_at_rest(state: State, pinned: Commits, wave: Wave) -> bool:
    if state.busy:
        return False
    if state.commits != pinned:
        return judge_health(state, existing_only=True, accept_suspended=wave.accept_suspended).kind is Kind.DONE
    return judge(state, Expected(pinned, pinned=True, accept_suspended=wave.accept_suspended)).kind is Kind.DONE
