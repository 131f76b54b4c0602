"""One resource of an Application: what Git wants beside what is live."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass
from typing import NamedTuple

from ..api import Api, Json
from ..values import dig
from .objects import merge_patch, satisfies

TRACKING = "argocd.argoproj.io/tracking-id"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Ref(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def full_kind(self) -> str:
        return f"{self.api_version}/{self.kind}"

    def fields(self) -> Json:
        version = self.api_version.rpartition("/")[2]
        return {
            "group": self.group,
            "version": version,
            "kind": self.kind,
            "namespace": self.namespace,
            "name": self.name,
        }


@dataclass
class Resource:
    ref: Ref
    target: Json | None
    live: Json | None
    served: bool = True

    @property
    def owner(self) -> str:
        return str(dig(self.live, "metadata", "annotations", TRACKING) or "").partition(":")[0]

    @property
    def synced(self) -> bool:
        return self.target is not None and self.live is not None and satisfies(self.live, self._patch())

    @property
    def hook(self) -> str:
        return self._annotation("argocd.argoproj.io/hook")

    @property
    def counts(self) -> bool:
        """Whether it has a say in the Application's sync status."""
        is_ignored = "IgnoreExtraneous" in self._annotation("argocd.argoproj.io/compare-options")
        return not self.hook and not (is_ignored and self.target is None)

    @property
    def wave(self) -> int:
        return int(self._annotation("argocd.argoproj.io/sync-wave") or 0)

    def has_option(self, option: str) -> bool:
        return option in self._annotation("argocd.argoproj.io/sync-options").split(",")

    def health(self) -> Json | None:
        """Deployments are the only kind with a health of their own."""
        if self.live is None:
            return {"status": "Missing"}
        if self.ref.kind != "Deployment":
            return None
        status, wanted = self.live.get("status", {}), self.live["spec"]["replicas"]
        if self.live["spec"].get("paused"):
            return {"status": "Suspended", "message": "Deployment is paused"}
        waiting = "Waiting for rollout to finish"
        if status.get("observedGeneration", 0) < self.live["metadata"]["generation"]:
            message = f"{waiting}: observed deployment generation less than desired generation"
            return {"status": "Progressing", "message": message}
        if any(condition.get("reason") == "ProgressDeadlineExceeded" for condition in status.get("conditions", [])):
            return {"status": "Degraded", "message": f'Deployment "{self.ref.name}" exceeded its progress deadline'}
        if (available := status.get("availableReplicas", 0)) < wanted:
            message = f"{waiting}: {available} of {wanted} updated replicas are available..."
            return {"status": "Progressing", "message": message}
        return {"status": "Healthy"}

    def apply(self, api: Api) -> str:
        """As `kubectl apply` does. Returns its word for what happened."""
        if self.synced:
            return "unchanged"
        body = self._patch()
        body["metadata"]["annotations"][LAST_APPLIED] = json.dumps(self.target)
        if self.live is None:
            self.live = api.create(body)
            return "created"
        self.live = api.patch(self.ref.full_kind, self.ref.name, self.ref.namespace, body)
        return "configured"

    def _patch(self) -> Json:
        last = json.loads(dig(self.live, "metadata", "annotations", LAST_APPLIED) or "{}")
        return dict(json.loads(json.dumps(merge_patch(last, self.target))))

    def _annotation(self, name: str) -> str:
        return str(dig(self.target or self.live, "metadata", "annotations", name) or "")


def as_target(manifest: Json, namespace: str, owner: str) -> tuple[Ref, Json]:
    """Put a manifest in its namespace, which is empty for a cluster-scoped kind, and mark it as the owner's."""
    metadata = manifest["metadata"]
    ref = Ref(manifest["apiVersion"], manifest["kind"], namespace, metadata.get("name", ""))
    metadata.pop("namespace", None)
    if namespace:
        metadata["namespace"] = namespace
    tracking = f"{owner}:{ref.group}/{ref.kind}:{namespace}/{ref.name}"
    metadata["annotations"] = {**(metadata.get("annotations") or {}), TRACKING: tracking}
    for key, text in manifest.pop("stringData", {}).items():
        manifest.setdefault("data", {})[key] = base64.b64encode(str(text).encode()).decode()
    if ref.kind == "Secret":
        # kustomize wraps long base64, which the API server returns on one line.
        for key, text in (manifest.get("data") or {}).items():
            manifest["data"][key] = "".join(text.split())
    manifest.pop("status", None)
    return ref, manifest
