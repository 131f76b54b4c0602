"""Emptying an instance between tests, which is much cheaper than making a new one."""

from __future__ import annotations

import contextlib
from functools import partial

from ..api import Api, ApiError, Json, UnknownKindError
from ..cluster import Cluster
from ..instance import default_project, settings
from ..values import dig
from ..waiting import wait_until
from ..watching import key_of
from .objects import SECRET_TYPE
from .resources import LAST_APPLIED, TRACKING

TRACKING_LABEL = "app.kubernetes.io/instance"
ROLLOUT_LABEL = "gitops.argocd/rollout"
SHARED_CLUSTERS = ("hub", "pre", "pro")


def empty(hub: Cluster, namespace: str, secret_data: Json) -> None:
    api = hub.api
    kinds = {"ConfigMap", "Deployment"}
    wait_until(partial(_remove_applications, api, namespace, kinds), "the Applications to go")
    for cluster in hub.lab.running():
        if cluster.name in SHARED_CLUSTERS:
            _remove_deployed(cluster.api, kinds)
    for project in api.list("AppProject", namespace):
        if project["metadata"]["name"] != "default" or project["metadata"].get("deletionTimestamp"):
            _remove(api, "AppProject", project)
    api.request("DELETE", f"{api.path('Secret', None, namespace)}?labelSelector={SECRET_TYPE}")
    # A rollout's lock carries its round, which the next rollout of that name would have to follow.
    api.request("DELETE", f"{api.path('Lease', None, namespace)}?labelSelector={ROLLOUT_LABEL}")
    api.delete("Secret", "argocd-initial-admin-secret", namespace)
    for obj in [*settings(namespace), default_project(namespace)]:
        if obj["kind"] == "Secret":
            obj["data"] = secret_data
        wait_until(partial(_restore, api, obj), "the settings to be restored")


def _remove_applications(api: Api, namespace: str, deployed_kinds: set[str]) -> bool:
    found = [("ApplicationSet", appset) for appset in api.list("ApplicationSet", namespace)]
    for app in api.list("Application"):
        if namespace in (app["metadata"]["namespace"], dig(app, "status", "controllerNamespace")):
            found.append(("Application", app))
            deployed_kinds.update(resource["kind"] for resource in dig(app, "status", "resources") or [])
    for kind, obj in found:
        _remove(api, kind, obj)
    return not found


def _remove_deployed(api: Api, kinds: set[str]) -> None:
    """Argo CD would count these as resources of the next Application with the same name."""
    for kind in kinds - {"Application"}:
        with contextlib.suppress(UnknownKindError):
            for obj in filter(_deployed, api.list(kind)):
                if kind == "Namespace":
                    untracked = {"annotations": {TRACKING: None}, "labels": {TRACKING_LABEL: None}}
                    api.patch(kind, obj["metadata"]["name"], None, {"metadata": untracked})
                else:
                    _remove(api, kind, obj)


def _deployed(obj: Json) -> bool:
    annotations, labels = obj["metadata"].get("annotations", {}), obj["metadata"].get("labels", {})
    # A server-side apply leaves no copy of its manifest.
    managers = [entry.get("manager") for entry in obj["metadata"].get("managedFields", ())]
    is_applied = LAST_APPLIED in annotations or "argocd-controller" in managers
    return is_applied and (TRACKING in annotations or TRACKING_LABEL in labels)


def _remove(api: Api, kind: str, obj: Json) -> None:
    namespace, name = key_of(obj)
    with contextlib.suppress(ApiError):
        if obj["metadata"].get("finalizers"):
            api.patch(kind, name, namespace, {"metadata": {"finalizers": None}})
        api.delete(kind, name, namespace)


def _restore(api: Api, obj: Json) -> Json | None:
    namespace, name = key_of(obj)
    live = api.get(obj["kind"], name, namespace)
    try:
        if live is None:
            return api.create(obj)
        return api.replace(
            {**obj, "metadata": {**obj["metadata"], "resourceVersion": live["metadata"]["resourceVersion"]}}
        )
    except ApiError as error:
        if error.status != 409:
            raise
        return None
