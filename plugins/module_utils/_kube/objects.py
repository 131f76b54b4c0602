"""Kubernetes objects as plain data, and their addresses."""

from __future__ import annotations

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from .._base.errors import InvalidInput
from .._base.fields import Object, dig, stated

# Every label and annotation that the collection stores starts with this.
PREFIX = "gitops.argocd/"
# kubectl's copy of a whole manifest, secrets included.
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def _segment(text: str) -> str:
    # Servers and proxies decode and clean paths, so quoting alone would not keep a name in its place.
    if text in ("", ".", "..") or "/" in text or "%" in text:
        raise InvalidInput(f"'{text}' cannot be a Kubernetes name. Use letters, digits, '-' and '.'.")
    return quote(text, safe="")


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str
    namespaced: bool = True
    # The server fills in defaults, so only a dry run can tell whether two objects really differ.
    defaulted: bool = False
    # False where a write only coordinates, and so is no change.
    is_state: bool = True

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def root(self) -> str:
        # Manifests bring kinds of their own, so these are users' text too.
        version = _segment(self.api_version.rpartition("/")[2])
        return f"/apis/{_segment(self.group)}/{version}" if self.group else f"/api/{version}"

    def path(self, namespace: str | None = None) -> str:
        scope = f"/namespaces/{_segment(namespace)}" if self.namespaced and namespace is not None else ""
        return f"{self.root}{scope}/{_segment(self.plural)}"

    def ref(self, name: str, namespace: str | None = None) -> Ref:
        return Ref(self, name, namespace if self.namespaced else None)

    def ref_of(self, obj: Object) -> Ref:
        return self.ref(obj["metadata"]["name"], obj["metadata"].get("namespace"))


@dataclass(frozen=True)
class Ref:
    kind: Kind
    name: str
    namespace: str | None = None

    @property
    def path(self) -> str:
        return f"{self.kind.path(self.namespace)}/{_segment(self.name)}"

    def name_from(self, namespace: str) -> str:
        """As Argo CD writes it: with its namespace, unless it is in this one."""
        return self.name if self.namespace == namespace else f"{self.namespace}/{self.name}"

    def blank(self) -> Object:
        """A new object with this address and nothing else."""
        metadata = stated(name=self.name, namespace=self.namespace)
        return {"apiVersion": self.kind.api_version, "kind": self.kind.name, "metadata": metadata}

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}/{self.name}" if self.namespace else f"{self.kind.name} {self.name}"


def labels_of(obj: Object | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def annotations_of(obj: Object | None) -> dict[str, str]:
    return dict(dig(obj, "metadata", "annotations", default={}))


def last_applied(obj: Object) -> Object:
    """What kubectl, or a parent Application, last asked for."""
    try:
        applied = json.loads(annotations_of(obj).get(LAST_APPLIED) or "{}")
    except (ValueError, RecursionError):
        return {}
    return applied if isinstance(applied, dict) else {}


def finalizers_of(obj: Object | None) -> list[str]:
    return list(dig(obj, "metadata", "finalizers", default=[]))


def is_deleting(obj: Object | None) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def without_status(obj: Object) -> Object:
    """Status is most of an Application's size, and reconciling does not read it."""
    obj.pop("status", None)
    return obj


def condition(obj: Object | None, kind: str, status: str = "True") -> Object | None:
    conditions = dig(obj, "status", "conditions", default=[])
    return next((item for item in conditions if item.get("type") == kind and item.get("status") == status), None)


def decoded(secret: Object | None) -> dict[str, str]:
    data = dig(secret, "data", default={})
    return {key: base64.b64decode(value or "").decode(errors="replace") for key, value in data.items()}


def encoded(data: Mapping[str, str | None]) -> dict[str, str | None]:
    """For `data`, never `stringData`, which cannot be compared. Null stays, to remove its key."""
    return {key: None if value is None else base64.b64encode(value.encode()).decode() for key, value in data.items()}


def containers_of(workload: Object | None) -> list[Object]:
    return list(dig(workload, "spec", "template", "spec", "containers", default=[]))


def env_of(workload: Object | None) -> dict[str, Object]:
    """Of the first container, which is the program itself."""
    return {entry["name"]: entry for container in containers_of(workload)[:1] for entry in container.get("env") or []}
