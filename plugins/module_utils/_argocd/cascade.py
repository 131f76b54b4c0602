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
_RETRIES = 3


def cascades(application: Object | None) -> bool:
    return any(name.startswith(FINALIZER) for name in finalizers_of(application))


def has_delete_hooks(application: Object | None) -> bool:
    return any(name.startswith(HOOK_FINALIZERS) for name in finalizers_of(application))


def takes_workloads(application: Object | None) -> bool:
    """Whether its deletion acts on the cluster that it deploys to."""
    return cascades(application) or has_delete_hooks(application)


def set_cascade(application: Object, cascade: bool | None) -> None:
    """None leaves the finalizer as it is."""
    if cascade and not cascades(application) and not is_deleting(application):
        application["metadata"]["finalizers"] = [*finalizers_of(application), FINALIZER]
    elif cascade is False:
        _drop_finalizers(application, (FINALIZER,))


def _drop_finalizers(application: Object, prefixes: tuple[str, ...]) -> None:
    if finalizers := finalizers_of(application):
        application["metadata"]["finalizers"] = [name for name in finalizers if not name.startswith(prefixes)]


def check_cascade_stated(ref: Ref, application: Object | None, cascade: bool | None) -> None:
    if cascade is None and takes_workloads(application) and not is_deleting(application):
        effect = (
            "delete all that it deployed, because it has the resources finalizer"
            if cascades(application)
            else "run the delete hooks of its source"
        )
        raise Failure(
            f"Deleting {ref} would also {effect}. "
            "Set 'cascade: true' to accept that, or 'cascade: false' to leave the workloads as they are."
        )


class _FinalizerBack(Failure):
    pass


def delete_applications(session: Session, choices: Mapping[Ref, bool | None], known: Mapping[Ref, Object]) -> Outcome:
    """Deletes each Application with its `cascade`. If one lacks a choice that it needs, none is touched."""
    for ref, cascade in choices.items():
        check_cascade_stated(ref, known.get(ref), cascade)
    outcome = _prepare_and_delete(session, choices, known, known)
    for _attempt in range(_RETRIES):
        # Each refresh puts the hooks' finalizers back.
        again = {ref: choices[ref] for ref, error in outcome.errors.items() if isinstance(error, _FinalizerBack)}
        if not again:
            break
        retried = _prepare_and_delete(session, again, read_all(session, again), known)
        outcome.changes.update(retried.changes)
        outcome.errors = {**{ref: one for ref, one in outcome.errors.items() if ref not in again}, **retried.errors}
    return outcome


def _prepare_and_delete(
    session: Session, choices: Mapping[Ref, bool | None], known: Mapping[Ref, Object], seen: Mapping[Ref, Object]
) -> Outcome:
    edits = [Edit(ref, partial(_prepared, cascade)) for ref, cascade in choices.items()]
    preparation = reconcile_all(session, [unless_adopted(edit, seen.get(edit.ref)) for edit in edits], known=known)
    if preparation.errors:
        return preparation
    stored = {ref: change.after for ref, change in preparation.changes.items() if change.after}
    edits = [Edit(ref, partial(_deleted, ref, cascade)) for ref, cascade in choices.items()]
    outcome = reconcile_all(session, [unless_adopted(edit, seen.get(edit.ref)) for edit in edits], known=stored)
    for ref, change in preparation.changes.items():
        if change.changed and ref in outcome.changes:
            outcome.changes[ref] = Change(ref, change.before, None, changed=True)
    return outcome


def _prepared(cascade: bool | None, application: Object | None) -> Object | None:
    if application and cascade is False:
        _drop_finalizers(application, (FINALIZER, *HOOK_FINALIZERS))
    elif application:
        set_cascade(application, cascade)
    return application


def _deleted(ref: Ref, cascade: bool | None, application: Object | None) -> None:
    """The deletion is guarded by the version seen here, so a finalizer that came meanwhile cannot slip through."""
    check_cascade_stated(ref, application, cascade)
    if cascade is False and takes_workloads(application) and not is_deleting(application):
        raise _FinalizerBack(
            f"Something keeps putting a finalizer back on {ref}, so it was not deleted. "
            "Remove it from the ApplicationSet or the parent Application that manages it."
        )
