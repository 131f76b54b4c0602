"""Deployments whose health is decided by a label, since the lab runs no pods.

Their status is written as a real one would be, so the real Argo CD judges them like the stand-in does.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import yaml

from .api import Json
from .watching import Key, WorkQueue, follow, key_of

if TYPE_CHECKING:
    from .cluster import Cluster

Health = Literal["Healthy", "Progressing", "Degraded"]
LABEL = "lab/health"
ROLLOUT_SECONDS = 0.2


def manifests(path: str, health: Health = "Healthy", version: str = "1", name: str = "web") -> dict[str, str]:
    """Files for `Repository.commit`: a Deployment, and a ConfigMap whose `data.version` is `version`."""
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"version": version}}
    return {
        f"{path}/{name}-config.yaml": yaml.safe_dump(config),
        f"{path}/{name}-deployment.yaml": yaml.safe_dump(deployment(name, health, version)),
    }


def deployment(name: str, health: Health = "Healthy", version: str = "1") -> Json:
    """It is Progressing for a moment after each change, and then has this health."""
    template = {
        "metadata": {"labels": {"app": name, LABEL: health}},
        "spec": {"containers": [{"name": "main", "image": f"registry.example.com/{name}:{version}"}]},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": {LABEL: health}},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": template},
    }


def start(cluster: Cluster) -> None:
    def roll_out(key: Key) -> None:
        namespace, name = key
        obj = cluster.api.get("Deployment", name, namespace)
        if obj and LABEL in obj["metadata"].get("labels", {}):
            cluster.lab.parts["application pods"] = "stand-in"
            cluster.api.patch("Deployment", name, namespace, {"status": _status(obj)}, "status")

    queue = WorkQueue(cluster, roll_out)
    follow(cluster, "/apis/apps/v1/deployments", lambda _event, obj: queue.add(key_of(obj), ROLLOUT_SECONDS), LABEL)


def _status(obj: Json) -> Json:
    health = obj["metadata"]["labels"][LABEL]
    replicas = obj["spec"]["replicas"]
    ready = replicas if health == "Healthy" else 0
    reason = {"Healthy": "NewReplicaSetAvailable", "Degraded": "ProgressDeadlineExceeded"}.get(health)
    condition = {"type": "Progressing", "status": str(health != "Degraded"), "reason": reason or "ReplicaSetUpdated"}
    return {
        "observedGeneration": obj["metadata"]["generation"],
        "replicas": replicas,
        "updatedReplicas": replicas,
        "readyReplicas": ready,
        "availableReplicas": ready,
        "conditions": [condition],
    }
