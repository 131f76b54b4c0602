"""Writing access settings where they last: to the ArgoCD resource under an operator, else to the objects it feeds."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ..._kube.errors import Failure, listing
from ..._kube.goals import Edit
from ..._kube.objects import Object, Ref, dig
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._operator.kinds import ARGOCD
from ..._operator.waiting import wait_for_operator


def edit_argocd(session: Session, argocd: Object, change_spec: Callable[[Object], None]) -> Change:
    ref = ARGOCD.ref_of(argocd)

    def changed(current: Object | None) -> Object:
        if current is None:
            raise Failure(f"{ref} was deleted while the task ran. Create it again with gitops.argocd.instance.")
        spec = current.get("spec") or {}
        change_spec(spec)
        return {**current, "spec": spec} if spec else current

    return reconcile(session, Edit(ref, changed), {ref: argocd})


def wait_for_keys(
    session: Session, deadline: Deadline, change: Change, target: Ref, expected: Callable[[Object], Mapping[str, str]]
) -> None:
    """Until the ConfigMap `target` has the keys that `expected` gives for the spec."""

    def pending(argocd: Object) -> str | None:
        data = dig(session.client.get(target), "data", default={})
        keys = expected(dig(argocd, "spec", default={}))
        lagging = [key for key, value in keys.items() if data.get(key, "") != value]
        return f"the operator to bring {listing(lagging)} from {change.ref} to {target.name}" if lagging else None

    wait_for_operator(session, deadline, change, pending)
