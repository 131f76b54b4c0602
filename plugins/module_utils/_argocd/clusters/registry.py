"""The registered clusters of an instance, as Argo CD reads them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any

from ..._kube.connection import target_endpoint
from ..._kube.endpoint import server_url
from ..._kube.errors import Forbidden
from ..._kube.fields import merge
from ..._kube.kinds import SECRET
from ..._kube.names import clean_annotations, clean_labels
from ..._kube.objects import LAST_APPLIED, PREFIX, Object, annotations_of, labels_of
from ..._kube.secrets import decoded
from ..._kube.session import Session
from ..config.settings import read_settings
from ..kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE
from .claims import claims_of
from .config import auth_of, parse_config

# Each fact, and the annotation that records it.
FACTS = {
    "infra_id": f"{PREFIX}infra-id",
    "platform": f"{PREFIX}platform",
    "version": f"{PREFIX}version",
    "kubernetes_version": f"{PREFIX}kubernetes-version",
    "apps_domain": f"{PREFIX}apps-domain",
}
# Argo CD leaves these out too. The first can hold the credentials.
_SYSTEM_ANNOTATIONS = (LAST_APPLIED, "managed-by")


@dataclass(frozen=True)
class Cluster:
    """It holds no credentials."""

    name: str
    server: str
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    # Empty means all.
    namespaces: tuple[str, ...] = ()
    cluster_resources: bool = False
    project: str | None = None
    shard: int | None = None
    # Those of FACTS that are recorded.
    facts: Mapping[str, str] = field(default_factory=dict)
    # aws, exec, token, basic, certificate or none.
    auth: str = "none"
    token_expiry: datetime | None = None
    # None for the implicit in-cluster, and for a cluster that is only planned.
    secret_name: str | None = None
    # Why Argo CD does not see it.
    hidden: str | None = None
    # Only an item of the module `cluster` so far, so its facts may still come.
    planned: bool = False

    @property
    def title(self) -> str:
        """A registration need not have a name."""
        return self.name or self.server


IN_CLUSTER = Cluster(LOCAL_NAME, LOCAL_SERVER)


def cluster_secrets(session: Session, namespace: str) -> list[Object]:
    return session.client.list(SECRET, namespace, selector=f"{SECRET_TYPE}=cluster")


def list_clusters(session: Session, namespace: str, *, with_hidden: bool = False) -> list[Cluster]:
    """Sorted by name. Names and servers can repeat, since Argo CD does not prevent that."""
    clusters = [cluster_of(secret) for secret in cluster_secrets(session, namespace)]
    clusters = with_in_cluster(clusters, enabled=in_cluster_enabled(session, namespace))
    return [cluster for cluster in clusters if with_hidden or not cluster.hidden]


def with_in_cluster(clusters: list[Cluster], *, enabled: bool) -> list[Cluster]:
    """The registered clusters and the built-in one, sorted by name."""
    if not any(cluster.server == LOCAL_SERVER and not cluster.hidden for cluster in clusters):
        clusters = [*clusters, IN_CLUSTER]
    if not enabled:
        reason = "the setting cluster.inClusterEnabled is false"
        clusters = [replace(one, hidden=reason) if one.server == LOCAL_SERVER else one for one in clusters]
    return sorted(clusters, key=lambda cluster: (cluster.name, cluster.server))


def in_cluster_enabled(session: Session, namespace: str) -> bool:
    try:
        return read_settings(session, namespace).get("cluster.inClusterEnabled") != "false"
    except Forbidden:
        return True


def cluster_of(secret: Object) -> Cluster:
    data = decoded(secret)
    config, problem = parse_config(data.get("config", ""))
    annotations = {key: value for key, value in annotations_of(secret).items() if key not in _SYSTEM_ANNOTATIONS}
    server, shard, auth = data.get("server", "").rstrip("/"), data.get("shard", ""), auth_of(config)
    expires = claims_of(config["bearerToken"]).expires if auth == "token" else None
    return Cluster(
        name=data.get("name", ""),
        server=server,
        labels={key: value for key, value in labels_of(secret).items() if key != SECRET_TYPE},
        annotations=annotations,
        namespaces=tuple(name.strip() for name in data.get("namespaces", "").split(",") if name.strip()),
        cluster_resources=data.get("clusterResources") == "true",
        project=data.get("project") or None,
        shard=int(shard) if re.fullmatch(r"[-+]?[0-9]{1,18}", shard) else None,
        facts={fact: annotations[key] for fact, key in FACTS.items() if key in annotations},
        auth=auth,
        token_expiry=datetime.fromtimestamp(expires, timezone.utc) if expires else None,
        secret_name=secret["metadata"]["name"],
        hidden=problem or (None if server else "'server' is missing"),
    )


def planned_cluster(item: Mapping[str, Any], server: str | None = None, current: Cluster | None = None) -> Cluster:
    """What an item of the module `cluster` will register. `server` is its target's address, where that is known."""
    base = current or Cluster("", "", planned=True)
    address = server_url(item["server"], "'server'") if item.get("server") else server or base.server
    namespaces = item.get("namespaces")
    changes: Object = {
        "name": item.get("name") or base.name or (LOCAL_NAME if address == LOCAL_SERVER else address),
        "server": address,
        "labels": merge(dict(base.labels), clean_labels(item.get("labels"))),
        "annotations": merge(dict(base.annotations), clean_annotations(item.get("annotations"))),
    }
    if namespaces is not None:
        changes["namespaces"] = (namespaces,) if isinstance(namespaces, str) else tuple(dict.fromkeys(namespaces))
    if item.get("cluster_resources") is not None:
        changes["cluster_resources"] = item["cluster_resources"]
    if item.get("project") is not None:
        changes["project"] = item["project"] or None
    if item.get("shard") is not None:
        changes["shard"] = None if item["shard"] == -1 else item["shard"]
    return replace(base, **changes)


def with_planned(session: Session, clusters: Iterable[Cluster], items: Iterable[Mapping[str, Any]]) -> list[Cluster]:
    """`clusters` as they will be once the module `cluster` has run with `items`. It reads only the kubeconfig."""
    by_server = {cluster.server: cluster for cluster in clusters}
    servers = {cluster.name: cluster.server for cluster in by_server.values()}
    for item in items:
        named = servers.get(item.get("name") or "", "")
        if item.get("state") == "absent" and item.get("name"):
            by_server.pop(named, None)
            continue
        server = server_url(item["server"], "'server'") if item.get("server") else named
        if item.get("target") and not item.get("server"):
            server = target_endpoint(item["target"], session.options, session.runtime).server
        current = by_server.pop(server, None) or by_server.pop(named, None)
        if server and item.get("state") != "absent":
            by_server[server] = planned_cluster(item, server, current)
    return sorted(by_server.values(), key=lambda cluster: (cluster.name, cluster.server))
