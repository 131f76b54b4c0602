"""Emptying an instance of Applications and ApplicationSets while its controllers still run."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..._apps.removal import check_confirmations, confirm_deletions, without_deletion_order
from ..._base.errors import Failure, listing
from ..._base.fields import Object, dig, maps_at
from ..._instance.installation import Installation
from ..._instance.source_namespaces import list_managed
from ..._instance.version import check_protections_apply
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Edit, absent
from ..._kube.kinds import SECRET
from ..._kube.objects import Kind, Ref, annotations_of, finalizers_of, without_status
from ..._kube.reconcile import edit, reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application import set_cascade, takes_workloads
from ..._model.kinds import APPLICATION, APPLICATION_SET, PROJECT, SECRET_TYPE, SKIP_RECONCILE, SYNC_OPTIONS

# A sync that was under way can create more, so one round may not be the last.
_MAX_ROUNDS = 10
# The controller deletes by its cache of live resources, which it fills in batches. Nothing tells when it has.
_CACHE_LAG = 2.0

_Step = Callable[[Object | None], Object | None]  # pylint: disable=unsupported-binary-operation


def without_finalizers(obj: Object | None) -> Object | None:
    """Those of other programs stay."""
    if obj:
        obj["metadata"]["finalizers"] = [name for name in finalizers_of(obj) if ".argocd.argoproj.io" not in name]
    return obj


@dataclass(frozen=True)
class Cleanup:
    session: Session
    installation: Installation
    cascade: bool | None
    deadline: Deadline
    confirm_deletion: bool = False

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
            applications = self._edit_all(self._edit_all(applications, _paused), prepared)
            if sets:
                self._delete_sets(sets)
                applications = self._edit_all(self._stored(APPLICATION), prepared)
            last = self._providers() if self.cascade else set()
            self._delete({ref: obj for ref, obj in applications.items() if ref not in last})
            if last:
                self._keep_prerequisites()
                self._delete({ref: obj for ref, obj in applications.items() if ref in last})
        raise Failure(
            f"Something keeps creating Applications for '{self.installation.namespace}'. Stop it, then run again."
        )

    def _stored(self, kind: Kind) -> dict[Ref, Object]:
        found = list_managed(self.session, kind, self.installation, without_status)
        return {kind.ref_of(obj): obj for obj in found}

    def _check_consent(self, applications: dict[Ref, Object]) -> None:
        names = [
            ref.name_from(self.installation.namespace) for ref, obj in applications.items() if takes_workloads(obj)
        ]
        if names and self.cascade is None:
            raise Failure(
                "These Applications have the resources finalizer or delete hooks, so deleting them would act on what "
                f"they deployed: {listing(names)}. Set 'cascade: false' to leave all workloads running, or "
                "'cascade: true' to delete those of every Application.",
                application_names=names,
            )
        if self.cascade:
            check_protections_apply(self.session, self.installation.namespace, applications.values())
        if self.cascade and not self.confirm_deletion:
            check_confirmations(self.session, dict.fromkeys(applications, True))

    def _providers(self) -> set[Ref]:
        """Those that deploy into the instance's namespace what others may need to be deleted, and their parents."""

        def deployed(obj: Object) -> tuple[Ref, list[Object]]:
            resources = maps_at(obj, "status", "resources")
            return APPLICATION.ref_of(obj), [
                one
                for one in resources
                if one.get("namespace") == self.installation.namespace or one["kind"] == APPLICATION.name
            ]

        parents: dict[Ref, list[Ref]] = defaultdict(list)
        queue = []
        for ref, resources in list_managed(self.session, APPLICATION, self.installation, deployed):
            for one in resources:
                if one["kind"] == APPLICATION.name:
                    parents[APPLICATION.ref(one["name"], one.get("namespace"))].append(ref)
                elif one["kind"] != APPLICATION_SET.name:
                    queue.append(ref)
        for ref in queue:
            queue += parents.pop(ref, ())
        return set(queue)

    def _keep_prerequisites(self) -> None:
        """Argo CD gives up on an Application whose project or cluster is gone, even if that one deployed it itself."""
        found = self.session.client.list(PROJECT, self.installation.namespace)
        known = {PROJECT.ref_of(obj): obj for obj in found}
        found = self.session.client.list(SECRET, self.installation.namespace, selector=SECRET_TYPE)
        known |= {SECRET.ref_of(obj): obj for obj in found}
        self._edit_all(known, _kept)
        time.sleep(_CACHE_LAG)

    def _edit_all(self, applications: dict[Ref, Object], step: _Step) -> dict[Ref, Object]:
        result = reconcile_all(self.session, [Edit(ref, step) for ref in applications], known=applications)
        result.raise_errors()
        return {ref: change.after for ref, change in result.changes.items() if change.after}

    def _delete_sets(self, sets: dict[Ref, Object]) -> None:
        """They let go of their Applications, which are then handled like any other."""
        for ref in sets:
            edit(self.session, ref, _harmless_set)
            reconcile(self.session, absent(ref), propagation="Orphan")
        wait_gone(self.session, self.deadline, sets)

    def _delete(self, applications: dict[Ref, Object]) -> None:
        goals = [Edit(ref, partial(_deleted_if_prepared, self.cascade)) for ref in applications]
        result = reconcile_all(self.session, goals, known=applications)
        result.raise_errors()
        if self.cascade:
            # Only now, so that none syncs once more before it goes.
            deleted = [ref for ref, change in result.changes.items() if change.after is None]
            self._edit_all(read_all(self.session, deleted), _resumed)
            confirm_deletions(self.session, deleted if self.confirm_deletion else ())
        wait_gone(self.session, self.deadline, applications)


def _paused(application: Object | None) -> Object | None:
    if application:
        application["metadata"]["annotations"] = {**annotations_of(application), SKIP_RECONCILE: "true"}
    return application


def _resumed(application: Object | None) -> Object | None:
    dig(application, "metadata", "annotations", default={}).pop(SKIP_RECONCILE, None)
    return application


def _kept(obj: Object | None) -> Object | None:
    if obj:
        obj["metadata"]["annotations"] = {**annotations_of(obj), SYNC_OPTIONS: "Delete=false"}
    return obj


def _prepared(cascade: bool | None, application: Object | None) -> Object | None:
    if application and cascade:
        set_cascade(application, True)
        return _paused(application)
    return without_finalizers(_paused(application))


def _deleted_if_prepared(cascade: bool | None, application: Object | None) -> Object | None:
    """The deletion is guarded by the version seen here. One that changed meanwhile waits for the next round."""
    before = (finalizers_of(application), annotations_of(application))
    prepared = _prepared(cascade, application)
    return None if (finalizers_of(prepared), annotations_of(prepared)) == before else prepared


def _harmless_set(applicationset: Object | None) -> Object | None:
    return without_finalizers(without_deletion_order(applicationset))
