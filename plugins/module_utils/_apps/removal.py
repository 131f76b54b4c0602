"""Deleting ApplicationSets, Applications and AppProjects: all checks first, then in the order that strands nothing."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from .._base.errors import Failure, listing, summary
from .._base.fields import Object, clone, dig, same
from .._kube.batch import ChangeSet, read_all, reconcile_all
from .._kube.goals import Edit, Goal, absent, unless_adopted
from .._kube.merge import merge
from .._kube.objects import Kind, Ref, is_deleting
from .._kube.reconcile import reconcile
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, wait_until
from .._model.application import (
    DELETION_APPROVED,
    FINALIZER,
    HOOK_FINALIZERS,
    Application,
    cascades,
    drop_finalizers,
    set_cascade,
    takes_workloads,
)
from .._model.kinds import APPLICATION, APPLICATION_SET, PROJECT
from .._model.project import uses
from .._model.status import is_approved
from .applicationsets import wait_generated
from .deletion import Consent, Forecast, Losses, foreseen, outlined
from .project_users import applications_near

_RETRIES = 3


@dataclass
class Removal:
    session: Session
    unwanted: Mapping[Ref, Consent]
    stored: Mapping[Ref, Object]
    # The Applications that controllers delete because of each unwanted object.
    taken_along: dict[Ref, Losses] = field(default_factory=dict)
    # Argo CD cannot finish deleting an Application whose project is gone, so these go first.
    blocking: list[Ref] = field(default_factory=list)

    @property
    def losses(self) -> Losses:
        return {ref: loss for losses in self.taken_along.values() for ref, loss in losses.items()}

    def of_kind(self, kind: Kind) -> list[Ref]:
        return [ref for ref in self.unwanted if ref.kind == kind]

    def _deletion(self, ref: Ref) -> Goal:
        return unless_adopted(absent(ref), self.stored.get(ref))

    def carry_out(self, deadline: Deadline) -> ChangeSet:
        change_set = ChangeSet()
        for ref in self.of_kind(APPLICATION_SET):
            try:
                if self.unwanted[ref].cascade is False:
                    change_set.changes[ref] = delete_set_alone(self.session, ref, self.stored)
                else:
                    change_set.changes[ref] = reconcile(self.session, self._deletion(ref), self.stored)
            except Failure as failure:
                change_set.errors[ref] = failure
        choices = {ref: self.unwanted[ref].cascade for ref in self.of_kind(APPLICATION)}
        if choices and not change_set.errors:
            _add(change_set, delete_applications(self.session, choices, self.stored))
            confirmed = [ref for ref in choices if ref in self.stored and self.unwanted[ref].confirm_deletion]
            confirm_deletions(self.session, confirmed)
        if not change_set.errors:
            change_set.changes = {**foreseen(self.session, self.losses), **change_set.changes}
        projects = self.of_kind(PROJECT)
        if projects and not change_set.errors:
            try:
                wait_applications_gone(self.session, deadline, self.blocking)
            except Failure as failure:
                change_set.errors[projects[0]] = failure
            else:
                _add(
                    change_set,
                    reconcile_all(self.session, [self._deletion(ref) for ref in projects], known=self.stored),
                )
        return change_set


def plan_removal(
    forecast: Forecast,
    unwanted: Mapping[Ref, Consent],
    stored: Mapping[Ref, Object],
    goals: Sequence[Goal] = (),
    dropped: Collection[Ref] = (),
) -> Removal:
    """Raises if a deletion lacks the consent that it needs.

    `goals` are written before the removal is carried out, and make sets drop the Applications in `dropped`.
    """
    removal = Removal(forecast.session, unwanted, stored)
    for ref in removal.of_kind(APPLICATION):
        check_cascade_stated(ref, stored.get(ref), unwanted[ref].cascade)
    for ref in (*removal.of_kind(APPLICATION_SET), *removal.of_kind(APPLICATION)):
        if ref in stored and not is_deleting(stored[ref]):
            removal.taken_along[ref] = forecast.of_deletion(ref, unwanted[ref].cascade)
    projects = [ref for ref in removal.of_kind(PROJECT) if ref in stored and not is_deleting(stored[ref])]
    if projects:
        _check_unused(removal, projects, goals, dropped)
    return removal


def delete_set_alone(session: Session, ref: Ref, stored: Mapping[Ref, Object]) -> Change:
    """Its Applications stay, and lose their owner."""

    def deleted(current: Object | None) -> None:
        if current and not is_deleting(current) and not same(current, without_deletion_order(clone(current))):
            raise Failure(
                f"Something put the 'deletionOrder' back on {ref}, with which Argo CD would delete its Applications. "
                "It was not deleted. Remove it from the parent Application that manages it."
            )

    seen = stored.get(ref)
    prepared = reconcile(session, unless_adopted(Edit(ref, without_deletion_order), seen), stored)
    known = {ref: prepared.after} if prepared.after else {}
    return reconcile(session, unless_adopted(Edit(ref, deleted), seen), known, propagation="Orphan")


def without_deletion_order(applicationset: Object | None) -> Object | None:
    # With a deletion order the controller itself deletes the Applications, whatever the request says.
    if applicationset and dig(applicationset, "spec", "strategy", default={}).pop("deletionOrder", None):
        # This edit starts a pass of the controller, which must not claim the Applications again once they are free.
        merge(applicationset["spec"], {"syncPolicy": {"applicationsSync": "create-only"}})
    return applicationset


def is_default_project(ref: Ref) -> bool:
    return ref.kind == PROJECT and ref.name == "default"


def wait_applications_gone(session: Session, deadline: Deadline, refs: Sequence[Ref]) -> None:
    """Unlike `wait_gone`, this also waits for those that the garbage collector has not reached yet."""

    def pending() -> str | None:
        namespaces = {ref.namespace for ref in refs}
        found = [obj for name in namespaces for obj in session.client.list(APPLICATION, name, metadata_only=True)]
        left = sorted({APPLICATION.ref_of(obj) for obj in found} & set(refs), key=str)
        return f"the deletion of {listing(left)}" if left else None

    wait_until(session, deadline, pending)


def _add(change_set: ChangeSet, more: ChangeSet) -> None:
    change_set.changes.update(more.changes)
    change_set.errors.update(more.errors)


def _check_unused(removal: Removal, projects: list[Ref], goals: Sequence[Goal], dropped: Collection[Ref]) -> None:
    applications = applications_near(removal.session, [removal.stored[ref] for ref in projects])
    leaving = {ref for ref, obj in applications.items() if obj.deleting}
    leaving.update(removal.of_kind(APPLICATION), removal.losses, dropped)
    for goal in goals:
        if goal.ref.kind == APPLICATION and (wanted := goal.wanted(removal.stored.get(goal.ref))):
            applications[goal.ref] = Application.outline(wanted)
    for project in projects:
        users = [ref for ref, obj in applications.items() if uses(obj, removal.stored[project])]
        removal.blocking += [ref for ref in users if ref in leaving]
        staying = [ref.name for ref in users if ref not in leaving]
        if staying and not removal.unwanted[project].allow_in_use:
            raise Failure(
                f"{project} is used by the Applications {listing(staying)}, which could neither sync nor be deleted "
                "without it. Move or delete them first, or set 'allow_in_use: true'."
            )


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


def delete_applications(session: Session, choices: Mapping[Ref, bool | None], known: Mapping[Ref, Object]) -> ChangeSet:
    """Deletes each Application with its `cascade`. If one lacks a choice that it needs, none is touched."""
    for ref, cascade in choices.items():
        check_cascade_stated(ref, known.get(ref), cascade)
    change_set = _prepare_and_delete(session, choices, known, known)
    for _attempt in range(_RETRIES):
        # Each refresh puts the hooks' finalizers back.
        again = {ref: choices[ref] for ref, error in change_set.errors.items() if isinstance(error, _FinalizerBack)}
        if not again:
            break
        retried = _prepare_and_delete(session, again, read_all(session, again), known)
        change_set.changes.update(retried.changes)
        change_set.errors = {
            **{ref: one for ref, one in change_set.errors.items() if ref not in again},
            **retried.errors,
        }
    return change_set


def _prepare_and_delete(
    session: Session, choices: Mapping[Ref, bool | None], known: Mapping[Ref, Object], seen: Mapping[Ref, Object]
) -> ChangeSet:
    edits = [Edit(ref, partial(_prepared, cascade)) for ref, cascade in choices.items()]
    preparation = reconcile_all(session, [unless_adopted(edit, seen.get(edit.ref)) for edit in edits], known=known)
    if preparation.errors:
        return preparation
    stored = {ref: change.after for ref, change in preparation.changes.items() if change.after}
    edits = [Edit(ref, partial(_deleted, ref, cascade)) for ref, cascade in choices.items()]
    change_set = reconcile_all(session, [unless_adopted(edit, seen.get(edit.ref)) for edit in edits], known=stored)
    for ref, change in preparation.changes.items():
        if change.changed and ref in change_set.changes:
            change_set.changes[ref] = Change(ref, change.before, None, changed=True)
    return change_set


def _prepared(cascade: bool | None, application: Object | None) -> Object | None:
    if application and cascade is False:
        drop_finalizers(application, (FINALIZER, *HOOK_FINALIZERS))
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


def check_confirmations(
    session: Session,
    choices: Mapping[Ref, bool | None],
    known: Mapping[Ref, Application] | None = None,
    *,
    waits: bool = True,
) -> None:
    """Before deleting these Applications, each with its `cascade`, where the task does not confirm.

    Raises if one would be held. A task that does not wait only warns, since a person may confirm in Argo CD.
    `known` holds them as just read.
    """
    cascading = [ref for ref, cascade in choices.items() if ref.kind == APPLICATION and cascade is not False]
    stored = _read_outlines(session, cascading) if known is None else known
    errors = [
        f"Argo CD deletes nothing of {ref} until that is confirmed, because of Delete=confirm or Prune=confirm on "
        f"{stored[ref].guarded}. Set 'confirm_deletion: true', or 'cascade: false' to keep the workloads."
        for ref in cascading
        if ref in stored and _is_held(stored[ref], choices[ref])
    ]
    if errors and waits:
        raise Failure(summary(errors), errors=errors)
    if errors:
        session.warn(summary(errors))


def confirm_deletions(session: Session, refs: Iterable[Ref]) -> None:
    """After deleting these Applications, where the task confirms."""
    stored = _read_outlines(session, [ref for ref in refs if ref.kind == APPLICATION])
    held = [ref for ref, application in stored.items() if _is_held(application, None)]
    reconcile_all(session, [Edit(ref, _approved) for ref in held]).raise_errors()


def _read_outlines(session: Session, refs: Iterable[Ref]) -> dict[Ref, Application]:
    return {ref: item["outline"] for ref, item in read_all(session, refs, outlined).items()}


def _is_held(application: Application, cascade: bool | None) -> bool:
    is_cascading = (cascade and not application.deleting) or application.cascades
    is_confirmed = is_approved(application.deletion_approved, application.deletion_timestamp)
    return bool(is_cascading and application.guarded) and not is_confirmed


def _approved(application: Object | None) -> Object | None:
    """With the deletion's own time, it holds whatever our clock says."""
    if application and (since := dig(application, "metadata", "deletionTimestamp")):
        application["metadata"].setdefault("annotations", {})[DELETION_APPROVED] = since
    return application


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
