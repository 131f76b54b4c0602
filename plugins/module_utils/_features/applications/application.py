"""The module `application`: one Application or a list of them, present or absent."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from ..._apps.deletion import Consent, Forecast
from ..._apps.owners import warn_if_generated
from ..._apps.removal import check_confirmations, plan_removal, with_guarded_resources
from ..._apps.waits import check_deployable, wait_applied
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._instance.version import check_goals_apply, check_protections_apply, has_auto_sync_switch
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Resource
from ..._kube.objects import Params, Ref, without_status
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application_spec import application_ref, desired_application
from ..._model.kinds import APPLICATION
from ..._model.sync import SyncPlan
from ..._task.options import Labelled, Merged, Namespaced, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationOptions(Waiting, Labelled, Merged, Stateful, Namespaced):
    name: str = option("The Application's name. Required, here or in each item of O(each).", required=True)
    project: str | None = option("The AppProject. A new Application starts in C(default).")
    repo: str | None = option("The URL of the Git, Helm or OCI repository.")
    path: str | None = option("The folder in the repository.")
    chart: str | None = option("The chart in a Helm repository. It needs O(revision).")
    revision: str | None = option("A branch, tag, commit or chart version. Quote one that looks like a number.")
    dest_server: str | None = option("The API server URL of the cluster to deploy to.")
    dest_name: str | None = option("The name of the cluster to deploy to. V(in-cluster) is Argo CD's own.")
    dest_namespace: str | None = option("The namespace for resources that name none.")
    auto_sync: bool | None = option(
        "Whether Argo CD syncs by itself when the source changes.",
        "With O(strategy=merge), V(false) keeps O(auto_prune) and O(self_heal) for later, from Argo CD 3.1.",
    )
    auto_prune: bool | None = option("Whether auto-sync deletes resources that left the source.")
    self_heal: bool | None = option("Whether auto-sync undoes changes made in the cluster.")
    sync_options: list[str] | None = option(
        "Sync options such as C(CreateNamespace=true). One that the running Argo CD would ignore is an error."
    )
    helm: Object | None = option("The fields of C(spec.source.helm). Inside C(valuesObject), V(null) is a value.")
    kustomize: Object | None = option("The fields of C(spec.source.kustomize).")
    spec: Object | None = option(
        "Any fields of the Application's spec, under Argo CD's own names. V(null) removes one."
    )
    app_namespace: str | None = option("The namespace of the Application itself, where that is not the instance's.")
    cascade: bool | None = option(
        "Whether deleting the Application also deletes what it deployed. It sets or clears the resources finalizer, "
        "which stays as it is if this is omitted.",
        "Deleting an Application that has the finalizer, or delete hooks, needs it stated.",
        "V(false) runs no delete hooks, and releases one that is stuck deleting.",
    )
    wait: bool = option(
        "Wait until the Application is Synced and Healthy with this spec, or with O(state=absent) until it is gone.",
        "It needs O(auto_sync) or someone else who syncs. Auto-sync does not start for a source that differs only in "
        "its hooks, so the task starts that sync.",
        "The task fails if a sync window is closed, or if an ApplicationSet or a parent undoes the change.",
        default=False,
    )
    accept_suspended: bool = option(
        "Let O(wait) take the health Suspended, as of a paused Deployment, for a success.", default=False
    )
    confirm_deletion: bool = option(
        "Confirm a deletion that C(Delete=confirm) holds, or with O(wait) a prune that C(Prune=confirm) holds.",
        "Otherwise a task with O(wait) fails at once.",
        default=False,
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("dest_server", "dest_name")]}


def ensure_applications(session: Session, items: list[Params]) -> list[Object]:
    by_ref: dict[Ref, Params] = {}
    goals: dict[Ref, Resource] = {}
    # The items of `each` may belong to several instances.
    instances: dict[str, dict[Ref, Params]] = {}
    refs = []
    for params in items:
        namespace = instance_namespace(session, params)
        refs.append(ref := application_ref(params, namespace))
        by_ref[ref] = instances.setdefault(namespace, {})[ref] = params
        if params["state"] == "present":
            goals[ref] = desired_application(params, namespace, partial(has_auto_sync_switch, session, namespace))
    unwanted = {
        ref: Consent(params["cascade"], confirm_deletion=params["confirm_deletion"])
        for ref, params in by_ref.items()
        if ref not in goals
    }

    def trim(application: Object) -> Object:
        is_unwanted = APPLICATION.ref_of(application) in unwanted
        return with_guarded_resources(application) if is_unwanted else without_status(application)

    stored = read_all(session, refs, trim)
    removal = plan_removal(Forecast(session), unwanted, stored)
    for namespace, members in instances.items():
        _check(session, namespace, members, goals, stored)
    written = reconcile_all(session, list(goals.values()), known=stored)
    written.raise_errors()
    deleted = removal.carry_out(Deadline(max(params["wait_timeout"] for params in items)))
    deleted.raise_errors()

    changes = {**written.changes, **deleted.changes}
    for ref in refs:
        warn_if_generated(session, changes[ref])
    _wait(session, instances, changes)
    touched = {change.ref for change, cluster in session.changes}
    return [{"changed": changes[ref].changed or ref in touched, "resource": changes[ref].after} for ref in refs]


def _check(
    session: Session,
    namespace: str,
    members: Mapping[Ref, Params],
    goals: Mapping[Ref, Resource],
    stored: Mapping[Ref, Object],
) -> None:
    wanted = [goals[ref] for ref in members if ref in goals]
    check_goals_apply(session, namespace, wanted)
    check_deployable(session, [goal for goal in wanted if members[goal.ref]["wait"]], stored, namespace)
    leaving = {ref: params for ref, params in members.items() if ref not in goals and ref in stored}
    check_protections_apply(session, namespace, [stored[ref] for ref, params in leaving.items() if params["cascade"]])
    for waits in (True, False):
        unconfirmed = {
            ref: params["cascade"]
            for ref, params in leaving.items()
            if params["wait"] == waits and not params["confirm_deletion"]
        }
        check_confirmations(session, unconfirmed, stored, waits=waits)


def _wait(session: Session, instances: Mapping[str, Mapping[Ref, Params]], changes: Mapping[Ref, Change]) -> None:
    """The items of `each` wait side by side, for the longest of their timeouts."""
    awaited = {ref: params for members in instances.values() for ref, params in members.items() if params["wait"]}
    if not awaited:
        return
    deadline = Deadline(max(params["wait_timeout"] for params in awaited.values()))
    plans = {
        ref: SyncPlan("wait", accept_suspended=params["accept_suspended"], confirm_deletion=params["confirm_deletion"])
        for ref, params in awaited.items()
        if params["state"] == "present"
    }
    for namespace, members in instances.items():
        wait_applied(session, [changes[ref] for ref in members if ref in plans], deadline, namespace, plans=plans)
    wait_gone(session, deadline, [ref for ref in awaited if ref not in plans])
