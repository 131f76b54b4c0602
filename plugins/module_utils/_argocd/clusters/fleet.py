"""The modules `cluster` and `cluster_info`."""

from __future__ import annotations

from ..._kube.errors import Failure, InvalidInput
from ..._kube.objects import Object
from ..._kube.parallel import attempt_all
from ..._kube.selectors import parse_selector
from ..._kube.session import Session
from ..._kube.times import timestamp
from ..deletion import foreseen
from ..discovery import find_namespace
from .checks import Item
from .plan import Plan, plan_for, read_hub
from .registration import register
from .registry import Cluster, cluster_of, list_clusters
from .removal import unregister
from .usage import Dropped, check_usage

# Each talks to another server, and may be waiting for one that is down.
_WORKERS = 16


def ensure_clusters(session: Session, items: list[Item]) -> list[Object | Failure]:
    """Trouble with the hub or a risk to Applications stops all items. Trouble with one cluster stops no other."""
    for item in items:
        read_hub(session, item)
    plans = attempt_all(lambda item: plan_for(session, item), items, workers=1)
    _check_distinct([plan for plan in plans if isinstance(plan, Plan)])
    dropped = check_usage(session, [plan for plan in plans if isinstance(plan, Plan)])
    return attempt_all(lambda plan: _carry_out(session, plan, dropped), plans, _WORKERS)


def _check_distinct(plans: list[Plan]) -> None:
    first: dict[tuple[str, str], Plan] = {}
    for plan in plans:
        registered = [cluster_of(secret).server for secret in plan.secrets]
        for server in registered + ([plan.server] if plan.server and not plan.server_stays else []):
            other = first.setdefault((plan.namespace, server), plan)
            if other is not plan:
                raise InvalidInput(
                    f"The items '{other.after.name}' and '{plan.after.name}' both concern {server}. "
                    "Check their 'target' and 'server', and keep one item for each cluster."
                )


def _carry_out(session: Session, plan: Plan | Failure, dropped: Dropped) -> Object:
    if isinstance(plan, Failure):
        raise plan
    hub = session.branch()
    try:
        secret = None
        if plan.item["state"] == "absent":
            unregister(hub, plan)
        else:
            secret = register(hub, plan).after
        deleted = sorted(ref.name_from(plan.namespace) for ref in foreseen(hub, dropped.get(id(plan), {})))
        cluster = secret and described(cluster_of(secret))
        return {"changed": bool(hub.changes), "resource": secret, "cluster": cluster, "deleted": deleted}
    finally:
        session.changes.extend(hub.changes)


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
