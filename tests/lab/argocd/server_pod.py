"""The Service, Endpoints and Pod through which Kubernetes' proxy reaches the real argocd-server."""

from __future__ import annotations

import subprocess

from ..cluster import Cluster
from ..programs import isolated, program

NAME = "lab-argocd-server"
# The proxy refuses loopback. This one is for documentation, and exists only in the lab's network namespace.
ADDRESS = "192.0.2.10"


def add_service(hub: Cluster, namespace: str, port: int) -> None:
    if not isolated():
        raise RuntimeError("The lab adds addresses only in a network namespace. Put tools/isolate in front.")
    subprocess.run([program("ip"), "address", "replace", f"{ADDRESS}/32", "dev", "lo"], check=True)
    remove_service(hub, namespace)
    labels = {"app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/component": "server"}
    # An operator's own Service has no pod here, and is given this one.
    found = hub.api.list("Service", namespace, ",".join(f"{key}={value}" for key, value in labels.items()))
    names = [service["metadata"]["name"] for service in found]
    if not names:
        ports = [{"name": name, "port": number, "targetPort": port} for name, number in (("http", 80), ("https", 443))]
        metadata = {"name": NAME, "namespace": namespace, "labels": labels}
        hub.api.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}})
    pod = {"name": NAME, "namespace": namespace}
    spec = {"containers": [{"name": "server", "image": "argocd"}]}
    hub.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": pod, "spec": spec})
    status = {"status": {"podIP": ADDRESS, "podIPs": [{"ip": ADDRESS}]}}
    path = f"{hub.api.path('Pod', NAME, namespace)}/status"
    hub.api.request("PUT", path, {**hub.api.request("GET", path), **status})
    subset = {
        "addresses": [{"ip": ADDRESS, "targetRef": {"kind": "Pod", **pod}}],
        "ports": [{"name": name, "port": port} for name in ("http", "https")],
    }
    for name in names or [NAME]:
        hub.api.delete("Endpoints", name, namespace)
        metadata = {"name": name, "namespace": namespace}
        hub.api.create({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": [subset]})


def remove_service(hub: Cluster, namespace: str) -> None:
    for kind in ("Service", "Endpoints", "Pod"):
        hub.api.delete(kind, NAME, namespace)
