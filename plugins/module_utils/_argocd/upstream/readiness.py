"""When an upstream install is in effect."""

from __future__ import annotations

from ..._kube.errors import Failure, deleted_meanwhile
from ..._kube.kinds import ROUTE
from ..._kube.objects import Object, Ref, condition, dig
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
    return _admission(ref, obj) if ref.kind == ROUTE else rollout_pending(ref, obj)


def _admission(ref: Ref, route: Object) -> str | None:
    routers = [
        item for item in dig(route, "status", "ingress", default=[]) if item.get("host") == route["spec"].get("host")
    ]
    if any(condition({"status": router}, "Admitted") for router in routers):
        return None
    refusals = [condition({"status": router}, "Admitted", "False") for router in routers]
    if refusals and all(refusals):
        cause = str(dig(refusals[0], "message") or dig(refusals[0], "reason")).rstrip(".")
        raise Failure(f"The router refused {ref}: {cause}. Set another 'route.host'.")
    return f"a router to admit {ref}"
