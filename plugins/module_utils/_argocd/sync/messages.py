"""What a failed sync or wait says."""

from __future__ import annotations

from collections.abc import Sequence

from ..._kube.batch import summary
from ..._kube.objects import Ref
from ..doctor.symptoms import fixes_for
from ..kinds import SKIP_RECONCILE
from .plan import Outcome
from .state import State


def failure_message(ref: Ref, state: State | None, cause: str, advice: str, *, diagnose: bool = True) -> str:
    """Every failure of one Application is worded here. Only Argo CD's words are diagnosed, not our own requests'."""
    separator = "\n" if "\n" in cause else " "
    next_steps = " ".join(filter(None, (advice, fixes_for(cause) if diagnose else None)))
    return f"{ref}: {cause.rstrip('.')}.{separator}{next_steps}".rstrip()


def failures_message(failed: Sequence[Outcome], total: int) -> str:
    details = summary(outcome.failure for outcome in failed)
    return details if total == 1 else f"{len(failed)} of {total} Applications failed.\n{details}"


def awaited_refresh(state: State) -> str:
    if state.ignored:
        return f"Argo CD's controller, which ignores it because of the annotation {SKIP_RECONCILE}"
    return "Argo CD's application controller to answer a refresh request"


def awaited_operation(state: State, *, is_own: bool) -> str:
    operation = state.operation
    whose = "its sync" if is_own or operation is None else f"the operation that {operation.initiator} started"
    if operation is None or not operation.phase:
        return f"Argo CD's application controller to take up {whose}"
    return f"{whose}, which is {operation.phase}" + (f": {operation.message}" if operation.message else "")


def timeout_advice(state: State | None, *, is_compared: bool) -> str:
    if state and state.busy and state.operation and state.operation.phase:
        return "The operation goes on. Wait again, raise 'wait_timeout', or stop it with 'action: terminate'."
    if state and (state.busy or not is_compared):
        return (
            "Check that the controller runs, and that it serves this namespace (application.namespaces). "
            "If it is only busy, raise 'wait_timeout'."
        )
    return "Mend that, or raise 'wait_timeout', and run again."
