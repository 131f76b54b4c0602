"""Takes clusters through a change, a few at a time: as soon as one has ended, the next starts."""

from __future__ import annotations

import abc
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._apps.monitor import Monitor
from ..._apps.owners import undone_by_owners, warn_if_generated
from ..._base.errors import Failure
from ..._base.fields import Object
from ..._base.threads import attempt_all, until_outage
from ..._kube.goals import Goal, Resource, differs
from ..._kube.objects import Ref
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.application import Commits, State, state_of
from ..._model.status import Expected, Judgement, health_of, judge, judge_health, same_revisions
from ..._model.sync import INITIATOR, Asked, SyncPlan, SyncResult
from .layout import Target, Wave, source_keys
from .lock import Lock
from .round import STARTED, Run
from .snapshots import Snapshot, brief, set_aside, with_snapshot, without_snapshot


class Runner(abc.ABC):
    """Writes a cluster's Applications, then follows each through the plans that the subclass chooses."""

    def __init__(self, session: Session, lock: Lock, wave: Wave, monitor: Monitor, stored: dict[Ref, Object]) -> None:
        self.session = session
        self.lock = lock
        self.wave = wave
        self.monitor = monitor
        self.stored = stored
        # The messages of each cluster that failed.
        self.failures: dict[str, list[str]] = {}
        # Whether one of them is a fault of the release, and not a wait for a person.
        self.has_fault = False
        self.ended: list[str] = []
        self.changed: set[str] = set()
        self._cluster_of: dict[Ref, str] = {}
        self._open: dict[str, set[Ref]] = {}
        self._deadlines: dict[str, Deadline] = {}
        self._plans: dict[Ref, SyncPlan] = {}

    @abc.abstractmethod
    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        """None if there is nothing to do after the write."""

    @abc.abstractmethod
    def next_plan(self, outcome: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        """What follows `plan`, or how the Application has ended."""

    @abc.abstractmethod
    def checkpoint(self) -> None:
        """Called before each new request to Argo CD, and at the end."""

    def may_start(self) -> bool:
        return True

    def may_go_on(self) -> bool:
        return True

    def run(self, clusters: Mapping[str, Sequence[Goal]]) -> None:
        waiting = deque(clusters)
        width = self.wave.max_parallel or len(clusters)
        while self.may_go_on() and (self._open or (waiting and self.may_start())):
            self.lock.check()
            room = min(width - len(self._open), len(waiting)) if self.may_start() else 0
            if room:
                starting = [waiting.popleft() for count in range(room)]
                self._start({cluster: clusters[cluster] for cluster in starting})
            else:
                self._follow(self.monitor.step())
            self.checkpoint()

    def fail(self, ref: Ref, message: str, *, held: bool = False) -> None:
        self.has_fault = self.has_fault or not held
        self.failures.setdefault(self._cluster_of[ref], []).append(message)

    def _start(self, clusters: Mapping[str, Sequence[Goal]]) -> None:
        for cluster, goals in clusters.items():
            self._open[cluster] = {goal.ref for goal in goals}
            self._deadlines[cluster] = Deadline(self.wave.wait_timeout)
            self._cluster_of.update(dict.fromkeys(self._open[cluster], cluster))
        goals = [goal for own in clusters.values() for goal in own]
        changes = self._write_all(goals)
        made = [change for change in changes if isinstance(change, Change)]
        undone = undone_by_owners(self.session, made, Deadline(self.wave.wait_timeout), self.lock.ref.namespace)
        for goal, written in zip(goals, changes, strict=True):
            ref, cluster = goal.ref, self._cluster_of[goal.ref]
            if isinstance(written, Change) and written.changed:
                self.changed.add(cluster)
                warn_if_generated(self.session, self.session.record(written))
            if isinstance(written, Failure) or ref in undone:
                self.fail(ref, undone.get(ref) or str(written))
                self._end(ref)
            elif plan := self.first_plan(ref, cluster, rewritten=written.changed):
                self._begin(ref, plan)
            else:
                self._end(ref)

    def _write_all(self, goals: list[Goal]) -> list[Change | Failure]:
        """A snapshot is no change of the Application, and stays out of diffs."""
        fatal: list[Failure] = []

        def write(goal: Goal) -> Change:
            change = reconcile(self.session.branch(), goal, self.stored)
            if change.after:
                self.stored[goal.ref] = brief(change.after)
            before, after = _shown(change.before), _shown(change.after)
            return Change(goal.ref, before, after, changed=differs(before, after, goal.rules))

        written = attempt_all(until_outage(write, fatal), goals)
        if fatal:
            # The hub's trouble is no failure of a cluster, and nothing could be reverted now.
            raise fatal[0]
        return written

    def _follow(self, outcomes: list[SyncResult]) -> None:
        for outcome in outcomes:
            if outcome.changed:
                self.changed.add(self._cluster_of[outcome.ref])
            following = self.next_plan(outcome, self._plans[outcome.ref])
            if isinstance(following, SyncPlan):
                self._begin(outcome.ref, following)
                continue
            if following.failure:
                self.fail(outcome.ref, following.failure, held=following.held)
            self._end(outcome.ref)

    def _begin(self, ref: Ref, plan: SyncPlan) -> None:
        plan = replace(plan, asked=Asked.of(self.stored[ref]), accept_suspended=self.wave.accept_suspended)
        self._plans[ref] = plan
        self.monitor.start(ref, plan, self._deadlines[self._cluster_of[ref]])

    def _end(self, ref: Ref) -> None:
        cluster = self._cluster_of[ref]
        self._open[cluster].discard(ref)
        if not self._open[cluster]:
            del self._open[cluster]
            self.ended.append(cluster)


def _shown(application: Object | None) -> Object | None:
    bare = without_snapshot(application)
    return bare and {key: value for key, value in bare.items() if key not in ("status", "operation")}


class Delivery(Runner):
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

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan:
        if cluster in self._done_before and not rewritten:
            self._resting.add(ref)
            return SyncPlan("refresh")
        return self._sync(ref) if all(self._pinned(ref)) else SyncPlan("refresh")

    def next_plan(self, outcome: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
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

    def _sync(self, ref: Ref) -> SyncPlan:
        state, pinned = self.monitor.state(ref), self._pinned(ref)
        running = state.operation if state and state.busy else None
        if running and running.initiator == INITIATOR:
            is_same_spec = running.spec_digest == state_of(self.stored[ref]).spec_digest
            if not (is_same_spec and same_revisions(pinned, running.commits)):
                # An earlier round's sync would hold this one up, or go on to prune for a commit that was withdrawn.
                return SyncPlan("terminate")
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


def sync_plan(wave: Wave, commits: Commits) -> SyncPlan:
    return SyncPlan("sync", revisions=commits, prune=wave.prune, confirm_deletion=wave.confirm_deletion)


def _is_suspended(state: State | None) -> bool:
    return state is not None and health_of(state, existing_only=True) == "Suspended"


def _is_at_rest(state: State, pinned: Commits, wave: Wave) -> bool:
    if state.busy:
        return False
    if state.commits != pinned:
        return judge_health(state, existing_only=True, accept_suspended=wave.accept_suspended).kind is Judgement.DONE
    return judge(state, Expected(pinned, pinned=True, accept_suspended=wave.accept_suspended)).kind is Judgement.DONE
