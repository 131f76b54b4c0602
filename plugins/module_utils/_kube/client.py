"""Kubernetes' verbs on plain objects. Writes belong in `reconcile`, which knows check mode and records diffs."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from .._base.errors import ApiError, Expired, Forbidden, MissingKind, NotFound, Rejected, suggestion
from .._base.fields import Object, dig, stated
from .._base.runtime import Runtime
from .endpoint import Endpoint
from .names import parse_selector
from .objects import Kind, Ref, labels_of
from .predictions import ClusterKey, PredictedKind, predictions_of
from .requester import JSON, USER_AGENT, Requester, missing_kind

# Cuts an object down to what its reader needs, page by page, so that a long list fits in memory.
Trim = Callable[[Object], Object]
# Inside Client, `list` is the method.
Objects = list[Object]

PAGE_SIZE = 250
_MAX_RELISTS = 5
_METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"


class Client:
    def __init__(self, endpoint: Endpoint, runtime: Runtime) -> None:
        self.endpoint = endpoint
        self.requester = Requester(endpoint, runtime)
        self._predictions = predictions_of(runtime)

    def predicted(self, kind: Kind) -> PredictedKind | None:
        """What `get` and `list` lay over the server's answers. None unless check mode has predicted something."""
        return self._predictions.view(cluster_key(self.endpoint), kind) if self._predictions else None

    def call(self, method: str, path: str, attempt: str, **request: Any) -> Object:
        """Any request with a JSON reply. `attempt` completes "Cannot …" in an error."""
        data = self.requester.request(method, path, attempt, **request).data
        if not isinstance(data, dict):
            raise ApiError(
                f"Cannot {attempt}: {self.endpoint} does not answer like a Kubernetes API server. Check the address."
            )
        return data

    def served(self, api_version: str) -> list[Kind]:
        """The kinds of one group version. Empty if the server does not have it."""
        try:
            reply = self.call("GET", Kind(api_version, "", "").root, f"look up {api_version}")
        except NotFound:
            return []
        resources = [entry for entry in reply.get("resources") or [] if "/" not in entry["name"]]
        return [Kind(api_version, item["kind"], item["name"], item["namespaced"], defaulted=True) for item in resources]

    def serves(self, kind: Kind) -> bool:
        return any(served.plural == kind.plural for served in self.served(kind.api_version))

    def get(self, ref: Ref) -> Object | None:
        """None if the object, its namespace or its CRD is absent."""
        stored, view = self.get_stored(ref), self.predicted(ref.kind)
        return view.get(ref, stored) if view else stored

    def get_stored(self, ref: Ref) -> Object | None:
        """Without check mode's predictions."""
        try:
            return tidy(self._read(ref.kind, ref.path, f"read {ref}"), ref.kind)
        except NotFound:
            return None

    def list(self, kind: Kind, namespace: str | None = None, **filters: Any) -> Objects:
        """Takes the keywords of `snapshot`. Empty if the CRD is absent."""
        try:
            return self.snapshot(kind, namespace, **filters)[0]
        except MissingKind:
            return []

    def list_stored(
        self, kind: Kind, namespace: str | None, trim: Trim | None = None, selector: str | None = None
    ) -> Objects:
        """Without check mode's predictions."""
        try:
            return self._snapshot(kind, namespace, filter_query(selector, None), trim, metadata_only=False)[0]
        except MissingKind:
            return []

    def snapshot(
        self,
        kind: Kind,
        namespace: str | None = None,
        *,
        selector: str | None = None,
        name: str | None = None,
        trim: Trim | None = None,
        metadata_only: bool = False,
    ) -> tuple[Objects, str]:
        """All matching objects, and the resourceVersion from which a watch continues them."""
        view = self.predicted(kind)
        if view is None:
            return self._snapshot(kind, namespace, filter_query(selector, name), trim, metadata_only)
        wanted = parse_selector(selector) if selector else None

        def shown(obj: Object | None) -> Object:
            if obj is None or name not in (None, obj["metadata"]["name"]):
                return {}
            if wanted and not wanted.matches(labels_of(obj)):
                return {}
            if metadata_only:
                obj = tidy({"metadata": obj["metadata"]}, kind)
            return {"item": trim(obj) if trim else obj}

        created = [shown(obj) for obj in view.created(namespace)]
        query = filter_query(None if view.relabels else selector, name)
        try:
            listed, version = self._snapshot(kind, namespace, query, lambda obj: shown(view.listed(obj)), metadata_only)
        except MissingKind:
            if not created:
                raise
            listed, version = [], ""
        return [entry["item"] for entry in listed + created if entry], version

    def _snapshot(
        self, kind: Kind, namespace: str | None, filters: Object, trim: Trim | None, metadata_only: bool
    ) -> tuple[Objects, str]:
        attempt = f"list {kind.plural} in " + (f"namespace {namespace}" if namespace else "the cluster")
        query = {**filters, "limit": PAGE_SIZE}
        accept = _METADATA_ONLY if metadata_only else JSON
        items: Objects = []
        token, relists = None, 0
        while True:
            try:
                page = self._read(
                    kind, kind.path(namespace), attempt, query={**query, "continue": token}, accept=accept
                )
            except Expired:
                items, token, relists = [], None, relists + 1
                if relists == _MAX_RELISTS:
                    raise
                continue
            for item in page.pop("items", None) or ():
                items.append(trim(tidy(item, kind)) if trim else tidy(item, kind))
            token = dig(page, "metadata", "continue")
            if not token:
                return items, dig(page, "metadata", "resourceVersion", default="")

    def create(self, ref: Ref, obj: Object, *, dry_run: bool = False) -> Object:
        return self._write("POST", ref.kind.path(ref.namespace), "create", ref, obj, dry_run=dry_run)

    def replace(self, ref: Ref, obj: Object, *, dry_run: bool = False) -> Object:
        return self._write("PUT", ref.path, "update", ref, obj, dry_run=dry_run)

    def patch(self, ref: Ref, operations: Objects, *, dry_run: bool = False) -> Object:
        media = "application/json-patch+json"
        return self._write("PATCH", ref.path, "update", ref, operations, dry_run=dry_run, content_type=media)

    def apply(self, ref: Ref, obj: Object, *, dry_run: bool = False) -> Object:
        """Server-side apply, for install manifests only."""
        media = "application/apply-patch+yaml"
        return self._write("PATCH", ref.path, "apply", ref, obj, dry_run=dry_run, content_type=media, force="true")

    def delete(self, ref: Ref, seen: Object, *, propagation: str = "Background", dry_run: bool = False) -> None:
        """Deletes the object only if it still is as `seen`."""
        guard = {key: seen["metadata"][key] for key in ("uid", "resourceVersion")}
        body = stated(preconditions=guard, propagationPolicy=propagation, dryRun=["All"] if dry_run else None)
        query = {"dryRun": "All" if dry_run else None}
        self.call(
            "DELETE", ref.path, f"delete {ref}", body=body, query=query, is_change=ref.kind.is_state and not dry_run
        )

    def close(self) -> None:
        self.requester.close()

    def _read(self, kind: Kind, path: str, attempt: str, **request: Any) -> Object:
        try:
            return self.call("GET", path, attempt, **request)
        except Forbidden as error:
            # A restricted user is refused even where the CRD is absent.
            if kind.group and "system:anonymous" not in str(error) and not self.serves(kind):
                raise missing_kind(f"Cannot {attempt}", str(self.endpoint)) from None
            raise

    def _write(
        self,
        method: str,
        path: str,
        verb: str,
        ref: Ref,
        body: Any,
        *,
        dry_run: bool,
        content_type: str = JSON,
        force: str | None = None,
    ) -> Object:
        query = {"fieldValidation": "Strict", "fieldManager": USER_AGENT, "dryRun": "All" if dry_run else None}
        try:
            request = {"query": {**query, "force": force}, "body": body, "content_type": content_type}
            return tidy(
                self.call(method, path, f"{verb} {ref}", is_change=ref.kind.is_state and not dry_run, **request),
                ref.kind,
            )
        except Rejected as error:
            if not error.unknown_fields:
                raise
            explained = Rejected(explain_unknown_fields(ref, error.unknown_fields, self.openapi(ref.kind)))
            explained.status, explained.unknown_fields = error.status, error.unknown_fields
            raise explained from None

    def openapi(self, kind: Kind) -> Object:
        """Large. Empty if the server does not give it."""
        try:
            return self.call("GET", f"/openapi/v3{kind.root}", "read the schema")
        except ApiError:
            return {}


def cluster_key(endpoint: Endpoint) -> ClusterKey:
    """Two contexts may name one cluster, and a gateway may serve many clusters at one address."""
    return (endpoint.server, endpoint.server_name, endpoint.proxy)


def filter_query(selector: str | None, name: str | None) -> Object:
    escaped = name and name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    return stated(labelSelector=selector, fieldSelector=None if name is None else f"metadata.name={escaped}")


def tidy(obj: Object, kind: Kind) -> Object:
    """Lists of built-in kinds leave out each item's kind, and nobody reads managedFields."""
    obj["apiVersion"], obj["kind"] = kind.api_version, kind.name
    obj.setdefault("metadata", {}).pop("managedFields", None)
    return obj


def fields_at(kind: Kind, path: Sequence[str], openapi: Object) -> Object:
    """Empty where the schema does not tell."""
    schemas = dig(openapi, "components", "schemas", default={})
    schema = _schema_of(kind, schemas)
    for key in path:
        schema = _followed(dig(schema, "properties", key, default={}), schemas)
    return dict(schema.get("properties", {}))


def explain_unknown_fields(ref: Ref, paths: tuple[str, ...], openapi: Object) -> str:
    """With the nearest valid name for each."""
    sentences = []
    for path in paths[:5]:
        *parents, name = re.sub(r"\[[^\]]*\]", "", path).split(".")
        hint = suggestion(name, fields_at(ref.kind, parents, openapi)) or "Check its spelling and its place."
        sentences.append(f"{ref} has no field '{path}' on this cluster. {hint}")
    return " ".join(sentences)


def _schema_of(kind: Kind, schemas: Object) -> Object:
    wanted = {"group": kind.group, "version": kind.api_version.rpartition("/")[2], "kind": kind.name}
    matches = (schema for schema in schemas.values() if wanted in schema.get("x-kubernetes-group-version-kind", ()))
    return next(matches, {})


def _followed(schema: Object, schemas: Object) -> Object:
    """The schema behind references and lists."""
    if "allOf" in schema:
        return _followed(schema["allOf"][0], schemas)
    if "$ref" in schema:
        return _followed(schemas.get(schema["$ref"].rpartition("/")[2], {}), schemas)
    return _followed(schema["items"], schemas) if "items" in schema else schema
