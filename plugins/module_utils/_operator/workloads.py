"""Whether a Deployment or StatefulSet runs its current template. Ready replicas alone may be the old pods."""

from __future__ import annotations

from typing import Any

from .._kube.errors import Failure
from .._kube.kinds import DEPLOYMENT, STATEFUL_SET
from .._kube.objects import Object, Ref, condition, dig
from .._kube.session import Session

WORKLOADS = (STATEFUL_SET, DEPLOYMENT)


def list_workloads(session: Session, namespace: str | None, selector: str) -> dict[Ref, Object]:
    return {
        kind.ref_of(obj): obj for kind in WORKLOADS for obj in session.client.list(kind, namespace, selector=selector)
    }


def containers_of(workload: Object | None) -> list[Object]:
    return list(dig(workload, "spec", "template", "spec", "containers", default=[]))


def env_of(workload: Object | None) -> dict[str, Object]:
    """Of the first container, which is the program itself."""
    return {entry["name"]: entry for container in containers_of(workload)[:1] for entry in container.get("env") or []}


def covers(stored: Any, stated: Any) -> bool:
    """Whether `stored` has all that is stated. Go leaves out empty values, and the server adds defaults."""
    if isinstance(stated, dict):
        return all(covers(dig(stored, key), value) for key, value in stated.items())
    return bool(stored == stated or (stored is None and not stated))


def has_entry(env: dict[str, Object], entry: Object) -> bool:
    stored = env.get(entry["name"])
    source = dig(entry, "valueFrom", default={})
    if stored is None or stored.get("value", "") != entry.get("value", ""):
        return False
    # A divisor is a quantity, which the server respells.
    return "resourceFieldRef" in source or covers(stored.get("valueFrom"), source)


def rollout_pending(ref: Ref, workload: Object | None) -> str | None:
    if workload is None:
        return f"{ref} to be created"
    status, wanted = workload.get("status") or {}, dig(workload, "spec", "replicas", default=1)
    if status.get("observedGeneration", 0) < workload["metadata"]["generation"]:
        return f"the rollout of {ref} to start"
    stuck = condition(workload, "Progressing", "False")
    if stuck and stuck.get("reason") == "ProgressDeadlineExceeded":
        raise Failure(
            f"The new pods of {ref} do not start: {stuck.get('message', '').rstrip('.')}. "
            "See their events for the cause, such as a wrong image or a lack of resources."
        )
    updated, ready = status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
    if updated == ready == status.get("replicas", 0) == wanted:
        return None
    refused = condition(workload, "ReplicaFailure")
    cause = f": {refused.get('message')}" if refused else ""
    return f"the rollout of {ref}, which has {updated} new and {ready} available pods of {wanted}{cause}"
