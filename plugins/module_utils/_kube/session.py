"""What logic works with: one cluster's client, the task's runtime, and the changes made so far."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar, cast

from .._base.errors import Failure
from .._base.fields import Object
from .._base.runtime import Runtime
from .client import Client, cluster_key
from .connection import ConnectionOptions, target_endpoint, task_endpoint
from .endpoint import Endpoint
from .goals import Rules
from .objects import Ref
from .predictions import predictions_of

T = TypeVar("T")


@dataclass(frozen=True)
class Change:
    """What became of one object, or in check mode what would."""

    ref: Ref
    before: Object | None
    after: Object | None
    changed: bool
    # A deletion that leaves the object's dependents.
    orphans: bool = False
    # Set by `Session.record`, for a cluster other than the task's own.
    endpoint: Endpoint | None = field(default=None, repr=False, compare=False)

    @property
    def action(self) -> str:
        if not self.changed:
            return "unchanged"
        return "created" if self.before is None else "deleted" if self.after is None else "updated"


class Veto(Protocol):
    def __call__(self, session: Session, ref: Ref, current: Object | None, wanted: Object | None, rules: Rules) -> None:
        """Raises if the object may not be created, changed or deleted now, whoever manages it."""


class Guard(Protocol):
    """Knows who else manages an object."""

    def permits(self, session: Session, ref: Ref, current: Object, wanted: Object | None, rules: Rules) -> bool:
        """Raises if the write would be undone. False if it has no meaning, and so is better left out."""

    def waive(self, refs: Iterable[Ref]) -> None:
        """The task writes these whoever manages them."""

    def check_deletions(self, session: Session, objects: Mapping[Ref, Object]) -> None:
        """Raises if something that stays would create one of them again."""

    @property
    def veto(self) -> Veto:
        """What a task must heed although it ignores owners."""


@dataclass(frozen=True)
class Session:
    runtime: Runtime
    options: ConnectionOptions = field(repr=False)
    # Set for a cluster other than the task's own.
    endpoint: Endpoint | None = None
    # With each change, the name of its cluster where that is not the task's own.
    changes: list[tuple[Change, str | None]] = field(default_factory=list, repr=False)
    guard: Guard | None = field(default=None, repr=False)
    veto: Veto | None = field(default=None, repr=False)
    # The task's option of that name.
    api: Object | None = field(default=None, repr=False)
    _memory: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, repr=False)
    _clients: list[Client] = field(default_factory=list, repr=False)

    @property
    def check_mode(self) -> bool:
        return self.runtime.check_mode

    @property
    def env(self) -> Mapping[str, str]:
        return self.runtime.env

    @property
    def client(self) -> Client:
        """Made on first use, so that a task with nothing to do needs no cluster."""
        return self.once(Client, lambda: self.client_for(self.endpoint or task_endpoint(self.options, self.runtime)))

    def client_for(self, endpoint: Endpoint) -> Client:
        """It is closed when the task ends."""
        client = Client(endpoint, self.runtime)
        self._clients.append(client)
        return client

    def target(self, options: ConnectionOptions) -> Session:
        """A session on the cluster that a `target` option names. Its changes count as this session's."""
        return self.at(target_endpoint(options, self.options, self.runtime))

    def at(self, endpoint: Endpoint) -> Session:
        return replace(self, endpoint=endpoint, _memory={}, _lock=threading.RLock())

    def branch(self) -> Session:
        """The same cluster with its own list of changes: for one item of many, or for writes that do not count."""
        return replace(self, changes=[])

    def dry(self) -> Session:
        """A branch in check mode, to meet every refusal before the first write."""
        return replace(self, runtime=replace(self.runtime, check_mode=True), changes=[])

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes a value once for this cluster and task, however many items and threads ask."""
        with self._lock:
            if key not in self._memory:
                self._memory[key] = compute()
            return cast(T, self._memory[key])

    def before_writing(self, key: Hashable, check: Callable[[], None]) -> None:
        """Puts off a check until the task writes to any cluster, so that an unchanged task does not pay for it."""
        self.runtime.preconditions.setdefault(key, check)

    def check_preconditions(self) -> None:
        for key, check in list(self.runtime.preconditions.items()):
            check()
            self.runtime.preconditions.pop(key, None)

    def permits(self, ref: Ref, current: Object | None, wanted: Object | None, rules: Rules | None = None) -> bool:
        """`reconcile` asks this. Ask it sooner where other writes come first."""
        if self.guard and current and not self.guard.permits(self, ref, current, wanted, rules or Rules()):
            return False
        self.check_veto(ref, current, wanted, rules)
        return True

    def check_veto(self, ref: Ref, current: Object | None, wanted: Object | None, rules: Rules | None = None) -> None:
        if self.veto:
            self.veto(self, ref, current, wanted, rules or Rules())

    def ignore_owners(self, refs: Iterable[Ref]) -> None:
        if self.guard:
            self.guard.waive(refs)

    def record(self, change: Change) -> Change:
        if change.changed:
            placed = replace(change, endpoint=self.endpoint)
            self.changes.append((placed, str(self.endpoint) if self.endpoint else None))
        return change

    def predict(self, changes: Iterable[Change]) -> None:
        """In check mode, lets all later reads see these changes, also those of later tasks."""
        for change in changes if self.check_mode else ():
            cluster = cluster_key(change.endpoint or self.client.endpoint)
            predictions_of(self.runtime).add(cluster, change.ref, change.before, change.after, orphans=change.orphans)

    def warn(self, message: str) -> None:
        self.runtime.warn(message)

    def lacks(self, problem: str, advice: str, step: str = "to install it") -> None:
        """A prerequisite is missing. Check mode only warns, since an earlier task may bring it."""
        if not self.check_mode:
            raise Failure(f"{problem}. {advice}")
        self.warn(f"{problem} yet. A real run needs an earlier step {step}.")

    def progress(self, message: str) -> None:
        """A line for the person who is watching a long wait. Only the fast path can show it."""
        if self.runtime.on_progress:
            self.runtime.on_progress(message)

    def close(self) -> None:
        """Ends the task's connections, to every cluster."""
        while self._clients:
            self._clients.pop().close()
