"""Waits until the Applications that a task's changes delete are gone. Argo CD needs their cluster until then."""

from __future__ import annotations

from .._kube.errors import listing
from .._kube.objects import Object, dig, is_deleting
from .._kube.session import Session
from .._kube.waiting import Deadline, wait_until
from .applicationsets.waiting import wait_generated
from .kinds import APPLICATION, APPLICATION_SET


def wait_departed(session: Session, deadline: Deadline) -> None:
    changes = [
        change
        for change, cluster in session.changes
        if change.before and change.ref.kind in (APPLICATION, APPLICATION_SET)
    ]
    deleted = {dig(change.before, "metadata", "uid") for change in changes if change.after is None}
    edits = [change for change in changes if change.after and change.ref.kind == APPLICATION_SET]
    edited = {dig(change.before, "metadata", "uid") for change in edits}
    if session.check_mode or not (deleted or edited):
        return
    namespaces = {change.ref.namespace for change in changes}

    def applications() -> list[Object]:
        return [obj for name in namespaces for obj in session.client.list(APPLICATION, name, metadata_only=True)]

    def is_leaving(obj: Object) -> bool:
        uids = {obj["metadata"]["uid"], *_owners(obj)}
        return not uids.isdisjoint(deleted) or (is_deleting(obj) and not uids.isdisjoint(edited))

    def pending() -> str | None:
        left = [APPLICATION.ref_of(obj) for obj in applications() if is_leaving(obj)]
        return f"the deletion of {listing(left)}" if left else None

    # An edit deletes nothing until the set's controller has seen it.
    owning = {uid for obj in applications() for uid in _owners(obj)} if edits else set()
    wait_generated(session, deadline, [edit for edit in edits if dig(edit.before, "metadata", "uid") in owning])
    wait_until(session, deadline, pending)


def _owners(obj: Object) -> list[str]:
    return [owner["uid"] for owner in dig(obj, "metadata", "ownerReferences", default=[])]
