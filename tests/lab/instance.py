"""What a plain upstream install leaves in its namespace, without the workloads."""

from __future__ import annotations

from .api import Json
from .cluster import Cluster

CONFIG_MAPS = [
    "argocd-cm",
    "argocd-rbac-cm",
    "argocd-cmd-params-cm",
    "argocd-ssh-known-hosts-cm",
    "argocd-tls-certs-cm",
    "argocd-gpg-keys-cm",
]


def create_instance(cluster: Cluster, namespace: str) -> None:
    cluster.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    for obj in [*settings(namespace), default_project(namespace)]:
        cluster.api.create(obj)


def settings(namespace: str) -> list[Json]:
    def labelled(kind: str, name: str) -> Json:
        labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "argocd"}
        return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace, "labels": labels}}

    return [labelled("Secret", "argocd-secret"), *(labelled("ConfigMap", name) for name in CONFIG_MAPS)]


def default_project(namespace: str) -> Json:
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": {"name": "default", "namespace": namespace},
        "spec": {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        },
    }
