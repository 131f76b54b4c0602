"""An app of apps, followed down to its leaves as they appear."""

from __future__ import annotations

from dataclasses import replace

from ..._kube.objects import Ref
from ..._kube.waiting import Deadline
from ..kinds import APPLICATION, LOCAL_NAME, LOCAL_SERVER
from .monitor import Monitor
from .plan import Plan
from .state import State
from .tracker import Comparison, Stage, Tracker


class Family:
    """Set `follow` as the monitor's `on_change`. Each Application is started once, so a cycle ends."""

    def __init__(self, monitor: Monitor, plan: Plan, deadline: Deadline) -> None:
        self._monitor = monitor
        # Revisions and resources mean something only in the parent's source.
        self._plan = replace(plan, revisions=(), resources=())
        self._deadline = deadline
        self._known: set[Ref] = set()

    def follow(self, ref: Ref) -> None:
        tracker = self._monitor.trackers.get(ref)
        state = self._monitor.state(ref)
        if tracker is None and state and state.generator in self._known:
            self._start(ref)
        if tracker is None or tracker.state is None:
            return
        for child in settled_children(tracker, tracker.state):
            if child not in self._known:
                self._monitor.cover(APPLICATION.ref(child.name, child.namespace))
                self._adopt(tracker.state, child)

    def _adopt(self, parent: State, child: Ref) -> None:
        if child.kind == APPLICATION:
            if _deploys_here(parent) or _is_tracked(self._monitor.state(child), parent):
                self._known.add(child)
                self._start(child)
        elif _deploys_here(parent):
            self._known.add(child)
            for state in self._monitor.view.states(child.namespace):
                if state.generator == child:
                    self._start(state.ref)

    def _start(self, ref: Ref) -> None:
        if ref not in self._monitor.trackers:
            self._monitor.start(ref, self._plan, self._deadline)


def settled_children(tracker: Tracker, state: State) -> tuple[Ref, ...]:
    """Those whose spec the parent is done with. An earlier look would judge a child by its previous spec."""
    if tracker.outcome:
        return () if tracker.outcome.failure else state.children
    if tracker.stage is Stage.OPERATING and state.operation and state.operation.id == tracker.operation_id:
        # A later sync wave may be waiting for their health.
        return state.operation.applied_children
    is_synced = tracker.stage is Stage.OBSERVING and tracker.comparison is Comparison.FRESH and state.sync == "Synced"
    return state.children if is_synced and not state.busy else ()


def _deploys_here(parent: State) -> bool:
    destination = parent.destination or {}
    return destination.get("name") == LOCAL_NAME or destination.get("server", "").rstrip("/") == LOCAL_SERVER


def _is_tracked(child: State | None, parent: State) -> bool:
    """A parent may deploy to another Argo CD's cluster, where a child has the name of an unrelated one here."""
    names = (parent.ref.name, f"{parent.ref.namespace}_{parent.ref.name}")
    return child is not None and any(name in child.tracked_by for name in names)
