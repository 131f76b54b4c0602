"""Deletions of Applications that Argo CD holds until someone confirms them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._kube.batch import read_all, reconcile_all, summary
from .._kube.errors import Failure, listing
from .._kube.goals import Edit
from .._kube.objects import Object, Ref, annotations_of, dig, finalizers_of
from .._kube.session import Session
from .kinds import APPLICATION
from .sync.judging import is_approved
from .sync.state import DELETION_APPROVED, resource_name

_FINALIZER = "resources-finalizer.argocd.argoproj.io"


def check_confirmations(session: Session, choices: Mapping[Ref, bool | None], *, waits: bool = True) -> None:
    """Before deleting these Applications, each with its `cascade`, where the task does not confirm.

    Raises if one would be held. A task that does not wait only warns, since a person may confirm in Argo CD.
    """
    cascading = [ref for ref, cascade in choices.items() if ref.kind == APPLICATION and cascade is not False]
    errors = [
        f"Argo CD deletes nothing of {ref} until that is confirmed, because of Delete=confirm or Prune=confirm on "
        f"{listing(application['guarded'])}. Set 'confirm_deletion: true', or 'cascade: false' to keep the workloads."
        for ref, application in read_all(session, cascading, _with_guarded).items()
        if _is_held(application, choices[ref])
    ]
    if errors and waits:
        raise Failure(summary(errors), errors=errors)
    if errors:
        session.warn(summary(errors))


def confirm_deletions(session: Session, refs: Iterable[Ref]) -> None:
    """After deleting these Applications, where the task confirms."""
    stored = read_all(session, [ref for ref in refs if ref.kind == APPLICATION], _with_guarded)
    held = [ref for ref, application in stored.items() if _is_held(application, None)]
    reconcile_all(session, [Edit(ref, _approved) for ref in held]).raise_errors()


def _with_guarded(application: Object) -> Object:
    guarded = [
        resource_name(item)
        for item in dig(application, "status", "resources", default=[])
        if item.get("requiresDeletionConfirmation") and dig(item, "health", "status") != "Missing"
    ]
    return {"metadata": application["metadata"], "guarded": guarded}


def _is_held(application: Object, cascade: bool | None) -> bool:
    since = dig(application, "metadata", "deletionTimestamp", default="")
    cascades = (cascade and not since) or any(name.startswith(_FINALIZER) for name in finalizers_of(application))
    approved_at = annotations_of(application).get(DELETION_APPROVED, "")
    return bool(cascades and application["guarded"]) and not is_approved(approved_at, since)


def _approved(application: Object | None) -> Object | None:
    """With the deletion's own time, it holds whatever our clock says."""
    if application and (since := dig(application, "metadata", "deletionTimestamp")):
        application["metadata"].setdefault("annotations", {})[DELETION_APPROVED] = since
    return application
