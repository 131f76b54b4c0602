"""A controller's loop: one pass over everything, shortly after anything that it watches has changed."""

from __future__ import annotations

import contextlib
import threading
import traceback
from collections.abc import Callable, Iterator

from ..api import NETWORK_ERRORS, ApiError, UnknownKindError
from ..cluster import Cluster

# Status stays stale for this long, so a wait that believes it too early is caught.
DELAY = 0.12
_PASSING = (ApiError, UnknownKindError, *NETWORK_ERRORS)


class Loop:
    def __init__(self, cluster: Cluster, name: str, step: Callable[[], None]) -> None:
        self._cluster = cluster
        self._step = step
        self._log = cluster.folder / f"{name}.log"
        self._due = threading.Event()
        self._stopped = threading.Event()
        self._turn = threading.RLock()
        self._watched: set[tuple[str, str]] = set()
        cluster.on_stop(self.stop)

    def start(self) -> None:
        self.wake()
        threading.Thread(target=self._run, daemon=True).start()

    def watch(self, kind: str, selector: str = "") -> None:
        if (kind, selector) not in self._watched:
            self._watched.add((kind, selector))
            threading.Thread(target=self._follow, args=(kind, selector), daemon=True).start()

    def wake(self) -> None:
        self._due.set()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """No pass runs inside this block."""
        with self._turn:
            yield

    def stop(self) -> None:
        self._stopped.set()
        self._due.set()

    def _run(self) -> None:
        while self._due.wait() and not self._stopped.wait(DELAY):
            with self._turn:
                self._due.clear()
                try:
                    self._step()
                except Exception:
                    with contextlib.suppress(OSError), self._log.open("a") as log:
                        traceback.print_exc(file=log)
                    self._due.set()

    def _follow(self, kind: str, selector: str) -> None:
        api = self._cluster.api
        while not self._stopped.is_set():
            with contextlib.suppress(*_PASSING):
                for _event in api.watch(api.path(kind), labelSelector=selector):
                    self._due.set()
            self._stopped.wait(0.5)
