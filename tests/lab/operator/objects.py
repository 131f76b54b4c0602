"""Small helpers for the objects that the stand-ins read and write."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..api import Api, Json, UnknownKindError
from ..cluster import Cluster
from ..values import at

PART_OF = "app.kubernetes.io/part-of=argocd"
# The last content that `put` wrote, since the server's defaults make the object itself hard to compare.
_WRITTEN = "lab/written"


def new(kind: str, name: str, namespace: str | None = None, **content: Any) -> Json:
    """`kind` comes with its version, as in `apps/v1/Deployment`."""
    api_version, _slash, kind_name = kind.rpartition("/")
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **content.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind_name, "metadata": metadata, **content}


def owner_reference(owner: Json) -> Json:
    identity = {"name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **identity}


def serves(api: Api, kind: str) -> bool:
    try:
        return bool(api.kind(kind))
    except UnknownKindError:
        return False


def stored(api: Api, obj: Json) -> Json | None:
    return api.get(f"{obj['apiVersion']}/{obj['kind']}", obj["metadata"]["name"], obj["metadata"].get("namespace"))


def create_once(api: Api, obj: Json) -> Json:
    return stored(api, obj) or api.create(obj)


def put(api: Api, obj: Json) -> Json:
    """Server-side apply, only when the content differs from the last time."""
    content = json.dumps(obj, sort_keys=True)
    current = stored(api, obj)
    if current and at(current, "metadata.annotations", {}).get(_WRITTEN) == content:
        return current
    annotations = {**at(obj, "metadata.annotations", {}), _WRITTEN: content}
    return api.apply({**obj, "metadata": {**obj["metadata"], "annotations": annotations}}, "lab-operator")


def set_status(api: Api, kind: str, obj: Json, status: Mapping[str, Any]) -> None:
    """Changes the named fields of the status, unless the object has changed since it was read."""
    if any(obj.get("status", {}).get(key) != value for key, value in status.items()):
        metadata = obj["metadata"]
        patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": dict(status)}
        obj.update(api.patch(kind, metadata["name"], metadata.get("namespace"), patch, "status"))


def add_open_crds(cluster: Cluster, api_version: str, scope: str, has_status: bool = True, **plurals: str) -> None:
    """Serves each named kind with no schema."""
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {"name": version, "served": True, "storage": True, "schema": schema}
    served["subresources"] = {"status": {}} if has_status else {}
    crds = []
    for kind, plural in plurals.items():
        spec = {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": [served]}
        crds.append(new("apiextensions.k8s.io/v1/CustomResourceDefinition", f"{plural}.{group}", spec=spec))
    cluster.create_crds([json.dumps(crd).encode() for crd in crds])
