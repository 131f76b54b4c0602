"""Whether deleting an Application also deletes what it deployed."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from .._kube.batch import Outcome, read_all, reconcile_all
from .._kube.errors import Failure
from .._kube.goals import Edit
from .._kube.objects import Object, Ref, finalizers_of, is_deleting
from .._kube.ownership import unless_adopted
from .._kube.session import Change, Session

FINALIZER = "resources-finalizer.argocd.argoproj.io"
HOOK_FINALIZERS = ("post-delete-finalizer.argocd.argoproj.io", "pre-delete-finalizer.argocd.argoproj.io")


def cascades(application: Object | None) -> bool:
    return any(name.startswith(FINALIZER) for name in finalizers_of(application))


def has_delete_hooks(application: Object | None) -> bool:
    return any(name.startswith(HOOK_FINALIZERS) for name in finalizers_of(application))


def set_cascade(application: Object, cascade: bool | None) -> None:
    """None leaves the finalizer as it is."""
    finalizers = finalizers_of(application)
    if cascade and not cascades(application) and not is_deleting(application):
        application["metadata"]["finalizers"] = [*finalizers, FINALIZER]
    elif cascade is False and finalizers:
        # A deletion that is stuck is held by the hooks' finalizers too.
        dropped = (FINALIZER, *HOOK_FINALIZERS) if is_deleting(application) else (FINALIZER,)
        application["metadata"]["finalizers"] = [name for name in finalizers if not name.startswith(dropped)]


def check_cascade_stated(ref: Ref, application: Object | None, cascade: bool | None) -> None:
    if cascade is None and cascades(application) and not is_deleting(application):
        raise Failure(
            f"Deleting {ref} would also delete all that it deployed, because it has the resources finalizer. "
            "Set 'cascade: true' to accept that, or 'cascade: false' to leave the workloads running."
        )


def delete_applications(
    session: Session, choices: Mapping[Ref, bool | None], known: Mapping[Ref, Object] | None = None
) -> Outcome:
    """Deletes each Application with its `cascade`. If one lacks a choice that it needs, none is touched."""
    stored = dict(read_all(session, choices) if known is None else known)
    for ref, cascade in choices.items():
        check_cascade_stated(ref, stored.get(ref), cascade)
    edits = [Edit(ref, partial(_with_cascade, cascade)) for ref, cascade in choices.items()]
    preparation = reconcile_all(session, [unless_adopted(edit, stored.get(edit.ref)) for edit in edits], known=stored)
    if preparation.errors:
        return preparation
    stored.update({ref: change.after for ref, change in preparation.changes.items() if change.after})
    edits = [Edit(ref, partial(_deleted, ref, cascade)) for ref, cascade in choices.items()]
    outcome = reconcile_all(session, [unless_adopted(edit, stored.get(edit.ref)) for edit in edits], known=stored)
    for ref, change in preparation.changes.items():
        if change.changed and ref in outcome.changes:
            outcome.changes[ref] = Change(ref, change.before, None, changed=True)
    return outcome


def _with_cascade(cascade: bool | None, application: Object | None) -> Object | None:
    if application:
        set_cascade(application, cascade)
    return application


def _deleted(ref: Ref, cascade: bool | None, application: Object | None) -> None:
    """The deletion is guarded by the version seen here, so a finalizer that came meanwhile cannot slip through."""
    check_cascade_stated(ref, application, cascade)
    if cascade is False and cascades(application) and not is_deleting(application):
        raise Failure(
            f"Something put the resources finalizer back on {ref}, so it was not deleted. "
            "Remove it from the ApplicationSet or the parent Application that manages it."
        )
