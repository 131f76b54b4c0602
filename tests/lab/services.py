"""The Pod and Endpoints through which Kubernetes' service proxy reaches a program of the lab."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence

from .api import Json
from .cluster import Cluster
from .programs import isolated, program

# The proxy refuses loopback. This one is for documentation, and exists only in the lab's network namespace.
ADDRESS = "192.0.2.10"


def add_address() -> None:
    if not isolated():
        raise RuntimeError("The lab adds addresses only in a network namespace. Put tools/isolate in front.")
    subprocess.run([program("ip"), "address", "replace", f"{ADDRESS}/32", "dev", "lo"], check=True)


def add_pod(cluster: Cluster, namespace: str, name: str, services: Sequence[str], ports: list[Json]) -> None:
    """A Pod at ADDRESS, as the only endpoint of these Services."""
    pod = {"name": name, "namespace": namespace}
    spec = {"containers": [{"name": "server", "image": "server"}]}
    cluster.api.create({"apiVersion": "v1", "kind": "Pod", "metadata": pod, "spec": spec})
    status = {"status": {"podIP": ADDRESS, "podIPs": [{"ip": ADDRESS}]}}
    path = f"{cluster.api.path('Pod', name, namespace)}/status"
    cluster.api.request("PUT", path, {**cluster.api.request("GET", path), **status})
    subset = {"addresses": [{"ip": ADDRESS, "targetRef": {"kind": "Pod", **pod}}], "ports": ports}
    for service in services:
        cluster.api.delete("Endpoints", service, namespace)
        metadata = {"name": service, "namespace": namespace}
        cluster.api.create({"apiVersion": "v1", "kind": "Endpoints", "metadata": metadata, "subsets": [subset]})
