"""Deletions of Applications that Argo CD holds until someone confirms them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._kube.batch import read_all, reconcile_all, summary
from .._kube.errors import Failure, listing
from .._kube.goals import Edit
from .._kube.objects import Object, Ref, annotations_of, dig
from .._kube.session import Session
from .cascade import cascades
from .kinds import APPLICATION
from .sync.judging import is_approved
from .sync.state import DELETION_APPROVED, resource_name


def check_confirmations(
    session: Session,
    choices: Mapping[Ref, bool | None],
    known: Mapping[Ref, Object] | None = None,
    *,
    waits: bool = True,
) -> None:
    """Before deleting these Applications, each with its `cascade`, where the task does not confirm.

    Raises if one would be held. A task that does not wait only warns, since a person may confirm in Argo CD.
    `known` holds them as just read, with the trim `with_guarded_resources`.
    """
    cascading = [ref for ref, cascade in choices.items() if ref.kind == APPLICATION and cascade is not False]
    stored = read_all(session, cascading, with_guarded_resources) if known is None else known
    errors = [
        f"Argo CD deletes nothing of {ref} until that is confirmed, because of Delete=confirm or Prune=confirm on "
        f"{listing(_guarded(stored[ref]))}. Set 'confirm_deletion: true', or 'cascade: false' to keep the workloads."
        for ref in cascading
        if ref in stored and _is_held(stored[ref], choices[ref])
    ]
    if errors and waits:
        raise Failure(summary(errors), errors=errors)
    if errors:
        session.warn(summary(errors))


def confirm_deletions(session: Session, refs: Iterable[Ref]) -> None:
    """After deleting these Applications, where the task confirms."""
    stored = read_all(session, [ref for ref in refs if ref.kind == APPLICATION], with_guarded_resources)
    held = [ref for ref, application in stored.items() if _is_held(application, None)]
    reconcile_all(session, [Edit(ref, _approved) for ref in held]).raise_errors()


def with_guarded_resources(application: Object) -> Object:
    """A trim. Of the status it keeps the resources whose deletion needs confirming."""
    guarded = [
        item
        for item in dig(application.pop("status", None), "resources", default=[])
        if item.get("requiresDeletionConfirmation") and dig(item, "health", "status") != "Missing"
    ]
    return {**application, "status": {"resources": guarded}} if guarded else application


def _guarded(application: Object) -> list[str]:
    return [resource_name(item) for item in dig(application, "status", "resources", default=[])]


def _is_held(application: Object, cascade: bool | None) -> bool:
    since = dig(application, "metadata", "deletionTimestamp", default="")
    takes_workloads = (cascade and not since) or cascades(application)
    approved_at = annotations_of(application).get(DELETION_APPROVED, "")
    return bool(takes_workloads and _guarded(application)) and not is_approved(approved_at, since)


def _approved(application: Object | None) -> Object | None:
    """With the deletion's own time, it holds whatever our clock says."""
    if application and (since := dig(application, "metadata", "deletionTimestamp")):
        application["metadata"].setdefault("annotations", {})[DELETION_APPROVED] = since
    return application
