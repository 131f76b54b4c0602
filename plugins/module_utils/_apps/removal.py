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

    def carry_out(self, deadline: Deadline) -> ChangeSet:
        done = ChangeSet()
        for ref in self.of_kind(APPLICATION_SET):
            try:
                done.changes[ref] = self._delete_set(ref)
            except Failure as failure:
                done.errors[ref] = failure
        if (applications := self.of_kind(APPLICATION)) and not done.errors:
            _add(done, self._delete_applications(applications))
            confirmed = [ref for ref in applications if ref in self.stored and self.unwanted[ref].confirm_deletion]
            confirm_deletions(self.session, confirmed)
        if not done.errors:
            done.changes = {**foreseen(self.session, self.losses), **done.changes}
        if (projects := self.of_kind(PROJECT)) and not done.errors:
            try:
                wait_applications_gone(self.session, deadline, self.blocking)
            except Failure as failure:
                done.errors[projects[0]] = failure
            else:
                _add(done, self._reconcile_all(map(absent, projects), self.stored))
        return done

    def _as_seen(self, goal: Goal) -> Goal:
        return unless_adopted(goal, self.stored.get(goal.ref))

    def _reconcile_all(self, goals: Iterable[Goal], known: Mapping[Ref, Object]) -> ChangeSet:
        return reconcile_all(self.session, [self._as_seen(goal) for goal in goals], known=known)

    def _delete_set(self, ref: Ref) -> Change:
        if self.unwanted[ref].cascade is not False:
            return reconcile(self.session, self._as_seen(absent(ref)), self.stored)
        # Its Applications stay, and lose their owner.
        prepared = reconcile(self.session, self._as_seen(Edit(ref, without_deletion_order)), self.stored)
        known = {ref: prepared.after} if prepared.after else {}
        return reconcile(self.session, self._as_seen(Edit(ref, partial(_orphaned, ref))), known, propagation="Orphan")

    def _delete_applications(self, refs: list[Ref]) -> ChangeSet:
        done = self._prepare_and_delete(refs, self.stored)
        for _attempt in range(_RETRIES):
            # Each refresh puts the hooks' finalizers back.
            if again := [ref for ref, error in done.errors.items() if isinstance(error, _FinalizerBack)]:
                done.errors = {ref: error for ref, error in done.errors.items() if ref not in again}
                _add(done, self._prepare_and_delete(again, read_all(self.session, again)))
        return done

    def _prepare_and_delete(self, refs: list[Ref], known: Mapping[Ref, Object]) -> ChangeSet:
        choices = {ref: self.unwanted[ref].cascade for ref in refs}
        prepared = self._reconcile_all((Edit(ref, partial(_prepared, choices[ref])) for ref in refs), known)
        if prepared.errors:
            return prepared
        known = {ref: change.after for ref, change in prepared.changes.items() if change.after}
        done = self._reconcile_all((Edit(ref, partial(_deleted, ref, choices[ref])) for ref in refs), known)
        for ref, change in prepared.changes.items():
            if change.changed and ref in done.changes:
                done.changes[ref] = Change(ref, change.before, None, changed=True)
        return done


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
    _check_owners(removal, dropped)
    for ref in unwanted:
        forecast.session.check_veto(ref, stored.get(ref), None)
    for ref in removal.of_kind(APPLICATION):
        _check_cascade_stated(ref, stored.get(ref), unwanted[ref].cascade)
    for ref in (*removal.of_kind(APPLICATION_SET), *removal.of_kind(APPLICATION)):
        if ref in stored and not is_deleting(stored[ref]):
            removal.taken_along[ref] = forecast.of_deletion(ref, unwanted[ref].cascade)
    projects = [ref for ref in removal.of_kind(PROJECT) if ref in stored and not is_deleting(stored[ref])]
    if projects:
        _check_unused(removal, projects, goals, dropped)
    return removal


def _check_owners(removal: Removal, dropped: Collection[Ref]) -> None:
    session = removal.session
    if session.guard:
        session.guard.check_deletions(
            session,
            {ref: removal.stored[ref] for ref in removal.unwanted if ref in removal.stored and ref not in dropped},
        )
    # The way to a deletion has edits of its own, such as of finalizers.
    session.ignore_owners(removal.unwanted)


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


def _check_cascade_stated(ref: Ref, application: Object | None, cascade: bool | None) -> None:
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


def _orphaned(ref: Ref, current: Object | None) -> None:
    if current and not is_deleting(current) and not same(current, without_deletion_order(clone(current))):
        raise Failure(
            f"Something put the 'deletionOrder' back on {ref}, with which Argo CD would delete its Applications. "
            "It was not deleted. Remove it from the parent Application that manages it."
        )


def without_deletion_order(applicationset: Object | None) -> Object | None:
    # With a deletion order the controller itself deletes the Applications, whatever the request says.
    if applicationset and dig(applicationset, "spec", "strategy", default={}).pop("deletionOrder", None):
        # This edit starts a pass of the controller, which must not claim the Applications again once they are free.
        merge(applicationset["spec"], {"syncPolicy": {"applicationsSync": "create-only"}})
    return applicationset


def _add(change_set: ChangeSet, more: ChangeSet) -> None:
    change_set.changes.update(more.changes)
    change_set.errors.update(more.errors)


class _FinalizerBack(Failure):
    pass


def _prepared(cascade: bool | None, application: Object | None) -> Object | None:
    if application and cascade is False:
        drop_finalizers(application, (FINALIZER, *HOOK_FINALIZERS))
    elif application:
        set_cascade(application, cascade)
    return application


def _deleted(ref: Ref, cascade: bool | None, application: Object | None) -> None:
    """The deletion is guarded by the version seen here, so a finalizer that came meanwhile cannot slip through."""
    _check_cascade_stated(ref, application, cascade)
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


def wait_applications_gone(session: Session, deadline: Deadline, refs: Sequence[Ref]) -> None:
    """Unlike `wait_gone`, this also waits for those that the garbage collector has not reached yet."""
    awaited, namespaces = set(refs), {ref.namespace for ref in refs}

    def pending() -> str | None:
        left = sorted(awaited & _metadata_in(session, namespaces).keys(), key=str)
        return f"the deletion of {listing(left)}" if left else None

    wait_until(session, deadline, pending)


def wait_departed(session: Session, deadline: Deadline) -> None:
    """Until the Applications that the session's writes delete are gone."""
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

    def is_leaving(obj: Object) -> bool:
        uids = {obj["metadata"]["uid"], *_owners(obj)}
        return not uids.isdisjoint(deleted) or (is_deleting(obj) and not uids.isdisjoint(edited))

    def pending() -> str | None:
        left = [ref for ref, obj in _metadata_in(session, namespaces).items() if is_leaving(obj)]
        return f"the deletion of {listing(left)}" if left else None

    # An edit deletes nothing until the set's controller has seen it.
    owning = {uid for obj in _metadata_in(session, namespaces).values() for uid in _owners(obj)} if edits else set()
    wait_generated(session, deadline, [edit for edit in edits if dig(edit.before, "metadata", "uid") in owning])
    wait_until(session, deadline, pending)


def _metadata_in(session: Session, namespaces: Iterable[str | None]) -> dict[Ref, Object]:
    found = (obj for name in namespaces for obj in session.client.list(APPLICATION, name, metadata_only=True))
    return {APPLICATION.ref_of(obj): obj for obj in found}


def _owners(obj: Object) -> list[str]:
    return [owner["uid"] for owner in dig(obj, "metadata", "ownerReferences", default=[])]
