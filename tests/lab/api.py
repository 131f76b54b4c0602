"""The lab's own small JSON client, for stand-ins. Threads can share one."""

from __future__ import annotations

import http.client
import json
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

Json = dict[str, Any]

MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
NETWORK_ERRORS = (OSError, http.client.HTTPException)


class ApiError(Exception):
    def __init__(self, status: int, text: bytes) -> None:
        self.status = status
        self.body: Json = json.loads(text) if text.startswith(b"{") else {}
        super().__init__(self.body.get("message") or text.decode(errors="replace"))


class UnknownKindError(LookupError):
    """The cluster does not serve this kind."""


@dataclass(frozen=True)
class Kind:
    api_version: str
    plural: str
    namespaced: bool

    def path(self, name: str | None = None, namespace: str | None = None) -> str:
        parts = ["/apis" if "/" in self.api_version else "/api", self.api_version]
        if namespace and self.namespaced:
            parts += ["namespaces", quote(namespace, safe="")]
        parts.append(self.plural)
        if name:
            parts.append(quote(name, safe=""))
        return "/".join(parts)


class Api:
    """A `kind` is a name such as `Secret`, or one with its version, such as `apps/v1/Deployment`."""

    def __init__(self, server: str, tls: ssl.SSLContext, token: str | None) -> None:
        self._address = urlsplit(server).netloc
        self._prefix = urlsplit(server).path.rstrip("/")
        self._tls = tls
        self._headers = {"User-Agent": "lab", "Accept": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._idle: list[http.client.HTTPSConnection] = []
        self._kinds: dict[str, Kind] = {}

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        content_type: str = "application/json",
        accept: str = "application/json",
    ) -> Json:
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        status, text = self._send(method, path, data, {**self._headers, "Content-Type": content_type, "Accept": accept})
        if status >= 400:
            raise ApiError(status, text)
        return dict(json.loads(text)) if text.startswith(b"{") else {}

    def kind(self, kind: str) -> Kind:
        if kind not in self._kinds:
            self._discover()
        if kind not in self._kinds:
            raise UnknownKindError(f"The cluster does not serve the kind {kind}.")
        return self._kinds[kind]

    def path(self, kind: str, name: str | None = None, namespace: str | None = None) -> str:
        return self.kind(kind).path(name, namespace)

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json | None:
        try:
            return self.request("GET", self.path(kind, name, namespace))
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind: str, namespace: str | None = None, selector: str | None = None) -> list[Json]:
        query = urlencode({"labelSelector": selector or ""})
        found = self.request("GET", f"{self.path(kind, None, namespace)}?{query}")
        # The items of a built-in kind do not name it.
        named = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        return [named | item for item in found["items"]]

    def create(self, obj: Json) -> Json:
        return self.request("POST", self._path_of(obj, None), obj)

    def replace(self, obj: Json) -> Json:
        return self.request("PUT", self._path_of(obj, obj["metadata"]["name"]), obj)

    def apply(self, obj: Json, manager: str = "lab") -> Json:
        """Server-side apply."""
        path = f"{self._path_of(obj, obj['metadata']['name'])}?fieldManager={manager}&force=true"
        return self.request("PATCH", path, obj, APPLY_PATCH)

    def patch(self, kind: str, name: str, namespace: str | None, patch: Json, subresource: str = "") -> Json:
        path = self.path(kind, name, namespace) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, patch, MERGE_PATCH)

    def delete(self, kind: str, name: str, namespace: str | None = None) -> None:
        try:
            self.request("DELETE", self.path(kind, name, namespace))
        except ApiError as error:
            if error.status != 404:
                raise

    def watch(self, path: str, **query: str) -> Iterator[tuple[str, Json]]:
        """Yield the type and object of each event, until the server ends the watch."""
        connection = self._connect(timeout=None)
        try:
            target = f"{self._prefix}{path}?{urlencode({'watch': '1', **query})}"
            connection.request("GET", target, headers=self._headers)
            response = connection.getresponse()
            if response.status >= 400:
                raise ApiError(response.status, response.read())
            for line in response:
                if line.endswith(b"\n"):
                    event = json.loads(line)
                    yield event["type"], event["object"]
        finally:
            connection.close()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _path_of(self, obj: Json, name: str | None) -> str:
        return self.path(f"{obj['apiVersion']}/{obj['kind']}", name, obj["metadata"].get("namespace"))

    def _connect(self, timeout: float | None = 120) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self._address, context=self._tls, timeout=timeout)

    def _send(self, method: str, path: str, data: bytes | None, headers: dict[str, str]) -> tuple[int, bytes]:
        try:
            connection, reused = self._idle.pop(), True
        except IndexError:
            connection, reused = self._connect(), False
        try:
            connection.request(method, self._prefix + path, data, headers)
            response = connection.getresponse()
            text = response.read()
        except NETWORK_ERRORS:
            connection.close()
            if not reused:
                raise
            # The server had closed this idle connection.
            return self._send(method, path, data, headers)
        self._idle.append(connection)
        return response.status, text

    def _discover(self) -> None:
        kinds: dict[str, Kind] = {}
        groups = [group for root in ("/api", "/apis") for group in self.request("GET", root, accept=DISCOVERY)["items"]]
        for group in groups:
            # The preferred version comes first.
            for version in group["versions"]:
                api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                for resource in version.get("resources", []):
                    name = resource.get("responseKind", {}).get("kind")
                    found = Kind(api_version, resource["resource"], resource["scope"] == "Namespaced")
                    kinds.setdefault(name, found)
                    kinds[f"{api_version}/{name}"] = found
        self._kinds = kinds
