"""An app of apps, followed down to its leaves as they appear."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from .._base.errors import Failure
from .._base.fields import Object
from .._base.threads import attempt_all
from .._kube.objects import Ref, annotations_of, labels_of
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._model.application import TRACKING_ID, Application
from .._model.kinds import APPLICATION, LOCAL_NAME, LOCAL_SERVER
from .._model.sync import SyncPlan, SyncResult
from .applicationsets import wait_generated
from .monitor import Monitor
from .owners import generating_set
from .tracker import Comparison, Stage, Tracker


class Children:
    """Each Application is started once, so a cycle ends."""

    def __init__(self, session: Session, monitor: Monitor, plan: SyncPlan, deadline: Deadline) -> None:
        self._session = session
        self._monitor = monitor
        self._plan = plan
        self._deadline = deadline
        self._known: set[tuple[Ref, Ref]] = set()
        self._unopened_sets: list[Ref] = []

    def run(self, roots: Iterable[Ref]) -> dict[Ref, SyncResult]:
        self._monitor.on_change = self._follow
        outcomes = self._monitor.run(dict.fromkeys(roots, self._plan), self._deadline)
        while self._unopened_sets:
            sets, self._unopened_sets = self._unopened_sets, []
            for ref, error in zip(sets, attempt_all(self._await_set, sets), strict=True):
                if isinstance(error, Failure):
                    outcomes[ref] = SyncResult(ref, None, failure=str(error))
            for child in self._generated({ref for ref in sets if ref not in outcomes}):
                self._start(child)
            outcomes.update(self._monitor.run({}, self._deadline))
        return outcomes

    def _await_set(self, ref: Ref) -> None:
        wait_generated(self._session, self._deadline, [Change(ref, None, None, changed=False)])

    def _generated(self, sets: set[Ref]) -> list[Ref]:
        """A set's status lists at most 5,000, so its Applications are found by their owner."""
        return [
            APPLICATION.ref_of(app)
            for namespace in sorted({str(ref.namespace) for ref in sets})
            for app in self._session.client.list(APPLICATION, namespace, metadata_only=True, trim=_ownership)
            if generating_set(app) in sets
        ]

    def _follow(self, ref: Ref) -> None:
        tracker = self._monitor.trackers.get(ref)
        if tracker and tracker.state:
            for child in settled_children(tracker, tracker.state):
                if (ref, child) not in self._known:
                    self._adopt(tracker.state, child)

    def _adopt(self, parent: Application, child: Ref) -> None:
        self._known.add((parent.ref, child))
        if not _deploys_here(parent) and not _is_tracked(self._session.client.get(child), parent):
            return
        if child.kind == APPLICATION:
            self._start(child)
        else:
            self._unopened_sets.append(child)

    def _start(self, ref: Ref) -> None:
        if ref not in self._monitor.trackers:
            # Revisions and resources mean something only in the root's source.
            self._monitor.start(ref, replace(self._plan, revisions=(), resources=()), self._deadline)


def _ownership(app: Object) -> Object:
    return {"metadata": {key: app["metadata"].get(key) for key in ("name", "namespace", "ownerReferences")}}


def settled_children(tracker: Tracker, state: Application) -> tuple[Ref, ...]:
    """Those whose spec the parent is done with. An earlier look would judge a child by its previous spec."""
    if tracker.outcome:
        return () if tracker.outcome.failure else state.children
    if tracker.stage is Stage.OPERATING and state.operation and state.operation.id == tracker.operation_id:
        # A later sync wave may be waiting for their health.
        return state.operation.applied_children
    is_synced = tracker.stage is Stage.OBSERVING and tracker.comparison is Comparison.FRESH and state.in_sync
    return state.children if is_synced and not state.busy else ()


def _deploys_here(parent: Application) -> bool:
    return parent.cluster_name == LOCAL_NAME or parent.server.rstrip("/") == LOCAL_SERVER


def _is_tracked(child: Object | None, parent: Application) -> bool:
    """A parent may deploy to another Argo CD's cluster, where a child has the name of an unrelated one here."""
    marks = {annotations_of(child).get(TRACKING_ID, "").partition(":")[0], *labels_of(child).values()}
    return not marks.isdisjoint((parent.ref.name, f"{parent.ref.namespace}_{parent.ref.name}"))
