"""The actions of `application_sync`, with what each does about holds and freezes."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ..._apps.freezes import check_thawed, passing_states, recent_project
from ..._apps.monitor import Monitor
from ..._apps.sync_holds import end_holds, hold_releases, holds_on, is_resolved, may_be_held, still_held
from ..._apps.windows import Windows
from ..._base.fields import Object, dig, grouped
from ..._base.files import short_digest
from ..._base.threads import run_all
from ..._base.times import timestamp
from ..._kube.objects import Ref
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.application import Application, commits_of
from ..._model.freezes import SYNC_HOLD, list_freezes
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
            ended = self._end_frozen_syncs([one for one in states if one.busy and self._is_frozen(one)])
            plans = {ref: replace(plan, held=self._is_paused_by_hold(ref)) for ref, plan in plans.items()}
        elif self.end_hold:
            end_holds(self.session, states)
        elif action != "refresh":
            ended = still_held(self.session, self.monitor, plans, self.deadline)
        ended |= self.monitor.run({ref: plan for ref, plan in plans.items() if ref not in ended}, self.deadline)
        return {**{ref: ended[ref] for ref in plans}, **ended}

    def _is_paused_by_hold(self, ref: Ref) -> bool:
        state = self.monitor.state(ref)
        return bool(state and _is_auto_syncing(state) and holds_on(self.session, state)[1])

    def _is_frozen(self, state: Application) -> bool:
        project = recent_project(self.session, state.ref, state.project, lambda: state.controller_namespace)
        return any(freeze.covers(state) for freeze in list_freezes([project]))

    def _end_frozen_syncs(self, states: list[Application]) -> dict[Ref, SyncResult]:
        """Under a closed window, the controller does not even terminate."""
        changes = run_all(lambda state: edit(self.session, state.ref, _with_operation_ended), states)
        return {
            state.ref: SyncResult(state.ref, state, state.deployed, changed=change.changed)
            for state, change in zip(states, changes, strict=True)
        }

    def _roll_back(self, states: list[Application], plans: Mapping[Ref, SyncPlan]) -> dict[Ref, SyncResult]:
        work = {one.ref: _has_work(one, plans[one.ref]) for one in states}
        # One that will be refused gets no hold.
        by_instance = grouped((one for one in states if work[one.ref] is not None), _instance_of)
        with ExitStack() as passes:
            for namespace, own in by_instance.items():
                due = [one for one in own if work[one.ref]]
                if not all(plan.wait for plan in plans.values()):
                    # The freeze would close on the operation as soon as the task ends.
                    check_thawed(self.session, namespace, due)
                holder = f"{SYNC_HOLD} {short_digest(' '.join(sorted(str(one.ref) for one in own)))}"
                passes.enter_context(passing_states(self.session, namespace, own, holder, {one.ref for one in due}))
            windows = Windows(self.session)
            automated = (one for own in by_instance.values() for one in own if one.auto_sync)
            self._hold([one for one in automated if not (work[one.ref] and windows.closed(one, True))])
            aimed = {ref: _aimed(state, plan) for ref, plan in plans.items() if (state := self.monitor.state(ref))}
            return self.monitor.run({**plans, **aimed}, self.deadline)

    def _hold(self, states: list[Application]) -> None:
        """First, since a comparison may start auto-sync."""
        for namespace, own in grouped(states, _instance_of).items():
            hold_releases(self.session, namespace, own)
        if self.session.check_mode or not states:
            return
        # The status may have been old, and a commit that was there before the rollback is no new release.
        compared = self.monitor.run({one.ref: SyncPlan("refresh") for one in states}, self.deadline)
        fresh = [result.state for result in compared.values() if result.state and not result.gone]
        for namespace, own in grouped(filter(is_resolved, fresh), _instance_of).items():
            hold_releases(self.session, namespace, own)
        # The hold has paused these for good.
        running = [one.ref for one in fresh if _is_auto_syncing(one)]
        self.monitor.run(dict.fromkeys(running, SyncPlan("terminate", held=True)), self.deadline)


def _instance_of(state: Application) -> str:
    return state.controller_namespace or str(state.ref.namespace)


def _is_auto_syncing(state: Application) -> bool:
    return state.busy and state.operation is not None and state.operation.initiator == "auto-sync"


def _aimed(state: Application, plan: SyncPlan) -> SyncPlan:
    """After a sync that did not succeed, the target is the last deployment, unless that is the one to get away from."""
    plan, operation = replace(plan, held=True), state.operation
    if plan.history_id is not None or plan.revisions or not operation or not (operation.failed or state.busy):
        return plan
    same = [entry for entry in state.history if commits_of(entry) == operation.commits]
    if operation.action == "rollback" and same:
        return replace(plan, history_id=same[-1].get("id", 0))
    is_healing = operation.initiator == "auto-sync" and not operation.whole
    if is_healing and len(state.history) > 1 and state.history[-1] in same:
        return replace(plan, history_id=state.history[-2].get("id", 0))
    return plan


def _has_work(state: Application, plan: SyncPlan) -> bool | None:
    """None where the rollback will be refused."""
    plan = _aimed(state, plan)
    # As it will be under the hold, and once a running operation has ended.
    operation = replace(state.operation, phase="Failed") if state.busy and state.operation else state.operation
    state = replace(state, policy=None, operation=operation)
    try:
        return rollback_request(state, plan, rollback_entry(state, plan)) is not None
    except Refusal:
        return None


def _with_operation_ended(application: Object | None) -> Object | None:
    if application and (operation := application.pop("operation", None)) is not None:
        state = dig(application, "status", "operationState", default={})
        state = state if state.get("phase") in ("Running", "Terminating") else {"startedAt": timestamp()}
        ending = {"phase": "Failed", "message": "Operation terminated during a freeze", "finishedAt": timestamp()}
        application.setdefault("status", {})["operationState"] = {"operation": operation, **state, **ending}
    return application
