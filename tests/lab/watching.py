"""What stand-ins are built from: a watch and a work queue. Both end with their cluster."""

from __future__ import annotations

import heapq
import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from .api import NETWORK_ERRORS, ApiError, Json

if TYPE_CHECKING:
    from .cluster import Cluster

Key = tuple[str, str]
log = logging.getLogger("lab")


def key_of(obj: Json) -> Key:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def follow(cluster: Cluster, path: str, changed: Callable[[str, Json], None], selector: str = "") -> None:
    """Report every object and then every event. It waits for a kind that is not served yet."""

    def run() -> None:
        known: dict[Key, Json] = {}
        while not cluster.stopped.is_set():
            try:
                _list_and_watch(cluster, path, selector, known, changed)
            except (ApiError, *NETWORK_ERRORS):
                cluster.stopped.wait(0.5)

    threading.Thread(target=run, daemon=True).start()


def _list_and_watch(
    cluster: Cluster, path: str, selector: str, known: dict[Key, Json], changed: Callable[[str, Json], None]
) -> None:
    listing = cluster.api.request("GET", f"{path}?labelSelector={selector}")
    present = {key_of(obj): obj for obj in listing["items"]}
    for key in known.keys() - present.keys():
        changed("DELETED", known.pop(key))
    known.update(present)
    for obj in present.values():
        changed("ADDED", obj)
    version = listing["metadata"]["resourceVersion"]
    for event, obj in cluster.api.watch(path, labelSelector=selector, resourceVersion=version):
        if event == "ERROR":
            return
        known[key_of(obj)] = obj
        if event == "DELETED":
            del known[key_of(obj)]
        changed(event, obj)


class WorkQueue:
    """Calls `handle` for each key when it is due, never twice at once, and again if it raises."""

    def __init__(self, cluster: Cluster, handle: Callable[[Key], None], workers: int = 1) -> None:
        self._stopped = cluster.stopped
        self._handle = handle
        self._wake = threading.Condition()
        self._heap: list[tuple[float, Key]] = []
        self._due: dict[Key, float] = {}
        self._busy: set[Key] = set()
        for _number in range(workers):
            threading.Thread(target=self._work, daemon=True).start()

    def add(self, key: Key, delay: float) -> None:
        due = time.monotonic() + delay
        with self._wake:
            if due < self._due.get(key, float("inf")):
                self._due[key] = due
                heapq.heappush(self._heap, (due, key))
                self._wake.notify()

    def _work(self) -> None:
        while key := self._next():
            try:
                self._handle(key)
            except Exception as error:
                raced = isinstance(error, ApiError) and error.status in (404, 409)
                if not (raced or isinstance(error, NETWORK_ERRORS) or self._stopped.is_set()):
                    log.exception("A stand-in failed on %s/%s", *key)
                self.add(key, 0.2 if raced else 1)
            finally:
                self._busy.discard(key)

    def _next(self) -> Key | None:
        with self._wake:
            while not self._stopped.is_set():
                pause = self._heap[0][0] - time.monotonic() if self._heap else 5
                if pause > 0:
                    self._wake.wait(pause)
                    continue
                due, key = heapq.heappop(self._heap)
                if self._due.get(key) != due:
                    continue
                del self._due[key]
                if key in self._busy:
                    self.add(key, 0.05)
                    continue
                self._busy.add(key)
                return key
        return None
