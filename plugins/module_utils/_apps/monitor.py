"""Syncs and waits for any number of Applications, over one watch for each namespace.

Entry points, from the simplest:

    waits.wait_applied(session, changes, deadline, namespace, **result)
        For `wait: true`. Raises a Failure, with `result`, unless all become Synced and Healthy with the written spec.

    with Monitor(session, refs) as monitor:        # `refs` only choose the namespaces to watch
        monitor.run({ref: SyncPlan("refresh")}, deadline)[ref].commits  # what a fresh comparison resolves

        monitor.start(ref, SyncPlan(revisions=commits), deadline)       # whenever the caller chooses
        while monitor.active:
            for result in monitor.step():          # blocks until at least one has ended
                ...                                 # result.failure is None, or a whole message

        dropped = monitor.soak(refs, seconds)       # failed results, as soon as one loses its health

Around a write of specs: `windows.check_windows` before it, `undoing.undone_by_owners`
after it, then `SyncPlan(asked=Asked.of(change.after))`, so that no other spec is taken for the written one.

One Application's failure is a SyncResult and stops no other. An Application may be written while the Monitor is open,
and started again once it has ended. Each has the Deadline that it was started with. Operations are recorded as changes
of the session; refreshes are not. In check mode nothing is written or awaited: results predict from the stored status,
and an absent Application is `gone`. `monitor.state(ref)` is the Application as last seen.
"""

from __future__ import annotations

import heapq
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

from .._base.errors import ApiError, Conflict, Failure, NotFound, Unreachable
from .._base.fields import Object
from .._base.threads import attempt_all
from .._instance.api import open_api
from .._kube.objects import Ref
from .._kube.requester import BUSY
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._kube.watch import Watch
from .._model.application import Application, application_of
from .._model.kinds import APPLICATION
from .._model.sync import SyncPlan, SyncResult, health_drops, soak_failure, with_unhealthy
from .tracker import Purpose, Tracker, Write
from .windows import Windows

# How long the watch gets to show an Application that was just created, and the pause after an outage.
_PAUSE = 1.0
# Writes between two looks at the watch and the deadlines.
_BATCH = 200
# Seconds for the comparison that ends a soak.
_LAST_LOOK = 60
# A controller that has changed no Application for this long is not busy, and may have overlooked a request.
_SILENCE = 10.0
# A message shows no more failures, and a revert should not wait for their details.
_MAX_LOOKUPS = 5

# With several watches, none can be waited on for long.
_TURN = 0.02

_QUIET_SECONDS = 3.0
_INTERVAL = 1.0


class Monitor:
    def __init__(
        self,
        session: Session,
        refs: Iterable[Ref] = (),
        *,
        selected: Sequence[Object] = (),
        selected_in: Callable[[Object], bool] | None = None,
        history: bool = False,
    ) -> None:
        """`selected` narrows states to some resources, in the Applications that `selected_in` accepts, or in all."""

        def read(app: Object) -> Application:
            return application_of(app, selected if selected_in is None or selected_in(app) else (), history=history)

        self.view = View(session, read)
        self.trackers: dict[Ref, Tracker] = {}
        # Called with each Application that changed, after its tracker has acted.
        self.on_change: Callable[[Ref], None] = lambda ref: None
        self._session = session
        self._read = read
        self._refs = list(refs)
        self._windows = Windows(session)
        self._progress = Progress(session)
        self._deadlines: dict[Ref, Deadline] = {}
        self._due: dict[Ref, None] = {}
        self._alarms: list[tuple[float, int, Ref]] = []
        self._order = itertools.count()
        self._absent_since: dict[Ref, float] = {}
        self._outage: str | None = None
        self._lookups_left = _MAX_LOOKUPS
        self._heard_at = time.monotonic()

    def __enter__(self) -> Monitor:
        for namespace in dict.fromkeys(ref.namespace for ref in self._refs):
            self.view.open(namespace, name=self._refs[0].name if len(self._refs) == 1 else None)
        return self

    def __exit__(self, *details: object) -> None:
        self.view.close()
        for ref in self._deadlines:
            self._record(self.trackers[ref])

    @property
    def active(self) -> int:
        """How many were started and have not come out of `step` yet."""
        return len(self._deadlines)

    def state(self, ref: Ref) -> Application | None:
        return self.view.get(ref)

    def cover(self, ref: Ref) -> None:
        """Watches the whole namespace of `ref`, if the view cannot show it yet."""
        if not self.view.covers(ref):
            self.view.open(ref.namespace)
            known = [other for other in self.trackers if other.namespace == ref.namespace]
            self._deliver([(other, self.view.get(other)) for other in known])

    def start(self, ref: Ref, plan: SyncPlan, deadline: Deadline) -> None:
        self.cover(ref)
        tracker = self.trackers[ref] = Tracker(ref, plan, self._closed_window)
        self._absent_since.pop(ref, None)
        if state := self.view.get(ref):
            tracker.see(state)
        self._deadlines[ref] = deadline
        self._due[ref] = None
        # In this order, the alarm cannot come before the deadline.
        self._wake(ref, deadline.remaining + time.monotonic())

    def run(self, plans: Mapping[Ref, SyncPlan], deadline: Deadline) -> dict[Ref, SyncResult]:
        """Starts all at once, and returns when nothing is active."""
        for ref, plan in plans.items():
            self.start(ref, plan, deadline)
        results: dict[Ref, SyncResult] = {}
        while self.active:
            results.update((result.ref, result) for result in self.step())
        return {**{ref: results[ref] for ref in plans}, **results}

    def step(self) -> list[SyncResult]:
        ended: list[SyncResult] = []
        while self.active and not ended:
            if not self._session.check_mode:
                self._receive(0 if self._due else self._alarms[0][0] - time.monotonic() if self._alarms else _PAUSE)
                self._remind()
            refs = list(itertools.islice(self._due, _BATCH))
            for ref in refs:
                del self._due[ref]
            trackers = [self.trackers[ref] for ref in refs if ref in self._deadlines]
            self._advance(trackers)
            ended = [self._end(tracker, tracker.result) for tracker in trackers if tracker.result]
            self._progress.show(trackers, len(self.trackers) - self.active, len(self.trackers))
            for ref in refs:
                self.on_change(ref)
        return ended

    def soak(self, refs: Iterable[Ref], seconds: float) -> list[SyncResult]:
        """Watches health for `seconds`. Empty if all stayed Healthy."""
        if self._session.check_mode:
            return []
        deadline = Deadline(seconds)
        watched = {ref: self.trackers[ref].result if ref in self.trackers else None for ref in refs}
        lenient = {ref for ref in watched if ref in self.trackers and self.trackers[ref].plan.accept_suspended}
        self._receive(0)
        dropped = health_drops(watched, [(ref, self.state(ref)) for ref in watched], lenient)
        while not dropped and not deadline.passed:
            dropped = health_drops(watched, self._receive(deadline.remaining), lenient)
        if dropped:
            return list(map(self._with_unhealthy, dropped))
        if outage := self.view.outage:
            return [
                soak_failure(ref, watched[ref], self.state(ref), "its health is not known", outage) for ref in watched
            ]
        # While the spec's revision does not render, Argo CD updates health only on request.
        unfollowed = [ref for ref in watched if (state := self.state(ref)) and state.error("ComparisonError")]
        plans = {ref: SyncPlan("refresh", accept_suspended=ref in lenient) for ref in unfollowed}
        refreshed = self.run(plans, Deadline(_LAST_LOOK))
        return health_drops(watched, [(ref, refreshed[ref].state) for ref in unfollowed], lenient)

    def _closed_window(self, state: Application, manual: bool) -> str | None:
        try:
            return self._windows.closed(state, manual)
        except Failure:
            # An outage ends no Application. The controller enforces windows too.
            return None

    def _receive(self, timeout: float) -> list[tuple[Ref, Application | None]]:
        changes = self.view.changes(min(timeout, _PAUSE))
        self._deliver(changes)
        now = time.monotonic()
        self._heard_at = now if changes else self._heard_at
        while self._alarms and self._alarms[0][0] <= now:
            self._due[heapq.heappop(self._alarms)[2]] = None
        return changes

    def _remind(self) -> None:
        if self._due or time.monotonic() < self._heard_at + _SILENCE:
            return
        self._heard_at = time.monotonic()
        trackers = (self.trackers[ref] for ref in self._deadlines)
        writes = list(itertools.islice(((one, write) for one in trackers if (write := one.reminder())), _BATCH))
        if writes:
            self._write_all(writes)

    def _deliver(self, changes: list[tuple[Ref, Application | None]]) -> None:
        for ref, state in changes:
            self._due[ref] = None
            if tracker := self.trackers.get(ref):
                if state:
                    tracker.see(state)
                elif tracker.state:
                    tracker.vanish()

    def _wake(self, ref: Ref, moment: float) -> None:
        heapq.heappush(self._alarms, (moment, next(self._order), ref))

    def _advance(self, trackers: list[Tracker]) -> None:
        if self._session.check_mode:
            for tracker in trackers:
                tracker.predict()
            return
        now, writes = time.monotonic(), []
        self._look_up([tracker for tracker in trackers if tracker.state is None], now)
        for tracker in trackers:
            alarm = tracker.alarm
            write = tracker.advance(now)
            deadline = self._deadlines[tracker.ref]
            if deadline.passed and not tracker.result:
                tracker.give_up(deadline.seconds, self.view.outage or self._outage)
            elif write:
                writes.append((tracker, write))
            elif tracker.alarm not in (None, alarm):
                self._wake(tracker.ref, tracker.alarm or now)
        if writes:
            self._write_all(writes)

    def _look_up(self, unseen: list[Tracker], now: float) -> None:
        """The watch may be behind, so only a GET proves that an Application is absent."""
        for tracker in unseen:
            if tracker.ref not in self._absent_since:
                self._absent_since[tracker.ref] = now
                self._wake(tracker.ref, now + _PAUSE)
        late = [tracker for tracker in unseen if now >= self._absent_since[tracker.ref] + _PAUSE]
        for tracker, app in zip(late, attempt_all(self._session.client.get, [t.ref for t in late]), strict=True):
            if isinstance(app, Failure):
                tracker.fail(str(app), "", diagnose=False)
            elif app:
                tracker.see(self._read(app))
            else:
                tracker.vanish()

    def _write_all(self, writes: list[tuple[Tracker, Write]]) -> None:
        outages: list[Failure] = []
        replies = attempt_all(partial(self._send, outages), [write for tracker, write in writes])
        self._outage = str(outages[0]) if outages else None
        for (tracker, write), reply in zip(writes, replies, strict=True):
            if isinstance(reply, Application):
                tracker.wrote(write, reply)
                self._due[tracker.ref] = None
            elif isinstance(reply, NotFound):
                tracker.vanish()
            elif isinstance(reply, Conflict):
                # The watch brings the newer version. A conflict in admission, such as over a quota, has none.
                if reply.resent:
                    tracker.may_have_written(write)
                self._wake(tracker.ref, time.monotonic() + _PAUSE)
            elif _may_pass(reply):
                tracker.may_have_written(write)
                self._wake(tracker.ref, time.monotonic() + _PAUSE)
            else:
                tracker.fail(str(reply), "", diagnose=False)

    def _send(self, outages: list[Failure], write: Write) -> Application:
        if outages:
            # Each further write would wait for the same answer.
            raise outages[0]
        ref = write.seen.ref
        metadata = {**write.patch.get("metadata", {}), "resourceVersion": str(write.seen.version)}
        request = {"body": {**write.patch, "metadata": metadata}, "content_type": "application/merge-patch+json"}
        try:
            attempt = f"{'refresh' if write.is_refresh else 'operate'} {ref}"
            return self._read(
                self._session.client.call("PATCH", ref.path, attempt, is_change=not write.is_refresh, **request)
            )
        except Failure as failure:
            if _may_pass(failure):
                outages.append(failure)
            raise

    def _end(self, tracker: Tracker, result: SyncResult) -> SyncResult:
        del self._deadlines[tracker.ref]
        result = self._with_unhealthy(result)
        self._record(tracker)
        if result.state and result.state.kept and tracker.plan.prune and not result.failure:
            self._session.warn(f"{tracker.ref} keeps these, because of Prune=false: {', '.join(result.state.kept)}.")
        if result.superseded_by and not result.failure:
            self._session.warn(f"The operation on {tracker.ref} was superseded by {result.superseded_by}.")
        return result

    def _with_unhealthy(self, result: SyncResult) -> SyncResult:
        state = result.state
        is_unnamed = state and state.live_health is None and state.health in ("Degraded", "Progressing", "Suspended")
        if not (result.failure and state and is_unnamed and self._lookups_left) or self._session.check_mode:
            return result
        self._lookups_left -= 1
        try:
            api = open_api(self._session, state.controller_namespace or str(state.ref.namespace))
            return with_unhealthy(result, api.resource_tree(state.ref, state.project))
        except Failure:
            # The failure itself says how to get the names.
            self._lookups_left = 0
            return result

    def _record(self, tracker: Tracker) -> None:
        for write in filter(None, (tracker.written, tracker.confirmed)):
            self._session.record(_change(write))


def _may_pass(failure: Failure) -> bool:
    return isinstance(failure, Unreachable) or (isinstance(failure, ApiError) and failure.status in BUSY)


def _change(write: Write) -> Change:
    ref = write.seen.ref
    if write.purpose is Purpose.CONFIRMATION:
        confirmed = {**ref.blank(), "metadata": {**ref.blank()["metadata"], **write.patch["metadata"]}}
        return Change(ref, ref.blank(), confirmed, changed=True)
    if "operation" not in write.patch:
        before, after = ({**ref.blank(), "operation": {"phase": phase}} for phase in ("Running", "Terminating"))
        return Change(ref, before, after, changed=True)
    operation = {key: value for key, value in write.patch["operation"].items() if key != "info"}
    return Change(ref, ref.blank(), {**ref.blank(), "operation": operation}, changed=True)


class View:
    def __init__(self, session: Session, read: Callable[[Object], Application]) -> None:
        self._session = session
        self._read = read
        self._watches: dict[str | None, Watch] = {}
        self._only: dict[str | None, str | None] = {}

    def open(self, namespace: str | None, *, name: str | None = None, selector: str | None = None) -> None:
        if namespace in self._watches:
            self._watches.pop(namespace).__exit__()
        watch = Watch(self._session.client, APPLICATION, namespace, name=name, selector=selector, trim=self._trim)
        self._watches[namespace], self._only[namespace] = watch.__enter__(), name

    def covers(self, ref: Ref) -> bool:
        return ref.namespace in self._watches and self._only[ref.namespace] in (None, ref.name)

    def close(self) -> None:
        for watch in self._watches.values():
            watch.__exit__()

    @property
    def outage(self) -> str | None:
        return next((watch.outage for watch in self._watches.values() if watch.outage), None)

    def get(self, ref: Ref) -> Application | None:
        watch = self._watches.get(ref.namespace)
        return _state(watch.objects.get(ref)) if watch else None

    def states(self, namespace: str | None) -> Iterator[Application]:
        return (obj["state"] for obj in self._watches[namespace].objects.values())

    def changes(self, timeout: float) -> list[tuple[Ref, Application | None]]:
        """Every version since the last call, in order. None is a deletion."""
        if not self._watches:
            time.sleep(max(0.0, timeout))
        timeout = timeout if len(self._watches) == 1 else min(timeout, _TURN)
        return [(ref, _state(obj)) for watch in self._watches.values() for ref, obj in watch.changes(timeout)]

    def _trim(self, app: Object) -> Object:
        return {
            "metadata": {key: app["metadata"][key] for key in ("name", "namespace", "uid")},
            "state": self._read(app),
        }


def _state(obj: Object | None) -> Application | None:
    return obj["state"] if obj else None


class Progress:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._next = time.monotonic() + _QUIET_SECONDS
        self._latest: Tracker | None = None
        self._shown = ""

    def show(self, changed: Sequence[Tracker], ended: int, total: int) -> None:
        self._latest = next((tracker for tracker in changed if not tracker.result), self._latest)
        if self._latest is None or ended == total or time.monotonic() < self._next:
            return
        parts = [f"{ended} of {total} Applications done."] if total > 1 else []
        if not self._latest.result:
            parts.append(f"{self._latest.ref}: waiting for {self._latest.waiting_for.splitlines()[0]}")
        line = " ".join(parts)
        if line != self._shown:
            self._session.progress(line)
            self._shown, self._next = line, time.monotonic() + _INTERVAL
