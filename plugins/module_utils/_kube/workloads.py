"""Whether a Deployment or StatefulSet runs its current template, and whether a Route is served."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._base.errors import Failure, Forbidden
from .._base.fields import Object, dig
from .kinds import DEPLOYMENT, POD, STATEFUL_SET
from .objects import Ref, condition, is_deleting
from .session import Session

WORKLOADS = (STATEFUL_SET, DEPLOYMENT)
_STARTING = (None, "ContainerCreating", "PodInitializing")


@dataclass(frozen=True)
class StuckPod:
    ref: Ref
    reason: str
    message: str

    @property
    def is_final(self) -> bool:
        """A pull, a crash or a lack of nodes may pass by itself."""
        return self.reason in ("CreateContainerConfigError", "InvalidImageName")

    def __str__(self) -> str:
        return f"{self.ref} reports {self.reason}{f': {self.message}' if self.message else ''}".rstrip(".")


def list_workloads(session: Session, namespace: str | None, selector: str) -> dict[Ref, Object]:
    return {
        kind.ref_of(obj): obj for kind in WORKLOADS for obj in session.client.list(kind, namespace, selector=selector)
    }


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


def stuck_pod(session: Session, workload: Object) -> StuckPod | None:
    """One of its pods that says why it does not start. None also for a user who may not see pods."""
    labels = dig(workload, "spec", "selector", "matchLabels", default={})
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    try:
        pods = session.client.list(POD, workload["metadata"]["namespace"], selector=selector) if selector else []
    except Forbidden:
        return None
    return next(filter(None, map(why_stuck, pods)), None)


def why_stuck(pod: Object) -> StuckPod | None:
    status = pod.get("status") or {}
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    causes = [condition(pod, "PodScheduled", "False"), *(dig(item, "state", "waiting") for item in containers)]
    cause = next((item for item in causes if dig(item, "reason") not in _STARTING), None)
    if cause is None or is_deleting(pod):
        return None
    return StuckPod(POD.ref_of(pod), cause["reason"], cause.get("message", ""))


def rollout_pending(session: Session, ref: Ref, workload: Object | None) -> str | None:
    if workload is None:
        return f"{ref} to be created"
    status, wanted = workload.get("status") or {}, dig(workload, "spec", "replicas", default=1)
    if status.get("observedGeneration", 0) < workload["metadata"]["generation"]:
        return f"the rollout of {ref} to start"
    stuck = condition(workload, "Progressing", "False")
    if stuck and stuck.get("reason") == "ProgressDeadlineExceeded":
        cause = stuck_pod(session, workload) or stuck.get("message", "").rstrip(".")
        raise Failure(f"The new pods of {ref} do not start: {cause}. Their events say more. Fix that and run again.")
    updated, ready = status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
    if updated == ready == status.get("replicas", 0) == wanted:
        return None
    cause = dig(condition(workload, "ReplicaFailure"), "message") or stuck_pod(session, workload)
    progress = f"the rollout of {ref}, which has {updated} new and {ready} available pods of {wanted}"
    return f"{progress}: {cause}" if cause else progress


def admission_pending(ref: Ref, route: Object) -> str | None:
    """What is still missing. Raises once every router has refused the host."""
    host = dig(route, "spec", "host")
    routers = [{"status": item} for item in dig(route, "status", "ingress", default=[]) if item.get("host") == host]
    if any(condition(router, "Admitted") for router in routers):
        return None
    refusals = [found for router in routers if (found := condition(router, "Admitted", "False"))]
    if not refusals:
        return f"a router to admit {ref}"
    cause = str(refusals[0].get("message") or refusals[0].get("reason")).rstrip(".")
    # A verdict on the certificate may be about the one before this change.
    if len(refusals) < len(routers) or any("ValidationFailed" in item.get("reason", "") for item in refusals):
        return f"a router to admit {ref}. It says: {cause}"
    raise Failure(f"The router refuses {ref}: {cause}. Choose another host.")
