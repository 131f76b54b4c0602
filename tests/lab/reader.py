"""Reading and writing with `openshift`, a client that shares no code with the collection."""

from __future__ import annotations

import base64
from functools import cached_property
from pathlib import Path
from typing import Any

from .api import MERGE_PATCH, Api, Json


class Reader:
    """The part of `Cluster` that tests read back with. Everything goes in and comes out as plain dicts."""

    api: Api
    folder: Path
    kubeconfig: Path
    name: str

    @cached_property
    def reader(self) -> Any:
        # These take a second to import, and the demo does not need them.
        from kubernetes.config import new_client_from_config
        from openshift.dynamic import DynamicClient

        client = new_client_from_config(str(self.kubeconfig), context=self.name, persist_config=False)
        return DynamicClient(client, cache_file=str(self.folder / "discovery.json"))

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        from openshift.dynamic.exceptions import NotFoundError

        try:
            return dict(self._resource(kind).get(name=name, namespace=namespace).to_dict())
        except NotFoundError:
            return None

    def list(self, kind: str, namespace: str | None = None, selector: str | None = None) -> list[Json]:
        return list(self._resource(kind).get(namespace=namespace, label_selector=selector).to_dict()["items"])

    def create(self, obj: Json) -> Json:
        resource = self._resource(f"{obj['apiVersion']}/{obj['kind']}")
        return dict(resource.create(body=obj, namespace=obj["metadata"].get("namespace")).to_dict())

    def patch(self, kind: str, name: str, namespace: str | None, merge_patch: Json) -> Json:
        resource = self._resource(kind)
        return dict(
            resource.patch(body=merge_patch, name=name, namespace=namespace, content_type=MERGE_PATCH).to_dict()
        )

    def delete(self, kind: str, name: str, namespace: str | None = None) -> None:
        """Deleting what is absent succeeds."""
        from openshift.dynamic.exceptions import NotFoundError

        try:
            self._resource(kind).delete(name=name, namespace=namespace)
        except NotFoundError:
            return

    def secret(self, name: str, namespace: str) -> dict[str, str] | None:
        """The decoded data of a Secret."""
        secret = self.get("Secret", name, namespace)
        return None if secret is None else decoded(secret)

    def _resource(self, kind: str) -> Any:
        found = self.api.kind(kind)
        return self.reader.resources.get(api_version=found.api_version, kind=kind.rpartition("/")[2], name=found.plural)


def decoded(secret: Json) -> dict[str, str]:
    data = secret.get("data") or {}
    return {key: base64.b64decode(value or "").decode(errors="replace") for key, value in data.items()}
