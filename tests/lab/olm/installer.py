"""Takes a CSV through its phases: CRDs, then the operator's Deployment with the Subscription's environment."""

from __future__ import annotations

from ..api import Json
from ..cluster import Cluster
from ..operator.objects import add_crds, new, put, serves, set_status
from ..values import at
from .catalog import OLM, PACKAGES

_CSV = "ClusterServiceVersion"
_OWNED = {"ArgoCD": "v1beta1", "Application": "v1alpha1", "ApplicationSet": "v1alpha1", "AppProject": "v1alpha1"}


def csv_for(name: str, namespace: str, replaces: str | None = None) -> Json:
    package_name, _v, version = name.partition(".v")
    package = PACKAGES[package_name]
    labels = {"control-plane": package.name}
    env = [{"name": key, "value": value} for key, value in package.env.items()]
    container = {"name": "manager", "image": f"operators.example.com/{package.name}:{version}", "env": env}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    deployment = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    owned = [{"kind": kind, "name": f"{kind.lower()}s.argoproj.io", "version": v} for kind, v in _OWNED.items()]
    spec = {
        "displayName": package.name,
        "version": version,
        "replaces": replaces or "",
        "customresourcedefinitions": {"owned": owned if package.installs_argocd else []},
        "install": {
            "strategy": "deployment",
            "spec": {"deployments": [{"name": f"{package.name}-controller-manager", "spec": deployment}]},
        },
    }
    return new(f"{OLM}/{_CSV}", name, namespace, spec=spec)


def install(cluster: Cluster, csv: Json, csvs: dict[str, Json], subscriptions: list[Json]) -> None:
    api, name, namespace = cluster.api, csv["metadata"]["name"], csv["metadata"]["namespace"]
    successor = next((other for other in csvs.values() if other["spec"].get("replaces") == name), None)
    if at(successor, "status.phase") == "Succeeded":
        api.delete(_CSV, name, namespace)
    elif successor:
        set_status(api, _CSV, csv, {"phase": "Replacing"})
    elif problem := _group_problem(api.list("OperatorGroup", namespace)):
        set_status(api, _CSV, csv, {"phase": "Failed", "reason": problem, "message": problem})
    elif at(csv, "status.phase") is None:
        set_status(api, _CSV, csv, {"phase": "Pending"})
    else:
        if csv["spec"]["customresourcedefinitions"].get("owned"):
            _load_crds(cluster)
        owner = next((item for item in subscriptions if at(item, "status.installedCSV") == name), None)
        deployment = put(api, _deployment(csv, at(owner, "spec.config.env", [])))
        current = at(deployment, "status.observedGeneration") == deployment["metadata"]["generation"]
        # Succeeded stays while a change of the environment rolls out.
        done = at(csv, "status.phase") == "Succeeded" or (current and at(deployment, "status.updatedReplicas"))
        set_status(api, _CSV, csv, {"phase": "Succeeded" if done else "Installing", "reason": None, "message": None})


def _load_crds(cluster: Cluster) -> None:
    if not serves(cluster.api, "NotificationsConfiguration"):
        add_crds(cluster, "operator/notifications.yaml")
    cluster.load_crds("argocd", "operator")


def _group_problem(groups: list[Json]) -> str | None:
    if len(groups) != 1:
        return "TooManyOperatorGroups" if groups else "NoOperatorGroup"
    targeted = at(groups[0], "spec.targetNamespaces") or at(groups[0], "spec.selector")
    return "UnsupportedOperatorGroup" if targeted else None


def _deployment(csv: Json, overrides: list[Json]) -> Json:
    declared = csv["spec"]["install"]["spec"]["deployments"][0]
    template = declared["spec"]["template"]
    container = template["spec"]["containers"][0]
    env = {entry["name"]: entry for entry in [*container.get("env", []), *overrides]}
    pod = {"containers": [{**container, "env": list(env.values())}]}
    spec = {**declared["spec"], "template": {**template, "spec": pod}}
    metadata = {"labels": {"olm.owner": csv["metadata"]["name"]}}
    return new("apps/v1/Deployment", declared["name"], csv["metadata"]["namespace"], metadata=metadata, spec=spec)
