"""The one driver of a wave. Clusters change a few at a time: as soon as one has ended, the next starts."""

from __future__ import annotations

import abc
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._apps.monitor import Monitor
from ..._apps.sync_holds import end_outdated_holds
from ..._apps.undoing import undone_by_owners
from ..._base.errors import Failure
from ..._base.fields import Object
from ..._base.threads import attempt_all, until_outage
from ..._kube.goals import Goal, differs
from ..._kube.objects import Ref, annotations_of
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.application import with_short_status
from ..._model.kinds import REFRESH
from ..._model.sync import Asked, SyncPlan, SyncResult
from .lock import Lock
from .options import Wave
from .snapshots import without_snapshot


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
        # From `depends_on`: what each Application needs, and the goals of each cluster that still wait for that.
        self.needs: dict[Ref, Sequence[Ref]] = {}
        self._blocked: dict[str, list[Goal]] = {}
        self._unblocked: list[Goal] = []
        # Their write has asked for the comparison that their first plan needs.
        self._refreshing: set[Ref] = set()

    @abc.abstractmethod
    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        """None if there is nothing to do after the write."""

    @abc.abstractmethod
    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        """What follows `plan`, or how the Application has ended."""

    def checkpoint(self) -> None:
        """Called before each new request to Argo CD, and at the end."""
        return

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
            self.lock.check()
            room = min(width - len(self._open), len(waiting)) if self.may_start() else 0
            if room:
                starting = [waiting.popleft() for count in range(room)]
                self._start({cluster: clusters[cluster] for cluster in starting})
            elif self._unblocked:
                goals, self._unblocked = self._unblocked, []
                self._launch(goals)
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
            if REFRESH in annotations_of(change.after) and REFRESH not in annotations_of(change.before):
                self._refreshing.add(goal.ref)
            before, after = _shown(change.before), _shown(change.after)
            return Change(goal.ref, before, after, changed=differs(before, after, goal.rules))

        written = attempt_all(until_outage(write_one, fatal), goals)
        if fatal:
            # The hub's trouble is no failure of a cluster, and nothing could be reverted now.
            raise fatal[0]
        made = [change for change in written if isinstance(change, Change)]
        end_outdated_holds(self.session, made, self.lock.ref.namespace)
        undone = undone_by_owners(self.session, made, Deadline(self.wave.wait_timeout), self.lock.ref.namespace)
        for change in made:
            if change.changed:
                self.changed.add(self._cluster_of[change.ref])
                self.session.record(change)
        return [Failure(undone[one.ref]) if isinstance(one, Change) and one.ref in undone else one for one in written]

    def fail(self, ref: Ref, message: str, *, held: bool = False) -> None:
        self.fail_cluster(self._cluster_of[ref], message, held=held)

    def fail_cluster(self, cluster: str, message: str, *, held: bool = False) -> None:
        self.has_fault = self.has_fault or not held
        self.failures.setdefault(cluster, []).append(message)

    def _start(self, clusters: Mapping[str, Sequence[Goal]]) -> None:
        for cluster, goals in clusters.items():
            self._open[cluster] = {goal.ref for goal in goals}
            self._deadlines[cluster] = Deadline(self.wave.wait_timeout)
            self._cluster_of.update(dict.fromkeys(self._open[cluster], cluster))
            self._blocked[cluster] = [goal for goal in goals if self.needs.get(goal.ref)]
            self._settle(cluster)
        self._launch([goal for own in clusters.values() for goal in own if not self.needs.get(goal.ref)])

    def _launch(self, goals: list[Goal]) -> None:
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
        plan = replace(plan, asked_refresh=ref in self._refreshing)
        self._refreshing.discard(ref)
        self._plans[ref] = plan
        self.monitor.start(ref, plan, self._deadlines[self._cluster_of[ref]])

    def _end(self, ref: Ref) -> None:
        cluster = self._cluster_of[ref]
        self._open[cluster].discard(ref)
        self._settle(cluster)

    def _settle(self, cluster: str) -> None:
        """Nothing more starts in a cluster that has failed."""
        open_refs, blocked = self._open[cluster], self._blocked[cluster]
        if cluster in self.failures:
            open_refs.difference_update(goal.ref for goal in blocked)
            blocked.clear()
        ready = [goal for goal in blocked if open_refs.isdisjoint(self.needs[goal.ref])]
        self._blocked[cluster] = [goal for goal in blocked if not open_refs.isdisjoint(self.needs[goal.ref])]
        self._unblocked += ready
        if not open_refs:
            del self._open[cluster]
            self.ended.append(cluster)


def _shown(application: Object | None) -> Object | None:
    bare = without_snapshot(application)
    if bare and REFRESH in annotations_of(bare):
        annotations = {key: value for key, value in annotations_of(bare).items() if key != REFRESH}
        bare = {**bare, "metadata": {**bare["metadata"], "annotations": annotations}}
    return bare and {key: value for key, value in bare.items() if key not in ("status", "operation")}
