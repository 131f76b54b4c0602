"""The state machine of one Application. It sends nothing: it is shown states, and answers with the next write.

An action goes: fresh comparison, decision, operation, fresh comparison, verdict. A comparison is fresh once the
controller has removed a refresh annotation that this tracker set after the last change of spec or operation.
"""

from __future__ import annotations

import enum
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace

from .._base.fields import Object
from .._kube.objects import Ref
from .._model.application import DELETION_APPROVED, HYDRATE, Application, commits_of, sources_digest
from .._model.kinds import REFRESH
from .._model.status import (
    RECHECK,
    Expected,
    Judgement,
    Verdict,
    awaits_confirmation,
    has_released_sources,
    is_blocked,
    judge,
    judge_comparison,
    judge_operation,
    judge_running,
    live_commits,
    resolved,
    same_revisions,
)
from .._model.sync import (
    INITIATOR,
    Refusal,
    SyncPlan,
    SyncResult,
    awaited_operation,
    awaited_refresh,
    check_revision_count,
    failure_message,
    follows_spec,
    operation_for,
    rollback_entry,
    rollback_request,
    sync_request,
    timeout_advice,
)
from .windows import window_advice

# Says why a sync window forbids a manual (True) or automated sync of the Application now, if one does.
WindowCheck = Callable[[Application, bool], str | None]  # pylint: disable=unsupported-binary-operation


class Stage(enum.Enum):
    DECIDING = enum.auto()
    OPERATING = enum.auto()
    OBSERVING = enum.auto()


class Comparison(enum.Enum):
    STALE = enum.auto()
    REQUESTED = enum.auto()
    FRESH = enum.auto()


class Purpose(enum.Enum):
    # Starting or terminating one.
    OPERATION = enum.auto()
    REFRESH = enum.auto()
    REMINDER = enum.auto()
    CONFIRMATION = enum.auto()
    # Of the task's own operation, before it has begun.
    WITHDRAWAL = enum.auto()


@dataclass(frozen=True)
class Write:
    """A merge patch that holds only for the version in `seen`."""

    seen: Application
    patch: Object
    purpose: Purpose = Purpose.OPERATION

    @property
    def is_refresh(self) -> bool:
        return self.purpose in (Purpose.REFRESH, Purpose.REMINDER)


class Tracker:
    def __init__(self, ref: Ref, plan: SyncPlan, closed_window: WindowCheck) -> None:
        self.ref = ref
        self.plan = plan
        self.state: Application | None = None
        self.result: SyncResult | None = None
        self.stage = Stage.OBSERVING if plan.action == "wait" else Stage.DECIDING
        self.comparison = Comparison.REQUESTED if plan.asked_refresh else Comparison.STALE
        self.waiting_for = "it to appear"
        # When `advance` must be called again, even if nothing has changed.
        self.alarm: float | None = None
        # The operation or termination, once it is known to be written.
        self.written: Write | None = None
        self.confirmed: Write | None = None
        self.operation_id = uuid.uuid4().hex
        self._closed_window = closed_window
        self._expected = Expected(
            plan.revisions,
            pinned=any(plan.revisions),
            partial=bool(plan.resources),
            trust_synced=plan.trust_synced,
            accept_suspended=plan.accept_suspended,
        )
        self._has_asked_hydrator = False
        # What holds the running operation up, and from when on that counts.
        self._stall: tuple[str, float] | None = None
        self._unanswered: Write | None = None
        self._superseded_by: str | None = None
        self._doubted: Verdict | None = None

    def see(self, state: Application) -> None:
        """Takes every version in order, so that an operation's end is not missed when another follows at once."""
        before, asked = self.state, self.plan.asked
        if (before and state.version <= before.version) or (asked and state.version < asked.version):
            return
        if self.plan.held and state.auto_sync:
            state = replace(state, policy={**(state.policy or {}), "automated": None})
        self.state = state
        if self.result:
            return
        if state.deleting or (before and before.uid != state.uid):
            self.vanish()
            return
        if asked and state.exact_digest != asked.digest:
            self.fail(
                "its spec was changed while the task waited, so the task's own is not the one that is live",
                "If an ApplicationSet or a parent Application manages it, make the change there.",
            )
            return
        if before and self._outdates_comparison(before, state):
            self.comparison, self._doubted = Comparison.STALE, None
        elif self.comparison is Comparison.REQUESTED and not state.refreshing:
            self.comparison = Comparison.FRESH
        if self._unanswered:
            self._settle_unanswered(self._unanswered, state)
        if self.written and self.plan.action != "terminate":
            self._follow_operation(state)

    def _outdates_comparison(self, before: Application, state: Application) -> bool:
        operated = before.busy != state.busy or before.operation != state.operation
        is_other_source = (before.exact_digest, before.hydration) != (state.exact_digest, state.hydration)
        return is_other_source or (operated and self.plan.action != "refresh")

    def _settle_unanswered(self, write: Write, state: Application) -> None:
        """Only an untouched operation proves that the write was lost. In doubt, there is no second one."""
        self._unanswered = None
        if (state.busy, state.operation) != (write.seen.busy, write.seen.operation):
            self._begin(write)

    def _follow_operation(self, state: Application) -> None:
        operation = state.operation
        if operation is None or operation.id != self.operation_id:
            if operation is not None or self.stage is Stage.OPERATING:
                self._superseded_by = operation.initiator if operation else "a write that removed it"
            self.stage = Stage.OBSERVING
        elif self.stage is Stage.OPERATING and operation.failed:
            self._conclude(judge_operation(operation))
        elif self.stage is Stage.OPERATING and operation.succeeded:
            self._expected = replace(self._expected, commits=operation.commits)
            self.stage = Stage.OBSERVING

    def wrote(self, write: Write, stored: Application) -> None:
        if write.purpose is Purpose.REFRESH:
            self.comparison, self._has_asked_hydrator = Comparison.REQUESTED, True
        elif write.purpose is Purpose.CONFIRMATION:
            self.confirmed = write
        elif write.purpose is Purpose.WITHDRAWAL:
            self.written = None
            self.fail(
                self._closed_window(stored, True) or "Argo CD holds its sync, because a sync window is closed",
                "The sync was withdrawn, so it does not start when the window opens. Run again then.",
            )
        elif write.purpose is Purpose.OPERATION:
            self._unanswered = None
            self._begin(write)
        self.see(stored)

    def may_have_written(self, write: Write) -> None:
        if write.purpose is Purpose.OPERATION:
            self._unanswered = write

    def _begin(self, write: Write) -> None:
        self.written, self.stage = write, Stage.OPERATING
        self._expected = replace(self._expected, operation=self.operation_id)

    def advance(self, now: float) -> Write | None:
        """Acts on the last state seen."""
        if self.result or self.state is None:
            return None
        try:
            return self._advance(self.state, now)
        except Refusal as refusal:
            self.fail(str(refusal), refusal.advice)
            return None

    def _advance(self, state: Application, now: float) -> Write | None:
        action = self.plan.action
        if action == "terminate":
            return self._terminate(state)
        check_revision_count(state, self.plan)
        is_asked = self.written or (action == "refresh" and state.refreshing)
        if is_asked and not self.plan.wait:
            self._conclude(Verdict(Judgement.DONE))
            return None
        if state.busy and action != "refresh":
            return self._await_operation(state, now)
        self._stall = None
        if self._doubted and self.alarm is not None and now >= self.alarm:
            self.comparison, self.alarm = Comparison.STALE, None
        if self.comparison is not Comparison.FRESH:
            return self._refresh(state)
        if self._is_passed_over(state):
            self.stage = Stage.DECIDING
        if self.stage is Stage.DECIDING:
            problem = judge_comparison(state, needs_source=follows_spec(state, self.plan))
            if problem or action == "refresh":
                self._weigh(problem or Verdict(Judgement.DONE), now)
                return None
            if write := self._decide(state):
                return write
        self._weigh(judge(state, self._expected) if self.plan.wait else Verdict(Judgement.DONE), now)
        return None

    def _is_passed_over(self, state: Application) -> bool:
        if not self.plan.completes_auto_sync or self.written or not state.auto_sync:
            return False
        return state.compared and state.in_sync and not has_released_sources(state)

    def _await_operation(self, state: Application, now: float) -> Write | None:
        if self.plan.confirm_deletion and awaits_confirmation(state):
            return _confirmation(state)
        initiator = state.operation.initiator if state.operation else ""
        if not self.plan.wait and initiator != "auto-sync":
            raise Refusal(
                f"an operation that {initiator} started is still running",
                "Set 'wait: true' to queue behind it, or stop it with 'action: terminate'.",
            )
        self.waiting_for = awaited_operation(state, is_own=self.stage is Stage.OPERATING)
        operation = state.operation
        if operation and operation.id == self.operation_id and is_blocked(operation):
            # The controller says so for a moment even where manual syncs are allowed.
            if self._has_lasted("window", RECHECK, now) and not operation.has_acted:
                return Write(state, {"operation": None, "status": {"operationState": None}}, Purpose.WITHDRAWAL)
        elif verdict := judge_running(state):
            if self._has_lasted(verdict.advice, verdict.patience, now):
                self._conclude(verdict)
        else:
            self._stall = None
        return None

    def _has_lasted(self, cause: str, seconds: float, now: float) -> bool:
        if self._stall is None or self._stall[0] != cause:
            self._stall = (cause, now + seconds)
            self.alarm = now + seconds
        return now >= self._stall[1]

    def _refresh(self, state: Application) -> Write | None:
        if self._doubted is None:
            self.waiting_for = awaited_refresh(state)
        # The comparison that answers an earlier request may have begun before the change that matters here.
        if state.refreshing:
            return None
        is_hard = self.plan.hard_refresh and not self.written
        annotations = {REFRESH: "hard" if is_hard else "normal"}
        if state.hydration and not self._has_asked_hydrator:
            # A refresh alone does not look at the dry source.
            annotations[HYDRATE] = "normal"
        return Write(state, {"metadata": {"annotations": annotations}}, Purpose.REFRESH)

    def reminder(self) -> Write | None:
        """For a silent controller. It can overlook a write that follows its own at once, until the next change."""
        state = self.state
        if self.result or state is None or state.paused:
            return None
        is_pending = state.operation is not None and state.busy and not state.operation.phase
        if state.refresh != "normal" and (state.refreshing or not is_pending):
            return None
        # Any value but "hard" asks for a normal refresh.
        annotations = {REFRESH: "again" if state.refreshing else "normal"}
        return Write(state, {"metadata": {"annotations": annotations}}, Purpose.REMINDER)

    def _decide(self, state: Application) -> Write | None:
        if self.plan.action == "rollback":
            entry = rollback_entry(state, self.plan)
            request = rollback_request(state, self.plan, entry)
            self._expected = replace(
                self._expected,
                commits=commits_of(entry),
                pinned=True,
                sources_digest=sources_digest(entry),
                trust_synced=True,
            )
            if request is None and state.operation:
                self._expected = replace(self._expected, operation=state.operation.id)
        else:
            request = sync_request(state, self.plan)
            self._expected = replace(self._expected, commits=resolved(self.plan.revisions, state))
        if request is None:
            self.stage = Stage.OBSERVING
            return None
        if window := self._closed_window(state, True):
            raise Refusal(window, window_advice(window))
        operation = operation_for(state, self.plan, request, self.operation_id)
        # The controller merges into the old state, so whatever that held would leak into this operation.
        return Write(state, {"operation": operation, "status": {"operationState": None}})

    def _terminate(self, state: Application) -> Write | None:
        operation = state.operation
        first = self.written.seen.operation if self.written else operation
        if not state.busy or not operation or not first or first.started_at != operation.started_at:
            self._conclude(Verdict(Judgement.DONE))
            return None
        self.waiting_for = awaited_operation(state, is_own=False)
        if operation.phase in ("Running", "Terminating") and self.plan.held and operation.initiator == "auto-sync":
            # Under the window, the controller does not even terminate an operation that it takes for automated.
            by_hand = {"operation": {"initiatedBy": {"automated": None, "username": INITIATOR}}}
            return Write(state, {"status": {"operationState": {"phase": "Terminating", **by_hand}}})
        if operation.phase == "Running":
            return Write(state, {"status": {"operationState": {"phase": "Terminating"}}})
        if operation.phase and not self.plan.wait:
            self._conclude(Verdict(Judgement.DONE))
        return None

    def _weigh(self, verdict: Verdict, now: float) -> None:
        self.waiting_for = verdict.reason if verdict.kind is Judgement.WAITING else _second_look(verdict)
        doubted, self._doubted = self._doubted, verdict if verdict.patience else None
        # The text may differ from one comparison to the next, by a port or a temporary folder.
        is_repeated = doubted is not None and replace(doubted, reason=verdict.reason) == verdict
        if verdict.kind is not Judgement.WAITING and (not verdict.patience or (is_repeated and self.alarm is None)):
            self._conclude(verdict)
        elif verdict.patience and (not is_repeated or self.alarm is None):
            self.alarm = now + verdict.patience

    def predict(self) -> None:
        """Check mode: the decision on the stored status, with no fresh comparison."""
        state = self.state
        if self.result or state is None:
            self.vanish()
            return
        try:
            check_revision_count(state, self.plan)
            if self.plan.action == "terminate":
                self.written = self._terminate(state)
            elif self.plan.action != "refresh" and awaits_confirmation(state):
                self.confirmed = self._await_operation(state, 0)
            elif self.plan.action in ("sync", "rollback"):
                self.written = self._decide(state)
        except Refusal as refusal:
            self.fail(str(refusal), refusal.advice)
        self._conclude(Verdict(Judgement.DONE))

    def vanish(self) -> None:
        if self.state is None:
            self.fail("it does not exist", "Check its name and namespace.", gone=True)
        else:
            self.fail("it was deleted", "Create it again, or leave it out.", gone=True)

    def give_up(self, seconds: float, outage: str | None) -> None:
        awaited = f"the API server. {outage}" if outage else self.waiting_for
        state = self.state
        is_compared = self.comparison is Comparison.FRESH or self._doubted is not None
        is_held = state and state.auto_sync and state.sync == "OutOfSync" and not state.busy and not outage
        if state and is_held and is_compared and (window := self._closed_window(state, False)):
            awaited = f"auto-sync, but {window}"
        advice = timeout_advice(state, is_compared=is_compared)
        self.fail(f"gave up after {seconds:g} s, waiting for {awaited}", advice, timed_out=True, diagnose=not outage)

    def _conclude(self, verdict: Verdict) -> None:
        if verdict.kind is Judgement.FAILED:
            self.fail(verdict.reason, verdict.advice, held=verdict.held)
        elif self.result is None:
            self.result = self._result()

    def fail(
        self,
        cause: str,
        advice: str,
        *,
        gone: bool = False,
        timed_out: bool = False,
        held: bool = False,
        diagnose: bool = True,
    ) -> None:
        if self._superseded_by:
            advice = f"The task's operation was superseded by {self._superseded_by}. {advice}"
        if self.result is None:
            message = failure_message(self.ref, self.state, cause, advice, diagnose=diagnose)
            self.result = replace(self._result(), failure=message, gone=gone, timed_out=timed_out, held=held)

    def _result(self) -> SyncResult:
        state = self.state
        commits = () if state is None else live_commits(state)
        if state and self.plan.action == "refresh":
            commits = state.commits
        elif state and state.operation and state.operation.succeeded and not state.auto_sync:
            # Two commits may render alike, and then the comparison names the newer one.
            is_expected = same_revisions(self._expected.commits, state.operation.commits)
            commits = state.operation.commits if is_expected and any(self._expected.commits) else commits
        changed = bool(self.written or self.confirmed)
        return SyncResult(self.ref, state, commits, changed=changed, superseded_by=self._superseded_by)


def _confirmation(state: Application) -> Write:
    """With the operation's own time, it holds whatever our clock says, and for no later operation."""
    started_at = state.operation.started_at if state.operation else ""
    return Write(state, {"metadata": {"annotations": {DELETION_APPROVED: started_at}}}, Purpose.CONFIRMATION)


def _second_look(verdict: Verdict) -> str:
    return f"a second comparison, since {verdict.reason}" if verdict.reason else "a second comparison"
