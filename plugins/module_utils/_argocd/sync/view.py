"""The States of Applications, kept current by one watch for each namespace."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator

from ..._kube.objects import Object, Ref
from ..._kube.session import Session
from ..._kube.watch import Watch
from ..kinds import APPLICATION
from .state import State

# With several watches, none can be waited on for long.
_TURN = 0.02


class View:
    def __init__(self, session: Session, read: Callable[[Object], State]) -> None:
        self._session = session
        self._read = read
        self._watches: dict[str | None, Watch] = {}
        self._only: dict[str | None, str | None] = {}

    def open(self, namespace: str | None, *, name: str | None = None, selector: str | None = None) -> None:
        if namespace in self._watches:
            self._watches.pop(namespace).__exit__()
        watch = Watch(self._session.client, APPLICATION, namespace, name=name, selector=selector, trim=self._trim)
        self._watches[namespace], self._only[namespace] = watch.__enter__(), name

    def covers(self, ref: Ref) -> bool:
        return ref.namespace in self._watches and self._only[ref.namespace] in (None, ref.name)

    def close(self) -> None:
        for watch in self._watches.values():
            watch.__exit__()

    @property
    def outage(self) -> str | None:
        return next((watch.outage for watch in self._watches.values() if watch.outage), None)

    def get(self, ref: Ref) -> State | None:
        watch = self._watches.get(ref.namespace)
        return _state(watch.objects.get(ref)) if watch else None

    def states(self, namespace: str | None) -> Iterator[State]:
        return (obj["state"] for obj in self._watches[namespace].objects.values())

    def changes(self, timeout: float) -> list[tuple[Ref, State | None]]:
        """Every version since the last call, in order. None is a deletion."""
        if not self._watches:
            time.sleep(max(0.0, timeout))
        timeout = timeout if len(self._watches) == 1 else min(timeout, _TURN)
        return [(ref, _state(obj)) for watch in self._watches.values() for ref, obj in watch.changes(timeout)]

    def _trim(self, app: Object) -> Object:
        return {
            "metadata": {key: app["metadata"][key] for key in ("name", "namespace", "uid")},
            "state": self._read(app),
        }


def _state(obj: Object | None) -> State | None:
    return obj["state"] if obj else None
