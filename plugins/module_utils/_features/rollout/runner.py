"""The one driver of a wave. Clusters change a few at a time: as soon as one has ended, the next starts."""

from __future__ import annotations

import abc
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..._apps.monitor import Monitor
from ..._apps.undoing import undone_by_owners
from ..._base.errors import Failure
from ..._base.fields import Object
from ..._base.threads import attempt_all, until_outage
from ..._kube.goals import Goal, Resource, differs
from ..._kube.objects import Ref
from ..._kube.reconcile import reconcile
from ..._kube.session import Change
from ..._kube.waiting import Deadline
from ..._model.application import Application, Commits, application_of, with_short_status
from ..._model.status import Expected, Judgement, health_of, judge, judge_health, same_revisions
from ..._model.sync import INITIATOR, Asked, SyncPlan, SyncResult
from .layout import Target, refs_of, source_keys
from .options import Wave
from .round import STARTED, Run
from .snapshots import Snapshot, set_aside, with_snapshot, without_snapshot


class Runner(abc.ABC):
    """Writes a cluster's Applications, then follows each through the plans that the subclass chooses."""

    def __init__(self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object]) -> None:
        self.run = run
        self.session = run.session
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
    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        """What follows `plan`, or how the Application has ended."""

    def checkpoint(self) -> None:
        """Called before each new request to Argo CD, and at the end."""
        self.run.save()

    @property
    def errors(self) -> list[str]:
        return [message for messages in self.failures.values() for message in messages]

    def may_start(self) -> bool:
        return True

    def may_go_on(self) -> bool:
        return True

    def drive(self, clusters: Mapping[str, Sequence[Goal]]) -> None:
        waiting = deque(clusters)
        width = self.wave.max_parallel or len(clusters)
        while self.may_go_on() and (self._open or (waiting and self.may_start())):
            self.run.lock.check()
            room = min(width - len(self._open), len(waiting)) if self.may_start() else 0
            if room:
                starting = [waiting.popleft() for count in range(room)]
                self._start({cluster: clusters[cluster] for cluster in starting})
            else:
                self._follow(self.monitor.step())
            self.checkpoint()

    def write(self, goals: list[Goal]) -> list[Change | Failure]:
        """A snapshot is no change of the Application, and stays out of diffs."""
        fatal: list[Failure] = []

        def write_one(goal: Goal) -> Change:
            change = reconcile(self.session.branch(), goal, self.stored)
            if change.after:
                self.stored[goal.ref] = with_short_status(change.after)
            before, after = _shown(change.before), _shown(change.after)
            return Change(goal.ref, before, after, changed=differs(before, after, goal.rules))

        written = attempt_all(until_outage(write_one, fatal), goals)
        if fatal:
            # The hub's trouble is no failure of a cluster, and nothing could be reverted now.
            raise fatal[0]
        made = [change for change in written if isinstance(change, Change)]
        undone = undone_by_owners(self.session, made, Deadline(self.wave.wait_timeout), self.run.layout.namespace)
        for change in made:
            if change.changed:
                self.changed.add(self._cluster_of[change.ref])
                self.session.record(change)
        return [Failure(undone[one.ref]) if isinstance(one, Change) and one.ref in undone else one for one in written]

    def fail(self, ref: Ref, message: str, *, held: bool = False) -> None:
        self.has_fault = self.has_fault or not held
        self.failures.setdefault(self._cluster_of[ref], []).append(message)

    def _pinned(self, ref: Ref) -> Commits:
        return self.run.round.pinned(source_keys(self.stored[ref]["spec"]))

    def _start(self, clusters: Mapping[str, Sequence[Goal]]) -> None:
        for cluster, goals in clusters.items():
            self._open[cluster] = {goal.ref for goal in goals}
            self._deadlines[cluster] = Deadline(self.wave.wait_timeout)
            self._cluster_of.update(dict.fromkeys(self._open[cluster], cluster))
        goals = [goal for own in clusters.values() for goal in own]
        for goal, written in zip(goals, self.write(goals), strict=True):
            ref, cluster = goal.ref, self._cluster_of[goal.ref]
            if isinstance(written, Failure):
                self.fail(ref, str(written))
                self._end(ref)
            elif plan := self.first_plan(ref, cluster, rewritten=written.changed):
                self._begin(ref, plan)
            else:
                self._end(ref)

    def _follow(self, results: list[SyncResult]) -> None:
        for result in results:
            if result.changed:
                self.changed.add(self._cluster_of[result.ref])
            following = self.next_plan(result, self._plans[result.ref])
            if isinstance(following, SyncPlan):
                self._begin(result.ref, following)
                continue
            if following.failure:
                self.fail(result.ref, following.failure, held=following.held)
            self._end(result.ref)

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


class Prediction(Runner):
    """Check mode cannot ask for a comparison, so it goes by the stored status. `changes` are those of the dry run."""

    def __init__(
        self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object], changes: dict[Ref, Change]
    ) -> None:
        super().__init__(run, wave, monitor, stored)
        self._changes = changes
        # What a real run would sync: its cluster is not done, or the stored status shows a fault.
        self.due = set(refs_of(run.pending(wave)))

    def write(self, goals: list[Goal]) -> list[Change | Failure]:
        return [self.session.record(self._changes[goal.ref]) for goal in goals]

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        if rewritten:
            return None
        state, pinned = self.monitor.state(ref), self._pinned(ref)
        if ref in self.due or not state or state.commits == pinned:
            return _sync_plan(self.wave, pinned if all(pinned) else ())
        return None

    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncResult:
        if result.failure:
            self.due.add(result.ref)
        return result


class Deploy(Runner):
    """Pins each source's commit, syncs to it, and keeps the wave's record."""

    def __init__(self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object]) -> None:
        super().__init__(run, wave, monitor, stored)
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

    def deploy(self) -> None:
        self.drive({name: self._goals(target) for name, target in self._targets.items()})

    def soak(self) -> None:
        deadline = Deadline(self.wave.soak)
        self.session.progress(f"The wave '{self.wave.name}' is synced and healthy. It soaks for {self.wave.soak} s.")
        while not self.has_failed:
            watched = [ref for name in self._targets if name not in self.failures for ref in self._targets[name].refs]
            dropped = self.monitor.soak(watched, deadline.remaining)
            if not dropped:
                return
            for result in dropped:
                self.fail(result.ref, str(result.failure), held=_is_suspended(result.state))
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
        super().checkpoint()

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan:
        if cluster in self._done_before and not rewritten:
            self._resting.add(ref)
            return SyncPlan("refresh")
        return self._sync(ref) if all(self._pinned(ref)) else SyncPlan("refresh")

    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        if plan.action == "sync" or result.gone or result.timed_out:
            return result
        if plan.action == "terminate":
            return result if result.failure else _sync_plan(self.wave, self._pinned(result.ref))
        ref, keys = result.ref, source_keys(self.stored[result.ref]["spec"])
        if result.failure:
            # The branch's newest commit may be broken while the pinned one is fine.
            return self._sync(ref) if all(self._pinned(ref)) else result
        if keys and (len(result.commits) != len(keys) or not all(result.commits)):
            return replace(result, failure=f"{ref}: Argo CD names no commit for one of its sources. Run again.")
        for key, commit in zip(keys, result.commits, strict=False):
            self._round.commits.setdefault(key, commit)
        if ref in self._resting and result.state and _is_at_rest(result.state, self._pinned(ref), self.wave):
            return result
        return self._sync(ref)

    def _goals(self, target: Target) -> list[Resource]:
        if self.wave.on_failure != "revert" or target.cluster in self._done_before:
            return target.applications
        blank = Snapshot(self._round.id, self.wave.name, target.cluster)
        aside = partial(set_aside, self.session)
        return [with_snapshot(application, blank, self._record.matched, aside) for application in target.applications]

    def _sync(self, ref: Ref) -> SyncPlan:
        state, pinned = self.monitor.state(ref), self._pinned(ref)
        running = state.operation if state and state.busy else None
        if running and running.initiator == INITIATOR:
            is_same_spec = running.spec_digest == application_of(self.stored[ref]).spec_digest
            if not (is_same_spec and same_revisions(pinned, running.commits)):
                # An earlier round's sync would hold this one up, or go on to prune for a commit that was withdrawn.
                return SyncPlan("terminate")
        return _sync_plan(self.wave, pinned)

    def warn_if_behind(self) -> None:
        for name in set(self.ended).difference(self.failures):
            for ref in self._targets[name].refs:
                state, pinned = self.monitor.state(ref), self._pinned(ref)
                if state and pinned and state.commits != pinned:
                    self.session.warn(
                        f"A source of the rollout '{self.run.rollout.name}' has moved on. This round keeps its "
                        f"commit, so Applications may be OutOfSync. A later run from the wave '{self._round.first}' "
                        "takes the new one."
                    )
                    return


def _sync_plan(wave: Wave, commits: Commits) -> SyncPlan:
    return SyncPlan("sync", revisions=commits, prune=wave.prune, confirm_deletion=wave.confirm_deletion)


def _is_suspended(state: Application | None) -> bool:
    return state is not None and health_of(state, existing_only=True) == "Suspended"


def _is_at_rest(state: Application, pinned: Commits, wave: Wave) -> bool:
    if state.busy:
        return False
    if state.commits != pinned:
        return judge_health(state, existing_only=True, accept_suspended=wave.accept_suspended).kind is Judgement.DONE
    return judge(state, Expected(pinned, pinned=True, accept_suspended=wave.accept_suspended)).kind is Judgement.DONE
