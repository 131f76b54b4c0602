"""When an upstream install is in effect."""

from __future__ import annotations

from ..._kube.errors import deleted_meanwhile
from ..._kube.kinds import ROUTE
from ..._kube.objects import Object, Ref, condition
from ..._kube.routes import admission_pending
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._operator.workloads import WORKLOADS, rollout_pending


def wait_for_crds(session: Session, deadline: Deadline, refs: list[Ref]) -> None:
    left = list(refs)

    def pending() -> str | None:
        left[:] = [ref for ref in left if not condition(session.client.get(ref), "Established")]
        return f"the API server to serve {left[0]}" if left else None

    wait_until(session, deadline, pending)


def wait_for_instance(session: Session, deadline: Deadline, refs: list[Ref]) -> None:
    left = [ref for ref in refs if ref.kind in (*WORKLOADS, ROUTE)]

    def pending() -> str | None:
        reasons = {ref: _pending(ref, session.client.get(ref)) for ref in left}
        left[:] = [ref for ref, reason in reasons.items() if reason]
        return reasons[left[0]] if left else None

    wait_until(session, deadline, pending)


def _pending(ref: Ref, obj: Object | None) -> str | None:
    if obj is None:
        raise deleted_meanwhile(ref)
    return admission_pending(ref, obj) if ref.kind == ROUTE else rollout_pending(ref, obj)
