"""`wait: true` of the modules that write Applications."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..._kube.errors import Failure, TimedOut
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from .messages import failures_message
from .monitor import Monitor
from .plan import Outcome, Plan


def wait_healthy(session: Session, refs: Iterable[Ref], deadline: Deadline, **result: Any) -> dict[Ref, Outcome]:
    """Waits until each is Synced and Healthy by a fresh comparison. It starts no sync. Empty in check mode."""
    plans = dict.fromkeys(refs, Plan("wait"))
    if session.check_mode or not plans:
        return {}
    with Monitor(session, plans) as monitor:
        outcomes = monitor.run(plans, deadline)
    raise_failures([outcome for outcome in outcomes.values() if outcome.failure], len(outcomes), **result)
    return outcomes


def raise_failures(failed: Sequence[Outcome], total: int, /, **result: Any) -> None:
    if failed:
        kind = TimedOut if all(outcome.timed_out for outcome in failed) else Failure
        details = {"errors": [item.failure for item in failed], "failed_names": [item.ref.name for item in failed]}
        raise kind(failures_message(failed, total), **{**result, **details})
