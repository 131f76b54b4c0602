"""The namespaces that an instance lives in."""

from __future__ import annotations

from .._kube.errors import Forbidden
from .._kube.goals import Resource
from .._kube.kinds import NAMESPACE
from .._kube.reconcile import reconcile
from .._kube.session import Session


def ensure_namespace(session: Session, name: str) -> None:
    ref = NAMESPACE.ref(name)
    try:
        current = session.client.get(ref)
    except Forbidden:
        # A user with rights in one namespace only was given that namespace.
        return
    reconcile(session, Resource(ref), {ref: current} if current else {})
