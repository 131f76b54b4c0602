"""The one way to write: read, compute, write guarded by resourceVersion, and start over on a conflict."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from .._base.errors import Conflict, Failure, Forbidden, MissingKind, MissingPrerequisite, NotFound
from .._base.fields import Object, dig
from .client import Client
from .goals import Edit, Goal, Resource, absent, differs, guarded_patch
from .kinds import CRD, NAMESPACE, SECRET
from .objects import Ref, is_deleting, without_status
from .requester import backoff
from .session import Change, Session

_MAX_ATTEMPTS = 40


def reconcile(
    session: Session, goal: Goal, known: Mapping[Ref, Object] | None = None, *, propagation: str = "Background"
) -> Change:
    """Brings one object to its goal. `known` holds objects just read, and saves the first GET: not in it is absent."""
    ref = goal.ref
    current = session.client.get(ref) if known is None else known.get(ref)
    first, maybe_written = current, False
    for attempt in range(_MAX_ATTEMPTS):
        wanted = goal.wanted(current)
        if not (needs_write(session, goal, current, wanted) and session.permits(ref, current, wanted, goal.rules)):
            if maybe_written:
                return session.record(Change(ref, first, None if wanted is None else current, changed=True))
            return Change(ref, current, None if wanted is None else current, changed=False)
        if stores_something(ref, wanted):
            session.check_preconditions()
        try:
            if session.check_mode:
                predicted = rehearse(session, ref, current, wanted)
                return session.record(Change(ref, current, predicted, changed=True, orphans=propagation == "Orphan"))
            stored = write(session.client, ref, current, wanted, propagation=propagation)
            return session.record(Change(ref, current, stored, changed=True))
        except (Conflict, NotFound) as error:
            if current is None and isinstance(error, NotFound):
                raise
            maybe_written = maybe_written or error.resent
        if attempt:
            time.sleep(backoff(attempt - 2, longest=0.5))
        current = session.client.get(ref)
    raise Failure(f"Cannot write {ref}: something else changed it {_MAX_ATTEMPTS} times meanwhile. Run the task again.")


def edit(session: Session, ref: Ref, change: Callable[[Object | None], Object | None]) -> Change:
    return reconcile(session, Edit(ref, change))


def remove(session: Session, ref: Ref, *, propagation: str = "Background") -> Change:
    """Asks for the deletion. Finalizers may hold the object: see `waiting.wait_gone`."""
    return reconcile(session, absent(ref), propagation=propagation)


def stores_something(ref: Ref, wanted: Object | None) -> bool:
    """A deletion does not, and an unchanged run takes its lock too."""
    return wanted is not None and ref.kind.is_state


def needs_write(session: Session, goal: Goal, current: Object | None, wanted: Object | None) -> bool:
    if wanted is None:
        return current is not None and not is_deleting(current)
    if not differs(current, wanted, goal.rules):
        return False
    if current is None or not goal.ref.kind.defaulted:
        return True
    try:
        return differs(current, write(session.client, goal.ref, current, wanted, dry_run=True), goal.rules)
    except (Forbidden, Conflict, NotFound):
        # The write meets the same refusal, and then reports it or starts the next round.
        return True


def write(
    client: Client,
    ref: Ref,
    current: Object | None,
    wanted: Object | None,
    *,
    dry_run: bool = False,
    propagation: str = "Background",
) -> Object | None:
    view = client.predicted(ref.kind) if dry_run else None
    if view and (current is None or view.covers(ref)):
        return _dry_run_on_prediction(client, ref, current, wanted)
    return _send(client, ref, current, wanted, dry_run=dry_run, propagation=propagation)


def _dry_run_on_prediction(client: Client, ref: Ref, current: Object | None, wanted: Object | None) -> Object | None:
    """The server does not have `current`, so it checks the step from what it does have."""
    stored = current and client.get_stored(ref)
    if stored and stored["metadata"]["uid"] == dig(current, "metadata", "uid"):
        return _send(client, ref, without_status(stored), wanted and without_status(dict(wanted)), dry_run=True)
    if wanted is None:
        return None
    metadata = {key: value for key, value in wanted["metadata"].items() if key not in ("uid", "resourceVersion")}
    try:
        return client.create(ref, {**wanted, "metadata": metadata}, dry_run=True)
    except Conflict:
        # An earlier task would have deleted it. The server looks at the name last, so the fields are valid.
        return wanted


def _send(
    client: Client,
    ref: Ref,
    current: Object | None,
    wanted: Object | None,
    *,
    dry_run: bool,
    propagation: str = "Background",
) -> Object | None:
    if wanted is None:
        if current is not None:
            client.delete(ref, current, propagation=propagation, dry_run=dry_run)
        return None
    if current is None:
        return client.create(ref, wanted, dry_run=dry_run)
    if ref.kind == SECRET:
        # A refused PATCH echoes the stored data.
        version = {"resourceVersion": current["metadata"]["resourceVersion"]}
        return client.replace(ref, {**wanted, "metadata": {**wanted["metadata"], **version}}, dry_run=dry_run)
    return client.patch(ref, guarded_patch(current, wanted), dry_run=dry_run)


def rehearse(session: Session, ref: Ref, current: Object | None, wanted: Object | None) -> Object | None:
    """Check mode's write: a dry run, so that the server validates it. What an earlier task may bring only warns."""
    try:
        return write(session.client, ref, current, wanted, dry_run=True)
    except MissingKind:
        if not _will_exist(session, CRD.ref(f"{ref.kind.plural}.{ref.kind.group}")):
            session.warn(f"The cluster has no {ref.kind.name} CRD yet. A real run needs an earlier step to install it.")
    except MissingPrerequisite:
        if not _will_exist(session, NAMESPACE.ref(ref.namespace or "")):
            session.warn(
                f"The namespace '{ref.namespace}' does not exist yet. A real run needs an earlier step for it."
            )
    except NotFound:
        if current is not None:
            raise
        session.warn(f"{ref} needs an object that does not exist yet, so the server could not check it.")
    except Forbidden as error:
        session.warn(f"A real run by this user would fail. {error}")
    return wanted


def _will_exist(session: Session, ref: Ref) -> bool:
    view = session.client.predicted(ref.kind)
    return bool(view and view.get(ref, None)) or any(change.ref == ref for change, cluster in session.changes)


def ensure_namespace(session: Session, name: str) -> None:
    ref = NAMESPACE.ref(name)
    try:
        current = session.client.get(ref)
    except Forbidden:
        # A user with rights in only this namespace need not be allowed to read it.
        return
    reconcile(session, Resource(ref), {ref: current} if current else {})
