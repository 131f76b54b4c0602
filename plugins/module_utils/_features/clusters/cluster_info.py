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


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterInfoOptions(Namespaced):
    name: str | None = option("Only the cluster with this name.")
    selector: str | None = option("Only clusters whose labels match, such as C(env=pro,region in (eu,us)).")


def check_query(options: ClusterInfoOptions) -> None:
    if options.selector is not None:
        parse_selector(options.selector)


def cluster_info(session: Session, options: ClusterInfoOptions) -> Object:
    namespace = find_namespace(session, options.namespace)
    clusters = list_clusters(session, namespace, with_hidden=True) if namespace else []
    if options.name is not None:
        clusters = [cluster for cluster in clusters if cluster.name == options.name]
    if options.selector is not None:
        selector = parse_selector(options.selector)
        clusters = [cluster for cluster in clusters if selector.matches(cluster.labels)]
    return {
        "clusters": [described(cluster) for cluster in clusters if not cluster.hidden],
        "hidden": [{**described(cluster), "reason": cluster.hidden} for cluster in clusters if cluster.hidden],
    }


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
