"""The resources that a revert deletes: those that the wave's sync created."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..._kube.endpoint import Endpoint, Identity
from ..._kube.errors import Failure, Forbidden
from ..._kube.objects import Kind, Object, dig
from ..._kube.secrets import decoded
from ..._kube.session import Session
from ..clusters.config import TLS, auth_of, parse_config
from ..clusters.identity import visiting
from ..clusters.registry import cluster_of, cluster_secrets
from ..kinds import LOCAL_NAME, LOCAL_SERVER
from .creations import Applied, applied_by_wave
from .snapshots import Snapshot

# A revert does not wait long for a cluster that only the hub can reach.
_PATIENCE = 3


def created_by_wave(
    session: Session, namespace: str, application: Object, before: Snapshot, *, prune: bool
) -> set[Applied]:
    """Where the sync's result does not say, the cluster is asked. What stays unknown counts only with `prune`."""
    found = applied_by_wave(application, before)
    if unknown := [one for one, is_new in found.items() if is_new is None]:
        started = dig(application, "status", "operationState", "startedAt")
        with suppress(Failure), _destination(session, namespace, before.cluster) as cluster:
            for one in unknown:
                if born := _creation_time(cluster, one):
                    found[one] = born >= started
    return {one for one, is_new in found.items() if is_new or (is_new is None and prune)}


def _creation_time(cluster: Session, one: Applied) -> str | None:
    served: list[Kind] = cluster.once((Kind, one.api_version), lambda: cluster.client.served(one.api_version))
    for kind in served:
        if kind.name == one.kind:
            with suppress(Forbidden):
                found = cluster.client.get(kind.ref(one.name, one.namespace if kind.namespaced else None))
                return dig(found, "metadata", "creationTimestamp") or None
    return None


@contextmanager
def _destination(session: Session, namespace: str, name: str) -> Iterator[Session]:
    secrets: dict[str, Object] = session.once(
        (_destination, namespace), lambda: {cluster_of(one).title: one for one in cluster_secrets(session, namespace)}
    )
    secret = secrets.get(name)
    if cluster_of(secret).server == LOCAL_SERVER if secret else name == LOCAL_NAME:
        yield session
        return
    endpoint = _endpoint(secret)
    session.runtime.hide(*filter(None, (endpoint.identity.token, endpoint.identity.key_pem)))
    with visiting(session, endpoint) as cluster:
        yield cluster


def _endpoint(secret: Object | None) -> Endpoint:
    """The registration's own login. It goes only to a server that proves itself, and no stored program is run."""
    data = decoded(secret)
    config, server = parse_config(data.get("config", ""))[0], data.get("server", "").rstrip("/")
    is_verified = server.startswith("https://") and not dig(config, TLS, "insecure")
    if auth_of(config) not in ("token", "certificate") or not is_verified or config.get("proxyUrl"):
        raise Failure("Only Argo CD can use this registration.")
    ca, cert, key = (
        base64.b64decode(dig(config, TLS, field) or "").decode(errors="replace") or None
        for field in ("caData", "certData", "keyData")
    )
    identity = Identity(token=config.get("bearerToken"), cert_pem=cert, key_pem=key)
    return Endpoint(
        server, ca_pem=ca, server_name=dig(config, TLS, "serverName") or None, identity=identity, timeout=_PATIENCE
    )
