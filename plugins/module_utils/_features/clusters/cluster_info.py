"""The module `cluster_info`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.fields import Object
from ..._base.times import timestamp
from ..._instance.discovery import find_namespace
from ..._instance.registry import list_clusters
from ..._kube.names import parse_selector
from ..._kube.session import Session
from ..._model.cluster import Cluster
from ..._task.options import Namespaced, option
from .plan import Item


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterInfoOptions(Namespaced):
    name: str | None = option("Only the cluster with this name.")
    selector: str | None = option("Only clusters whose labels match, such as C(env=pro,region in (eu,us)).")


def described(cluster: Cluster) -> Object:
    expiry = cluster.token_expiry
    return {
        "name": cluster.name,
        "server": cluster.server,
        "labels": dict(cluster.labels),
        "annotations": dict(cluster.annotations),
        "namespaces": list(cluster.namespaces),
        "cluster_resources": cluster.cluster_resources,
        "project": cluster.project,
        "shard": cluster.shard,
        "facts": dict(cluster.facts),
        "auth": cluster.auth,
        "token_expiry": timestamp(expiry) if expiry else None,
        "secret_name": cluster.secret_name,
    }


def check_query(params: Item) -> None:
    if params["selector"] is not None:
        parse_selector(params["selector"])


def cluster_info(session: Session, params: Item) -> Object:
    namespace = find_namespace(session, params["namespace"])
    clusters = list_clusters(session, namespace, with_hidden=True) if namespace else []
    if params["name"] is not None:
        clusters = [cluster for cluster in clusters if cluster.name == params["name"]]
    if params["selector"] is not None:
        selector = parse_selector(params["selector"])
        clusters = [cluster for cluster in clusters if selector.matches(cluster.labels)]
    return {
        "clusters": [described(cluster) for cluster in clusters if not cluster.hidden],
        "hidden": [{**described(cluster), "reason": cluster.hidden} for cluster in clusters if cluster.hidden],
    }
