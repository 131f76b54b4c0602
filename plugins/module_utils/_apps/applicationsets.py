"""Waiting until the ApplicationSet controller has generated the Applications of the stored spec.

Its status names no generation. But it removes the refresh annotation near the end of each pass that got as far as
writing Applications. It may do so in a pass that began before the change, and it reports success only afterwards. So
the status is believed after the second removal.
"""

from __future__ import annotations

import secrets
from collections.abc import Sequence

from .._base.errors import Failure, deleted_meanwhile, listing
from .._base.fields import Object, dig, maps_at
from .._kube.batch import read_all
from .._kube.objects import Ref, annotations_of, condition, is_deleting
from .._kube.reconcile import edit
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, Patience, wait_until
from .._model.kinds import APPLICATION, APPLICATION_SET, SET_REFRESH

_PASSES = 2
# Trying again does not mend these.
_LASTING_REASONS = ("RenderTemplateParamsError",)


def with_set_conditions(obj: Object) -> Object:
    """A trim for reading before a write. It keeps what tells a set's earlier error from one that the write caused."""
    conditions = dig(obj.pop("status", None), "conditions")
    if conditions and obj["kind"] == APPLICATION_SET.name:
        obj["status"] = {"conditions": conditions}
    return obj


def wait_generated(session: Session, deadline: Deadline, changes: Sequence[Change]) -> dict[Ref, list[str]]:
    """The names of each set's Applications. Raises as soon as one set has failed."""
    if session.check_mode or not changes:
        return {}
    waits = {change.ref: _Wait(session.branch(), change) for change in changes}
    generated: dict[Ref, list[str]] = {}

    def pending() -> str | None:
        stored = read_all(session, list(waits), trim=dict)
        for ref in list(waits):
            if waits[ref].is_done(stored.get(ref)):
                generated[ref] = _generated_names(session, stored[ref])
                del waits[ref]
        if not waits:
            return None
        errors = [f". It reports: {wait.error}" for wait in waits.values() if wait.error]
        hint = errors[0] if errors else ". Check that it runs and watches that namespace"
        return f"the ApplicationSet controller to handle {listing(waits)}{hint}"

    wait_until(session, deadline, pending)
    return generated


def _generated_names(session: Session, applicationset: Object) -> list[str]:
    names = [item["name"] for item in maps_at(applicationset, "status", "resources")]
    # The status lists at most 5,000.
    if dig(applicationset, "status", "resourcesCount", default=0) > len(names):
        metadata = applicationset["metadata"]
        names = [
            obj["metadata"]["name"]
            for obj in session.client.list(APPLICATION, metadata["namespace"], metadata_only=True)
            if any(owner["uid"] == metadata["uid"] for owner in maps_at(obj, "metadata", "ownerReferences"))
        ]
    return sorted(names)


def _error_of(applicationset: Object | None) -> str | None:
    found = condition(applicationset, "ErrorOccurred")
    return str(found.get("message") or found.get("reason")).rstrip(".") if found else None


class _Wait:
    def __init__(self, session: Session, change: Change) -> None:
        self.error: str | None = None
        self._session = session
        self._ref = change.ref
        self._old_error = _error_of(change.before) if change.changed else None
        self._patience = Patience(self._old_error)
        self._requested = 0

    def is_done(self, applicationset: Object | None) -> bool:
        if applicationset is None or is_deleting(applicationset):
            raise deleted_meanwhile(self._ref)
        self.error = _error_of(applicationset)
        reason = (condition(applicationset, "ErrorOccurred") or {}).get("reason")
        is_answered = SET_REFRESH not in annotations_of(applicationset)
        if not self._requested or (is_answered and self._requested < _PASSES):
            self._requested += 1
            edit(self._session, self._ref, _with_refresh)
            return False
        is_known = is_answered or (reason in _LASTING_REASONS and self.error != self._old_error)
        if self._patience.exhausted(self.error) or (self.error and is_known and reason != "RefreshApplicationError"):
            raise Failure(
                f"Argo CD cannot generate the Applications of {self._ref}: {self.error}. "
                "The set is stored; mend that and run again."
            )
        return is_answered and condition(applicationset, "ResourcesUpToDate") is not None


def _with_refresh(applicationset: Object | None) -> Object | None:
    # A failed pass leaves the annotation, and only a new value starts another.
    if applicationset:
        applicationset["metadata"].setdefault("annotations", {})[SET_REFRESH] = secrets.token_hex(4)
    return applicationset
