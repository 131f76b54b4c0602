"""Waits that say what they were waiting for. In check mode they return at once."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterable

from .._base.errors import TimedOut, Unreachable, listing
from .._base.fields import Object, dig
from .objects import Kind, Ref, condition, finalizers_of, is_deleting, without_status
from .session import Session
from .watch import Watch

_LONGEST_PAUSE = 2.0
# A wait that ends sooner is not worth a line.
_QUIET_SECONDS = 3.0

# Both report passing errors, such as a lost race, and retry within seconds.
NEW_ERROR_SECONDS = 15.0
# An error from before the change may be what the change fixes.
OLD_ERROR_SECONDS = 90.0


class Deadline:
    """One `wait_timeout`, shared by all the waits of a task."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def passed(self) -> bool:
        return self.remaining == 0

    def timed_out(self, waiting_for: str, **result: object) -> TimedOut:
        return TimedOut(
            f"Gave up after {self.seconds:g} s, waiting for {waiting_for.rstrip('.')}. "
            "Fix that, or raise 'wait_timeout', and run again.",
            **result,
        )


def wait_until(session: Session, deadline: Deadline, pending: Callable[[], str | None]) -> None:
    """Polls `pending`, which returns what it still waits for, or None when done, or raises a known failure."""
    if session.check_mode:
        return
    started, shown = time.monotonic(), None
    while True:
        try:
            reason = pending()
        except Unreachable as error:
            reason = f"the API server. {error}"
        if reason is None:
            return
        if deadline.passed:
            raise deadline.timed_out(reason)
        elapsed = time.monotonic() - started
        if reason != shown and elapsed > _QUIET_SECONDS:
            session.progress(f"Waiting for {reason}")
            shown = reason
        time.sleep(min(deadline.remaining, _LONGEST_PAUSE, 0.05 + elapsed / 5))


def wait_gone(session: Session, deadline: Deadline, refs: Iterable[Ref]) -> None:
    """Waits for deletions to finish. An object that is not being deleted is a new one of the same name."""
    if session.check_mode:
        return
    groups: dict[tuple[Kind, str | None], list[Ref]] = defaultdict(list)
    for ref in refs:
        groups[ref.kind, ref.namespace].append(ref)
    for (kind, namespace), members in groups.items():
        name = members[0].name if len(members) == 1 else None
        with Watch(session.client, kind, namespace, name=name, trim=without_status) as watch:
            while left := [ref for ref in members if is_deleting(watch.objects.get(ref))]:
                if deadline.passed:
                    raise deadline.timed_out(_held(session, left, watch))
                watch.changes(deadline.remaining)


def _held(session: Session, left: list[Ref], watch: Watch) -> str:
    if watch.outage:
        return f"the deletion of {listing(left)}. {watch.outage}"
    first = session.client.get(left[0])
    conditions = dig(first, "status", "conditions", default=[])
    causes = [item.get("message", "") for item in conditions if "Deletion" in item.get("type", "")]
    held = f"the deletion of {listing(left)}, held by the finalizer {listing(finalizers_of(first))}"
    return f"{held}: {causes[0]}" if causes else held


class Patience:
    """Tells when one and the same error has lasted long enough to be the outcome."""

    def __init__(self, old_error: str | None = None) -> None:
        self._old_error = old_error
        self._error: str | None = None
        self._since = 0.0

    def exhausted(self, error: str | None) -> bool:
        if error != self._error:
            self._error, self._since = error, time.monotonic()
        limit = OLD_ERROR_SECONDS if error == self._old_error else NEW_ERROR_SECONDS
        return self.has_lasted(limit)

    def has_lasted(self, seconds: float) -> bool:
        return self._error is not None and time.monotonic() - self._since >= seconds


def reconcile_error(argocd: Object | None) -> str | None:
    found = condition(argocd, "Reconciled", "False") or condition(argocd, "UnsupportedConfiguration")
    error = str(found.get("message") or found.get("reason")).rstrip(".") if found else None
    # The operator reports each race that it loses, and retries.
    return None if error and "the object has been modified" in error else error
