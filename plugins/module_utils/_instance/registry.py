"""The clusters and repositories that are registered with an instance."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from .._base.errors import Failure, Forbidden
from .._base.fields import Object, dig
from .._kube.connection import target_endpoint
from .._kube.endpoint import Endpoint, server_url
from .._kube.kinds import SECRET
from .._kube.objects import decoded
from .._kube.session import Session
from .._model.cluster import (
    TLS,
    Cluster,
    ClusterFields,
    auth_of,
    cluster_of,
    endpoint_of,
    parse_config,
    planned_cluster,
    with_in_cluster,
)
from .._model.kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE
from .._model.repository import REPOSITORY, TEMPLATE
from .._task.options import build
from .installation import read_settings

# Seconds. Perhaps only the hub can reach a registered cluster.
_PATIENCE = 3


def cluster_secrets(session: Session, namespace: str) -> list[Object]:
    return session.client.list(SECRET, namespace, selector=f"{SECRET_TYPE}=cluster")


def list_clusters(session: Session, namespace: str, *, with_hidden: bool = False) -> list[Cluster]:
    """Sorted by name. Names and servers can repeat, since Argo CD does not prevent that."""
    clusters = [cluster_of(secret) for secret in cluster_secrets(session, namespace)]
    clusters = with_in_cluster(clusters, enabled=in_cluster_enabled(session, namespace))
    return [cluster for cluster in clusters if with_hidden or not cluster.hidden]


def in_cluster_enabled(session: Session, namespace: str) -> bool:
    try:
        return read_settings(session, namespace).get("cluster.inClusterEnabled") != "false"
    except Forbidden:
        return True


def with_planned(session: Session, clusters: Iterable[Cluster], items: Iterable[Mapping[str, Any]]) -> list[Cluster]:
    """`clusters` as they will be once the module `cluster` has run with `items`. It reads only the kubeconfig."""
    by_server = {cluster.server: cluster for cluster in clusters}
    servers = {cluster.name: cluster.server for cluster in by_server.values()}
    for given in items:
        # These maps have not been through the module's validation, which makes a list of one text.
        listed = {"namespaces": [given["namespaces"]]} if isinstance(given.get("namespaces"), str) else {}
        item = build(ClusterFields, {**given, **listed})
        server = named = servers.get(item.name or "", "")
        if item.state == "absent" and item.name:
            by_server.pop(named, None)
            continue
        if item.server:
            server = server_url(item.server, "'server'")
        elif given.get("target"):
            server = target_endpoint(given["target"], session.options, session.runtime).server
        current = by_server.pop(server, None) or by_server.pop(named, None)
        if server and item.state != "absent":
            by_server[server] = planned_cluster(item, server, current)
    return sorted(by_server.values(), key=lambda cluster: (cluster.name, cluster.server))


def repository_secrets(session: Session, namespace: str) -> list[Object]:
    return session.client.list(SECRET, namespace, selector=f"{SECRET_TYPE} in ({REPOSITORY},{TEMPLATE})")


@contextmanager
def visiting(session: Session, endpoint: Endpoint) -> Iterator[Session]:
    """A session that ends with the block, since hundreds of clusters would otherwise use up the open files."""
    visit = Session(session.runtime, session.options, endpoint, session.changes)
    try:
        yield visit
    finally:
        visit.close()


@contextmanager
def destination(session: Session, namespace: str, name: str) -> Iterator[Session]:
    """A session on a registered cluster, with the login of its registration."""
    secrets: dict[str, Object] = session.once(
        (destination, namespace), lambda: {cluster_of(one).title: one for one in cluster_secrets(session, namespace)}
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
    return endpoint_of(server, config, _PATIENCE)
