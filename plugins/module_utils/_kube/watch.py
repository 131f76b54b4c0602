"""A live view of many objects over one connection, which outlasts broken connections and expired versions."""

from __future__ import annotations

import json
import queue
import threading
import time
from typing import Any

from .._base.errors import ApiError, Expired, MissingKind, Unreachable
from .._base.fields import Object, dig
from .client import Client, Trim, filter_query, tidy
from .objects import Kind, Ref
from .requester import backoff
from .transport import NoReply, Reply


class Watch:
    """A context manager. `objects` starts as a listing, and moves on only inside `changes`, on the caller's thread."""

    def __init__(
        self,
        client: Client,
        kind: Kind,
        namespace: str | None,
        *,
        selector: str | None = None,
        name: str | None = None,
        trim: Trim | None = None,
    ) -> None:
        self.objects: dict[Ref, Object] = {}
        # Why the view may be behind, while the server cannot be reached. It belongs in a timeout's message.
        self.outage: str | None = None
        self._client = client
        self._kind = kind
        self._namespace = namespace
        self._selector = selector
        self._name = name
        self._trim = trim
        # Not SimpleQueue: before Python 3.13, its `get` can block for good once a short timeout has passed.
        self._updates: queue.Queue[Any] = queue.Queue()
        self._stopped = threading.Event()
        self._reply: Reply | None = None
        self._version = ""
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Watch:
        self.objects = self._list()
        return self

    def __exit__(self, *details: object) -> None:
        self._stopped.set()
        if self._reply:
            self._reply.interrupt()

    def changes(self, timeout: float) -> list[tuple[Ref, Object | None]]:
        """Waits up to `timeout`, then gives every version seen since the last call, in order. None is a deletion."""
        if self._thread is None:
            # Started late, so that a wait that is over at once costs no connection.
            self._thread = threading.Thread(target=self._follow, daemon=True)
            self._thread.start()
        try:
            updates = [self._updates.get(timeout=max(0.0, timeout))]
        except queue.Empty:
            return []
        updates += [self._updates.get() for count in range(self._updates.qsize())]
        seen: list[tuple[Ref, Object | None]] = []
        for update in updates:
            if isinstance(update, Exception):
                raise update
            for ref, obj in self._since(update) if isinstance(update, dict) else [update]:
                seen.append((ref, obj))
                if obj is None:
                    self.objects.pop(ref, None)
                else:
                    self.objects[ref] = obj
        return seen

    def _since(self, listing: dict[Ref, Object]) -> list[tuple[Ref, Object | None]]:
        """What a new listing shows that the watch missed."""
        missed: list[tuple[Ref, Object | None]] = [
            (ref, None)
            for ref, old in self.objects.items()
            if dig(listing.get(ref), "metadata", "uid") != dig(old, "metadata", "uid") or ref not in listing
        ]
        return missed + [(ref, obj) for ref, obj in listing.items() if obj != self.objects.get(ref)]

    def _list(self) -> dict[Ref, Object]:
        try:
            items, self._version = self._client.snapshot(
                self._kind, self._namespace, selector=self._selector, name=self._name, trim=self._trim
            )
        except MissingKind:
            items, self._version = [], ""
        return {self._kind.ref_of(item): item for item in items}

    def _follow(self) -> None:
        quick_ends = 0
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                self._follow_once()
            except (Expired, MissingKind):
                self._version = ""
            except (NoReply, ValueError):
                pass
            except Exception as error:
                if not (isinstance(error, Unreachable) or (isinstance(error, ApiError) and error.status >= 429)):
                    self._updates.put(error)
                    return
                self.outage = str(error)
            quick_ends = quick_ends + 1 if time.monotonic() - started < 1 else 0
            self._stopped.wait(backoff(quick_ends) if quick_ends else 0)

    def _follow_once(self) -> None:
        if not self._version:
            self._updates.put(self._list())
        # The server ends each watch in time, so that silence beyond that reveals a dead connection.
        seconds = max(1, int(self._client.endpoint.timeout))
        query = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds * 2}
        query.update(filter_query(self._selector, self._name), resourceVersion=self._version)
        path, attempt = self._kind.path(self._namespace), f"watch {self._kind.plural}"
        self._reply = reply = self._client.requester.request(
            "GET", path, attempt, query=query, stream_for=seconds * 2 + 2
        )
        self.outage = None
        try:
            if not self._stopped.is_set():
                for line in reply.lines():
                    self._receive(json.loads(line))
        finally:
            reply.raw.close()

    def _receive(self, event: Object) -> None:
        if event["type"] == "ERROR":
            raise Expired("The watch must start again.")
        self._version = event["object"]["metadata"]["resourceVersion"]
        if event["type"] != "BOOKMARK":
            obj = tidy(event["object"], self._kind)
            self._client.requester.learn_secrets(obj)
            ref = self._kind.ref_of(obj)
            self._updates.put((ref, None if event["type"] == "DELETED" else self._trim(obj) if self._trim else obj))
