"""Emptying an instance of Applications and ApplicationSets while its controllers still run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..._kube.batch import reconcile_all
from ..._kube.errors import Failure, listing
from ..._kube.goals import Edit, absent
from ..._kube.objects import Kind, Object, Ref, annotations_of, finalizers_of, is_deleting, without_status
from ..._kube.reconcile import edit, reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..cascade import cascades, set_cascade
from ..kinds import APPLICATION, APPLICATION_SET, SKIP_RECONCILE
from ..source_namespaces import list_managed

# A sync that was under way can create more, so one round may not be the last.
_MAX_ROUNDS = 10

_Step = Callable[[Object | None], Object | None]  # pylint: disable=unsupported-binary-operation


def without_finalizers(obj: Object | None) -> Object | None:
    """Those of other programs stay."""
    if obj:
        obj["metadata"]["finalizers"] = [name for name in finalizers_of(obj) if ".argocd.argoproj.io" not in name]
    return obj


@dataclass(frozen=True)
class Evacuation:
    session: Session
    namespace: str
    argocd: Object | None
    cascade: bool | None
    deadline: Deadline

    def run(self) -> None:
        prepared = partial(_prepared, self.cascade)
        for round_number in range(_MAX_ROUNDS):
            applications, sets = self._stored(APPLICATION), self._stored(APPLICATION_SET)
            if round_number == 0:
                self._check_consent(applications)
            if not applications and not sets:
                return
            if self.session.check_mode:
                known = {**sets, **applications}
                reconcile_all(self.session, [absent(ref) for ref in known], known=known).raise_errors()
                return
            # Each step reaches all before the next begins: a parent would heal or overtake a change to its children.
            if not self.cascade:
                applications = self._edit_all(applications, _paused)
            applications = self._edit_all(applications, prepared)
            if sets:
                self._delete_sets(sets)
                applications = self._edit_all(self._stored(APPLICATION), prepared)
            self._delete(applications)
        raise Failure(f"Something keeps creating Applications for '{self.namespace}'. Stop it, then run again.")

    def _stored(self, kind: Kind) -> dict[Ref, Object]:
        found = list_managed(self.session, kind, self.namespace, self.argocd, without_status)
        return {kind.ref_of(obj): obj for obj in found}

    def _check_consent(self, applications: dict[Ref, Object]) -> None:
        at_risk = [ref for ref, obj in applications.items() if cascades(obj)]
        names = [ref.name_from(self.namespace) for ref in at_risk]
        if names and self.cascade is None:
            raise Failure(
                f"These Applications have the resources finalizer, so deleting them would delete what they deployed: "
                f"{listing(names)}. Set 'cascade: false' to leave all workloads running, or 'cascade: true' to delete "
                "those of every Application.",
                applications=names,
            )

    def _edit_all(self, applications: dict[Ref, Object], step: _Step) -> dict[Ref, Object]:
        outcome = reconcile_all(self.session, [Edit(ref, step) for ref in applications], known=applications)
        outcome.raise_errors()
        return {ref: change.after for ref, change in outcome.changes.items() if change.after}

    def _delete_sets(self, sets: dict[Ref, Object]) -> None:
        """They let go of their Applications, which are then handled like any other."""
        for ref in sets:
            edit(self.session, ref, _harmless_set)
            reconcile(self.session, absent(ref), propagation="Orphan")
        wait_gone(self.session, self.deadline, sets)

    def _delete(self, applications: dict[Ref, Object]) -> None:
        goals = [Edit(ref, partial(_deleted_if_prepared, self.cascade)) for ref in applications]
        reconcile_all(self.session, goals, known=applications).raise_errors()
        wait_gone(self.session, self.deadline, applications)


def _paused(application: Object | None) -> Object | None:
    if application:
        application["metadata"]["annotations"] = {**annotations_of(application), SKIP_RECONCILE: "true"}
    return application


def _prepared(cascade: bool | None, application: Object | None) -> Object | None:
    if application is None or not cascade:
        return without_finalizers(_paused(application))
    application["metadata"].get("annotations", {}).pop(SKIP_RECONCILE, None)
    set_cascade(application, True)
    return application


def _deleted_if_prepared(cascade: bool | None, application: Object | None) -> Object | None:
    """The deletion is guarded by the version seen here. One that changed meanwhile waits for the next round."""
    before = (finalizers_of(application), annotations_of(application))
    prepared = _prepared(cascade, application)
    return None if (finalizers_of(prepared), annotations_of(prepared)) == before else prepared


def _harmless_set(applicationset: Object | None) -> Object | None:
    if applicationset and not is_deleting(applicationset):
        # With a deletion order, the controller itself would delete the Applications.
        applicationset["spec"].pop("strategy", None)
    return without_finalizers(applicationset)
