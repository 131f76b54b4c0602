"""Takes clusters through a change, a few at a time: as soon as one has ended, the next starts."""

from __future__ import annotations

import abc
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..._kube.difference import differs
from ..._kube.errors import Failure
from ..._kube.goals import Goal
from ..._kube.objects import Object, Ref
from ..._kube.parallel import attempt_all, until_outage
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..applications import warn_if_generated
from ..sync.monitor import Monitor
from ..sync.owners import undone_by_owners
from ..sync.plan import Asked, Outcome, Plan
from .definition import Wave
from .lock import Lock
from .snapshots import without_snapshot
from .stored import brief


class Convoy(abc.ABC):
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
        self._plans: dict[Ref, Plan] = {}

    @abc.abstractmethod
    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> Plan | None:
        """None if there is nothing to do after the write."""

    @abc.abstractmethod
    def next_plan(self, outcome: Outcome, plan: Plan) -> Plan | Outcome:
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

    def _follow(self, outcomes: list[Outcome]) -> None:
        for outcome in outcomes:
            if outcome.changed:
                self.changed.add(self._cluster_of[outcome.ref])
            following = self.next_plan(outcome, self._plans[outcome.ref])
            if isinstance(following, Plan):
                self._begin(outcome.ref, following)
                continue
            if following.failure:
                self.fail(outcome.ref, following.failure, held=following.held)
            self._end(outcome.ref)

    def _begin(self, ref: Ref, plan: Plan) -> None:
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
