"""One ArgoCD resource during one pass of the stand-in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..api import Api, Json
from ..values import at
from .objects import new, owner_reference, put, stored

FINALIZER = "argoproj.io/finalizer"
MANAGED_BY = "argocd.argoproj.io/managed-by"


@dataclass(frozen=True)
class Instance:
    api: Api
    resource: Json
    # The operator's environment.
    env: dict[str, str]
    red_hat: bool

    @property
    def name(self) -> str:
        return str(self.resource["metadata"]["name"])

    @property
    def namespace(self) -> str:
        return str(self.resource["metadata"]["namespace"])

    @property
    def cluster_scoped(self) -> bool:
        listed = [entry.strip() for entry in self.env.get("ARGOCD_CLUSTER_CONFIG_NAMESPACES", "").split(",")]
        return listed[0] == "*" or self.namespace in listed

    def spec(self, path: str, default: Any = None) -> Any:
        return at(self.resource, f"spec.{path}", default)

    def labels(self, name: str) -> dict[str, str]:
        labels = {"name": name, "part-of": "argocd", "managed-by": self.name}
        return {f"app.kubernetes.io/{key}": value for key, value in labels.items()}

    def child(self, kind: str, name: str, **content: Any) -> Json:
        """An object in the instance's namespace that is deleted with it."""
        metadata = {"labels": self.labels(name), "ownerReferences": [owner_reference(self.resource)]}
        return new(kind, name, self.namespace, metadata=metadata, **content)

    def keep(self, obj: Json, wanted: bool) -> Json | None:
        if wanted:
            return put(self.api, obj)
        if stored(self.api, obj):
            self.api.delete(obj["kind"], obj["metadata"]["name"], obj["metadata"].get("namespace"))
        return None
