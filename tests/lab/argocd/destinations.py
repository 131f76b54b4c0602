"""A destination cluster, reached with the credentials in its Secret."""

from __future__ import annotations

import base64
import json
import ssl
import tempfile

from ..api import NETWORK_ERRORS, Api, ApiError, Json
from ..cluster import Cluster
from .objects import IN_CLUSTER, on_loopback

# The real controller lists every kind. These two stand for the rest.
PROBES = {"Deployment.apps": "Deployment", "ConfigMap": "ConfigMap"}


class LiveStateError(Exception):
    pass


class Destination:
    def __init__(self, hub: Cluster, secret: Json, respect_rbac: bool) -> None:
        self.secret = secret
        self.server = secret["server"]
        self.namespaces = [name.strip() for name in secret.get("namespaces", "").split(",") if name.strip()]
        try:
            self.api = hub.api if self.server == IN_CLUSTER else _connect(self.server, secret)
            self.api.kind("Namespace")
        except (ApiError, ValueError, *NETWORK_ERRORS) as error:
            refused = isinstance(error, ApiError) and error.status == 401
            cause = "the server has asked for the client to provide credentials" if refused else error
            raise self._cache_error(f"failed to get server version: {cause}") from error
        if not respect_rbac:
            self._probe()

    def check_scope(self, kind: str, namespace: str, name: str) -> None:
        if not self.namespaces:
            return
        if not namespace and self.secret.get("clusterResources") != "true":
            raise LiveStateError(f'cluster level {kind} "{name}" can not be managed when in namespaced mode')
        if namespace and namespace not in self.namespaces:
            raise LiveStateError(f'namespace "{namespace}" for {kind} "{name}" is not managed')

    def _probe(self) -> None:
        for namespace in self.namespaces or [""]:
            for name, kind in PROBES.items():
                try:
                    self.api.request("GET", f"{self.api.path(kind, None, namespace)}?limit=1")
                except ApiError as error:
                    cause = f"failed to load initial state of resource {name}: failed to list resources: {error}"
                    raise self._cache_error(f"failed to sync cluster {self.server}: {cause}") from error

    def _cache_error(self, cause: str) -> LiveStateError:
        return LiveStateError(
            f'failed to get cluster info for "{self.server}": error synchronizing cache state : {cause}'
        )


def _connect(server: str, secret: Json) -> Api:
    if not on_loopback(server):
        raise ValueError("dial tcp: no such host")
    config = json.loads(secret.get("config") or "{}")
    options = config.get("tlsClientConfig") or {}
    ca, certificate, key = (base64.b64decode(options.get(name) or "") for name in ("caData", "certData", "keyData"))
    if ca and options.get("insecure"):
        raise ValueError("specifying a root certificates file with the insecure flag is not allowed")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname = not (options.get("insecure") or options.get("serverName"))
    if options.get("insecure"):
        tls.verify_mode = ssl.CERT_NONE
    if ca:
        tls.load_verify_locations(cadata=ca.decode())
    if certificate:
        with tempfile.NamedTemporaryFile() as pair:
            pair.write(certificate + b"\n" + key)
            pair.flush()
            tls.load_cert_chain(pair.name)
    return Api(server, tls, config.get("bearerToken"))
