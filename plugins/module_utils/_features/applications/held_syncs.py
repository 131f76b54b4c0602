"""The actions of `application_sync`, with what each does about holds and freezes."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ..._apps.freezes import check_thawed, passing_states, recent_project
from ..._apps.holds import end_paused_syncs
from ..._apps.monitor import Monitor
from ..._apps.sync_holds import end_holds, hold_releases, holds_on, is_resolved, may_be_held, still_held
from ..._apps.windows import Windows
from ..._base.fields import grouped
from ..._base.files import short_digest
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.application import Application
from ..._model.freezes import FREEZE, SYNC_HOLD, covering
from ..._model.sync import Refusal, SyncPlan, SyncResult, rollback_entry, rollback_request


@dataclass
class HeldSyncs:
    session: Session
    monitor: Monitor
    deadline: Deadline
    end_hold: bool

    def is_held(self, ref: Ref) -> bool:
        state = self.monitor.state(ref)
        return bool(state and may_be_held(state) and holds_on(self.session, state)[1])

    def run(self, plans: Mapping[Ref, SyncPlan]) -> dict[Ref, SyncResult]:
        """As `Monitor.run`. The plans have one action."""
        states = [state for ref in plans if (state := self.monitor.state(ref))]
        action = next((plan.action for plan in plans.values()), "wait")
        if action == "rollback":
            return self._roll_back(states, plans)
        ended: dict[Ref, SyncResult] = {}
        if action == "terminate":
            stopped = end_paused_syncs(self.session, [one.ref for one in states if one.busy and self._is_paused(one)])
            ended = {
                one.ref: SyncResult(one.ref, one, one.deployed, changed=True) for one in states if one.ref in stopped
            }
        elif self.end_hold:
            end_holds(self.session, states)
        elif action != "refresh":
            ended = still_held(self.session, self.monitor, plans, self.deadline)
        ended |= self.monitor.run({ref: plan for ref, plan in plans.items() if ref not in ended}, self.deadline)
        return {**{ref: ended[ref] for ref in plans}, **ended}

    def _is_paused(self, state: Application) -> bool:
        project = recent_project(self.session, state.ref, state.project, lambda: state.controller_namespace)
        is_automated = state.operation is not None and state.operation.initiator == "auto-sync"
        return any(one.kind == FREEZE or is_automated for one in covering(project, state))

    def _roll_back(self, states: list[Application], plans: Mapping[Ref, SyncPlan]) -> dict[Ref, SyncResult]:
        plans = {ref: replace(plan, held=True) for ref, plan in plans.items()}
        work = {one.ref: _has_work(one, plans[one.ref]) for one in states}
        # One that will be refused gets no hold.
        possible = [one for one in states if work[one.ref] is not None]
        by_instance = grouped(possible, _instance_of)
        with ExitStack() as passes:
            for namespace, own in by_instance.items():
                due = [one for one in own if work[one.ref]]
                if not all(plan.wait for plan in plans.values()):
                    # The freeze would close on the operation as soon as the task ends.
                    check_thawed(self.session, namespace, due)
                holder = f"{SYNC_HOLD} {short_digest(' '.join(sorted(str(one.ref) for one in own)))}"
                passes.enter_context(passing_states(self.session, namespace, own, holder, {one.ref for one in due}))
            windows, automated = Windows(self.session), []
            for namespace, own in by_instance.items():
                chosen = [one for one in own if one.auto_sync and not (work[one.ref] and windows.closed(one, True))]
                hold_releases(self.session, namespace, chosen)
                automated += chosen
            ended = self.monitor.run(plans, self.deadline)
        # The status may have been old. A commit that was there before the rollback is no new release.
        compared = [state for one in automated if (state := ended[one.ref].state) and is_resolved(state)]
        for namespace, own in grouped(compared, _instance_of).items() if not self.session.check_mode else ():
            hold_releases(self.session, namespace, own)
        return ended


def _instance_of(state: Application) -> str:
    return state.controller_namespace or str(state.ref.namespace)


def _has_work(state: Application, plan: SyncPlan) -> bool | None:
    """None where the rollback will be refused."""
    if state.busy and state.operation:
        # As it will be once the operation has ended, by itself or because of the hold.
        state = replace(state, operation=replace(state.operation, phase="Failed"))
    try:
        return rollback_request(state, plan, rollback_entry(state, plan)) is not None
    except Refusal:
        return None
