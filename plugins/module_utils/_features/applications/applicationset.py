"""The module `applicationset`: one ApplicationSet or a list of them, present or absent."""

from __future__ import annotations

from dataclasses import dataclass

from ..._apps.applicationsets import wait_generated, with_set_conditions
from ..._apps.deletion import Consent, Forecast, check_consent, foreseen
from ..._apps.removal import plan_removal, wait_applications_gone
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._instance.version import check_goals_apply
from ..._kube.batch import read_all, reconcile_all
from ..._kube.objects import Params, without_status
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.applicationset import applicationset_ref, desired_applicationset
from ..._task.options import Labelled, Merged, Namespaced, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationsetOptions(Waiting, Labelled, Merged, Stateful, Namespaced):
    max_deletions: int = option(
        "If an edit would make Argo CD delete more Applications than this, the task fails before any write.", default=5
    )
    cascade: bool | None = option(
        "It must be stated to delete the set if one of its Applications has the resources finalizer or delete hooks. "
        "V(true) deletes them, and those with the finalizer take their workloads along. V(false) keeps them and their "
        "workloads.",
        "An edit that drops or renames such an Application needs V(true).",
    )
    name: str = option("The ApplicationSet's name. Required, here or in each item of O(each).", required=True)
    spec: Object | None = option(
        "The fields of its spec, under Argo CD's own names. V(null) removes one.",
        "The template's project is C(default) if omitted.",
    )
    app_namespace: str | None = option("The namespace of the ApplicationSet itself, where that is not the instance's.")
    wait: bool = option(
        "Wait until the controller has generated the Applications of this spec, or until a deletion has finished.",
        "It does not wait for their health; M(gitops.argocd.application_sync) does.",
        default=False,
    )


def ensure_applicationsets(session: Session, items: list[Params]) -> list[Object]:
    namespaces = [instance_namespace(session, params) for params in items]
    refs = [applicationset_ref(params, namespace) for params, namespace in zip(items, namespaces, strict=True)]
    by_ref = dict(zip(refs, items, strict=True))
    present = {ref: params for ref, params in by_ref.items() if params["state"] == "present"}
    unwanted = {ref: Consent(params["cascade"]) for ref, params in by_ref.items() if ref not in present}
    deadline = Deadline(max(params["wait_timeout"] for params in items))

    stored = read_all(session, by_ref, with_set_conditions)
    forecast = Forecast(session)
    removal = plan_removal(forecast, unwanted, stored)
    goals = {ref: desired_applicationset(params, ref.namespace or "") for ref, params in present.items()}
    dropped = {}
    for ref, namespace in zip(refs, namespaces, strict=True):
        if ref in goals:
            check_goals_apply(session, namespace, [goals[ref]])
            dropped[ref] = forecast.of_writes(namespace, [goals[ref]], stored)
            check_consent(dropped[ref], namespace, Consent(by_ref[ref]["cascade"], by_ref[ref]["max_deletions"]))
    written = reconcile_all(session, list(goals.values()), known=stored, trim=with_set_conditions)
    written.raise_errors()
    deleted = removal.carry_out(deadline)
    deleted.raise_errors()
    gone = {ref: foreseen(session, losses) for ref, losses in dropped.items()} | removal.taken_along

    wait_gone(session, deadline, [ref for ref in unwanted if by_ref[ref]["wait"] and ref in stored])
    generated = wait_generated(session, deadline, [written.changes[ref] for ref in present if present[ref]["wait"]])
    wait_applications_gone(session, deadline, [app for ref in gone if by_ref[ref]["wait"] for app in gone[ref]])

    changes = {**written.changes, **deleted.changes}
    results = []
    for change in (changes[ref] for ref in refs):
        result = {"changed": change.changed, "resource": change.after and without_status(change.after)}
        names = {"application_names": generated[change.ref]} if change.ref in generated else {}
        results.append({**result, **names, "deleted": sorted(app.name for app in gone.get(change.ref, ()))})
    return results
