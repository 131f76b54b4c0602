"""Stands in for pods and OpenShift's router. Only the workloads of Argo CD and of OLM's operators become ready.

An image with `missing` in its name never starts, nor does an operator whose variable names an absent Secret or
ConfigMap. Such a workload gets a Pod that says why. A Route whose host ends in `.invalid` is rejected.
"""

from __future__ import annotations

from functools import cache

from ..api import Json
from ..cluster import Cluster
from ..instance import default_project
from ..values import at, now
from .loop import Loop
from .objects import PART_OF, create_once, new, owner_reference, serves, set_status

APPS_DOMAIN = "apps.lab.example.com"
PULL_FAILED = {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}
_SOURCES = {"secretKeyRef": "Secret", "configMapKeyRef": "ConfigMap"}
_KINDS = ("Deployment", "StatefulSet")
_SELECTORS = (PART_OF, "olm.owner")


@cache
def start(cluster: Cluster) -> Loop:
    """Starts it once for each cluster. An upstream install needs nothing else."""
    cluster.lab.parts["pods and the router"] = "stand-in"
    pods = _Pods(cluster)
    pods.loop.start()
    return pods.loop


def is_rolled_out(deployment: Json) -> bool:
    current = at(deployment, "status.observedGeneration") == deployment["metadata"]["generation"]
    return bool(current and at(deployment, "status.updatedReplicas"))


class _Pods:
    def __init__(self, cluster: Cluster) -> None:
        self._api = cluster.api
        self.loop = Loop(cluster, "pods", self._step)
        for kind in _KINDS:
            for selector in _SELECTORS:
                self.loop.watch(kind, selector)
        self.loop.watch("Route")

    def _step(self) -> None:
        for kind in _KINDS:
            for selector in _SELECTORS:
                for workload in self._api.list(kind, selector=selector):
                    self._roll(kind, workload)
        for route in self._api.list("Route") if serves(self._api, "Route") else []:
            self._admit(route)

    def _roll(self, kind: str, workload: Json) -> None:
        """Takes two passes. After the first, the old pods are still the ready ones."""
        generation, replicas = workload["metadata"]["generation"], workload["spec"]["replicas"]
        images = [container["image"] for container in workload["spec"]["template"]["spec"]["containers"]]
        status: Json
        if at(workload, "status.observedGeneration") != generation:
            self._api.delete("Pod", *_stuck_pod(workload))
            status = {"observedGeneration": generation, "updatedReplicas": None, "conditions": None}
            if kind == "StatefulSet":
                status.update(updateRevision=str(generation), replicas=at(workload, "status.replicas", 0))
        elif absent := self._absent_source(workload):
            self._hold(workload, {"waiting": {"reason": "CreateContainerConfigError", "message": absent}})
            return
        elif any("missing" in image for image in images):
            self._hold(workload, PULL_FAILED)
            stuck = {"reason": "ProgressDeadlineExceeded", "message": "The ReplicaSet has timed out progressing."}
            status = {"conditions": [{"type": "Progressing", "status": "False", **stuck}]}
            if kind == "StatefulSet" or at(workload, "status.conditions"):
                return
        elif at(workload, "status.updatedReplicas", 0) == at(workload, "status.readyReplicas", 0) == replicas:
            return
        else:
            status = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), replicas)
            if kind == "StatefulSet":
                status["currentRevision"] = str(generation)
            else:
                status["conditions"] = [{"type": "Available", "status": "True"}]
            self._start_server(workload)
        set_status(self._api, kind, workload, status)

    def _absent_source(self, workload: Json) -> str | None:
        if "olm.owner" not in at(workload, "metadata.labels", {}):
            return None
        for entry in workload["spec"]["template"]["spec"]["containers"][0].get("env", []):
            for field, kind in _SOURCES.items():
                name = at(entry, f"valueFrom.{field}.name")
                is_needed = name and not at(entry, f"valueFrom.{field}.optional")
                if is_needed and not self._api.get(kind, name, workload["metadata"]["namespace"]):
                    return f'{kind.lower()} "{name}" not found'
        return None

    def _hold(self, workload: Json, state: Json) -> None:
        template = workload["spec"]["template"]
        container = {key: template["spec"]["containers"][0][key] for key in ("name", "image")}
        metadata = {"labels": template["metadata"]["labels"], "ownerReferences": [owner_reference(workload)]}
        pod = new("v1/Pod", *_stuck_pod(workload), metadata=metadata, spec={"containers": [container]})
        pod = create_once(self._api, pod)
        if not at(pod, "status.containerStatuses"):
            set_status(self._api, "Pod", pod, {"containerStatuses": [{**container, "state": state}]})

    def _start_server(self, workload: Json) -> None:
        """Argo CD's API server creates the default project when it starts."""
        is_server = at(workload, "metadata.labels", {}).get("app.kubernetes.io/component") == "server"
        namespace = workload["metadata"]["namespace"]
        if is_server and serves(self._api, "AppProject"):
            leaving = at(self._api.get("Namespace", namespace), "metadata.deletionTimestamp")
            if not leaving:
                create_once(self._api, default_project(namespace))

    def _admit(self, route: Json) -> None:
        name, namespace = route["metadata"]["name"], route["metadata"]["namespace"]
        host = route["spec"].get("host")
        if not host:
            route["spec"]["host"] = f"{name}-{namespace}"[:63].rstrip("-") + f".{APPS_DOMAIN}"
            self._api.replace(route)
        elif [entry["host"] for entry in at(route, "status.ingress", [])] != [host]:
            admitted = {"type": "Admitted", "status": "True", "lastTransitionTime": now()}
            if host.endswith(".invalid"):
                admitted.update(status="False", reason="HostAlreadyClaimed", message="Another route has this host.")
            ingress = {"host": host, "routerName": "default", "conditions": [admitted]}
            set_status(self._api, "Route", route, {"ingress": [ingress]})


def _stuck_pod(workload: Json) -> tuple[str, str]:
    return f"{workload['metadata']['name']}-stuck", workload["metadata"]["namespace"]
