"""The Service, Endpoints and Pod through which Kubernetes' proxy reaches the real argocd-server."""

from __future__ import annotations

from ..cluster import Cluster
from ..services import add_address, add_pod

NAME = "lab-argocd-server"


def add_service(hub: Cluster, namespace: str, port: int) -> None:
    add_address()
    remove_service(hub, namespace)
    labels = {"app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/component": "server"}
    # An operator's own Service has no pod here, and is given this one.
    found = hub.api.list("Service", namespace, ",".join(f"{key}={value}" for key, value in labels.items()))
    names = [service["metadata"]["name"] for service in found]
    if not names:
        ports = [{"name": name, "port": number, "targetPort": port} for name, number in (("http", 80), ("https", 443))]
        metadata = {"name": NAME, "namespace": namespace, "labels": labels}
        hub.api.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}})
    add_pod(hub, namespace, NAME, names or [NAME], [{"name": name, "port": port} for name in ("http", "https")])


def remove_service(hub: Cluster, namespace: str) -> None:
    for kind in ("Service", "Endpoints", "Pod"):
        hub.api.delete(kind, NAME, namespace)
