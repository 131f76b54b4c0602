"""Deleting ApplicationSets, Applications and AppProjects: all checks first, then in the order that strands nothing."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .._kube.batch import Outcome, reconcile_all
from .._kube.errors import Failure, listing
from .._kube.fields import merge
from .._kube.goals import Edit, Goal, absent
from .._kube.objects import Kind, Object, Ref, clone, dig, is_deleting, same
from .._kube.ownership import unless_adopted
from .._kube.reconcile import reconcile
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, wait_until
from .cascade import check_cascade_stated, delete_applications
from .confirmation import confirm_deletions
from .deletion import Consent, Forecast, Losses, foreseen
from .kinds import APPLICATION, APPLICATION_SET, PROJECT
from .projects.users import applications_near, uses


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

    def carry_out(self, deadline: Deadline) -> Outcome:
        outcome = Outcome()
        for ref in self.of_kind(APPLICATION_SET):
            try:
                if self.unwanted[ref].cascade is False:
                    outcome.changes[ref] = delete_set_alone(self.session, ref, self.stored)
                else:
                    outcome.changes[ref] = reconcile(self.session, self._deletion(ref), self.stored)
            except Failure as failure:
                outcome.errors[ref] = failure
        choices = {ref: self.unwanted[ref].cascade for ref in self.of_kind(APPLICATION)}
        if choices and not outcome.errors:
            _add(outcome, delete_applications(self.session, choices, self.stored))
            confirmed = [ref for ref in choices if ref in self.stored and self.unwanted[ref].confirm_deletion]
            confirm_deletions(self.session, confirmed)
        if not outcome.errors:
            outcome.changes = {**foreseen(self.session, self.losses), **outcome.changes}
        projects = self.of_kind(PROJECT)
        if projects and not outcome.errors:
            try:
                wait_applications_gone(self.session, deadline, self.blocking)
            except Failure as failure:
                outcome.errors[projects[0]] = failure
            else:
                _add(outcome, reconcile_all(self.session, [self._deletion(ref) for ref in projects], known=self.stored))
        return outcome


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


def _add(outcome: Outcome, more: Outcome) -> None:
    outcome.changes.update(more.changes)
    outcome.errors.update(more.errors)


def _check_unused(removal: Removal, projects: list[Ref], goals: Sequence[Goal], dropped: Collection[Ref]) -> None:
    applications = applications_near(removal.session, [removal.stored[ref] for ref in projects])
    leaving = {ref for ref, obj in applications.items() if is_deleting(obj)}
    leaving.update(removal.of_kind(APPLICATION), removal.losses, dropped)
    for goal in goals:
        if goal.ref.kind == APPLICATION:
            applications[goal.ref] = goal.wanted(removal.stored.get(goal.ref)) or {}
    for project in projects:
        users = [ref for ref, obj in applications.items() if uses(obj, removal.stored[project])]
        removal.blocking += [ref for ref in users if ref in leaving]
        staying = [ref.name for ref in users if ref not in leaving]
        if staying and not removal.unwanted[project].allow_in_use:
            raise Failure(
                f"{project} is used by the Applications {listing(staying)}, which could neither sync nor be deleted "
                "without it. Move or delete them first, or set 'allow_in_use: true'."
            )
