"""Creating the namespace that a task installs into."""

from __future__ import annotations

from .errors import Forbidden
from .goals import Resource
from .kinds import NAMESPACE
from .reconcile import reconcile
from .session import Session


def ensure_namespace(session: Session, name: str) -> None:
    ref = NAMESPACE.ref(name)
    try:
        current = session.client.get(ref)
    except Forbidden:
        # A user with rights in only this namespace need not be allowed to read it.
        return
    reconcile(session, Resource(ref), {ref: current} if current else {})
