"""Deleting ApplicationSets, Applications and AppProjects: all checks first, then in the order that strands nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._kube.batch import Outcome, reconcile_all
from .._kube.errors import Failure, listing
from .._kube.goals import Goal, absent
from .._kube.objects import Kind, Object, Ref, dig, is_deleting
from .._kube.ownership import unless_adopted
from .._kube.reconcile import reconcile
from .._kube.session import Session
from .._kube.waiting import Deadline, wait_until
from .cascade import cascades, check_cascade_stated, delete_applications
from .kinds import APPLICATION, APPLICATION_SET, PROJECT
from .projects.users import applications_near, uses


@dataclass(frozen=True)
class Consent:
    """What the task accepts as the consequence of one deletion."""

    cascade: bool | None = None
    allow_in_use: bool = False


@dataclass
class Removal:
    session: Session
    unwanted: Mapping[Ref, Consent]
    stored: Mapping[Ref, Object]
    # The Applications that each unwanted ApplicationSet takes along.
    generated: dict[Ref, list[Ref]] = field(default_factory=dict)
    # Argo CD cannot finish deleting an Application whose project is gone, so these go first.
    blocking: list[Ref] = field(default_factory=list)

    def of_kind(self, kind: Kind) -> list[Ref]:
        return [ref for ref in self.unwanted if ref.kind == kind]

    def _deletion(self, ref: Ref) -> Goal:
        return unless_adopted(absent(ref), self.stored.get(ref))

    def carry_out(self, deadline: Deadline) -> Outcome:
        outcome = Outcome()
        for ref in self.of_kind(APPLICATION_SET):
            propagation = "Orphan" if self.unwanted[ref].cascade is False else "Background"
            try:
                outcome.changes[ref] = reconcile(
                    self.session, self._deletion(ref), self.stored, propagation=propagation
                )
            except Failure as failure:
                outcome.errors[ref] = failure
        choices = {ref: self.unwanted[ref].cascade for ref in self.of_kind(APPLICATION)}
        if choices and not outcome.errors:
            _add(outcome, delete_applications(self.session, choices, self.stored))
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
    session: Session, unwanted: Mapping[Ref, Consent], stored: Mapping[Ref, Object], goals: Sequence[Goal] = ()
) -> Removal:
    """Raises if a deletion lacks the consent that it needs. `goals` are written before the removal is carried out."""
    removal = Removal(session, unwanted, stored)
    for ref in removal.of_kind(APPLICATION):
        check_cascade_stated(ref, stored.get(ref), unwanted[ref].cascade)
    for ref in removal.of_kind(APPLICATION_SET):
        if ref in stored and not is_deleting(stored[ref]) and unwanted[ref].cascade is not False:
            removal.generated[ref] = _taken_along(session, ref, stored[ref], unwanted[ref].cascade)
    projects = [ref for ref in removal.of_kind(PROJECT) if ref in stored and not is_deleting(stored[ref])]
    if projects:
        _check_unused(removal, projects, goals)
    return removal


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


def _taken_along(session: Session, ref: Ref, applicationset: Object, cascade: bool | None) -> list[Ref]:
    applications = session.once(
        (_taken_along, ref.namespace), lambda: session.client.list(APPLICATION, ref.namespace, metadata_only=True)
    )
    uid = applicationset["metadata"]["uid"]
    generated = [
        obj
        for obj in applications
        if any(owner.get("uid") == uid for owner in dig(obj, "metadata", "ownerReferences", default=[]))
    ]
    if cascade is None and (at_risk := [obj["metadata"]["name"] for obj in generated if cascades(obj)]):
        raise Failure(
            f"Deleting {ref} would also delete its Applications and all that they deployed: {listing(at_risk)}. "
            "Set 'cascade: true' to accept that, or 'cascade: false' to keep the Applications and their workloads."
        )
    return [APPLICATION.ref_of(obj) for obj in generated]


def _check_unused(removal: Removal, projects: list[Ref], goals: Sequence[Goal]) -> None:
    applications = applications_near(removal.session, [removal.stored[ref] for ref in projects])
    leaving = {ref for ref, obj in applications.items() if is_deleting(obj)}
    leaving.update(removal.of_kind(APPLICATION), *removal.generated.values())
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
