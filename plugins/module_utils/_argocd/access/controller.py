"""Who the application controller is to Kubernetes."""

from __future__ import annotations

from contextlib import suppress

from ..._kube.errors import Forbidden
from ..._kube.kinds import SERVICE_ACCOUNT
from ..._kube.objects import Ref, dig
from ..._kube.session import Session
from ..._operator.argocds import find_argocd
from ..._operator.workloads import WORKLOADS

_DEFAULT_NAME = "argocd-application-controller"
_SELECTOR = "app.kubernetes.io/component=application-controller"


def controller_account(session: Session, namespace: str) -> Ref:
    """The ServiceAccount that the controller runs as. Where its workload cannot be read, the one that it would get."""
    return SERVICE_ACCOUNT.ref(_name_in_workload(session, namespace) or _usual_name(session, namespace), namespace)


def _name_in_workload(session: Session, namespace: str) -> str | None:
    with suppress(Forbidden):
        # Lazily, since it is nearly always a StatefulSet.
        for workload in (obj for kind in WORKLOADS for obj in session.client.list(kind, namespace, selector=_SELECTOR)):
            # Never the namespace's default account, which every other pod there gets too.
            if name := dig(workload, "spec", "template", "spec", "serviceAccountName"):
                return str(name)
    return None


def _usual_name(session: Session, namespace: str) -> str:
    argocd = find_argocd(session, namespace)
    return f"{argocd['metadata']['name']}-{_DEFAULT_NAME}" if argocd else _DEFAULT_NAME
