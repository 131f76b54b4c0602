"""Which cluster is which, whatever address leads to it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from ..._kube.endpoint import Endpoint
from ..._kube.errors import Failure, Forbidden
from ..._kube.kinds import CONFIG_MAP, INFRASTRUCTURE, NAMESPACE
from ..._kube.objects import PREFIX, Object, Ref, annotations_of, dig
from ..._kube.session import Session
from ..._kube.text import short_digest
from ..kinds import LOCAL_SERVER, SETTINGS_MAP
from .plan import Plan

CLUSTER_ID = f"{PREFIX}cluster-id"

_KUBE_SYSTEM = NAMESPACE.ref("kube-system")


@contextmanager
def visiting(session: Session, endpoint: Endpoint) -> Iterator[Session]:
    """A session that ends with the block, since hundreds of clusters would otherwise use up the open files."""
    visit = Session(session.runtime, session.options, endpoint, session.changes)
    try:
        yield visit
    finally:
        visit.close()


def peek(session: Session, ref: Ref) -> Object | None:
    """None also if the user may not read it."""
    try:
        return session.client.get(ref)
    except Forbidden:
        return None


def _uid(session: Session, ref: Ref) -> str | None:
    found = session.once((_uid, ref), lambda: peek(session, ref))
    return str(found["metadata"]["uid"]) if found else None


def cluster_id(session: Session) -> str | None:
    return _uid(session, _KUBE_SYSTEM)


def turn_at(hub: Session, target: Session) -> AbstractContextManager[bool]:
    """Items that lead to one cluster write its shared objects in turn, which is cheaper than their conflicts."""
    return hub.once((turn_at, cluster_id(target) or target.client.endpoint.server), threading.Lock)


def registration_id(hub: Session, namespace: str, server: str) -> str:
    """Tells this registration from those of other hubs. It is known before anything is written."""
    text = "\n".join([cluster_id(hub) or hub.client.endpoint.server, namespace, server])
    return short_digest(text)


def is_another_cluster(plan: Plan, target: Session) -> bool:
    """Whether the target is known not to be the cluster that was registered."""
    recorded, found = annotations_of(plan.secret).get(CLUSTER_ID), cluster_id(target)
    return bool(recorded and found and recorded != found)


def check_right_cluster(hub: Session, target: Session, plan: Plan) -> None:
    where = target.client.endpoint
    is_hub = _is_hub(hub, target, plan.namespace)
    if is_hub and not (plan.item["server"] and _leads_to_hub(hub, target, plan.server)):
        raise Failure(
            f"The target {where} is the hub itself. Check 'target'. To register the hub on purpose, "
            f"set 'server' to {LOCAL_SERVER} or to its own address."
        )
    if is_hub is False and plan.server == LOCAL_SERVER:
        raise Failure(f"{LOCAL_SERVER} is the hub to Argo CD, but the target {where} is not. Correct 'server'.")
    before = plan.before
    stays = before is not None and before.server == plan.server
    # At the address that Argo CD uses, another cluster is a rebuilt one. By any other route it may be a mistake.
    if stays and where.server != plan.server and is_another_cluster(plan, target) and plan.item["rotate"] != "always":
        raise Failure(
            f"The target {where} is not the cluster that was registered as {plan.server}. Check 'target'. "
            "If the cluster was rebuilt, run once with 'rotate: always'."
        )


def _is_hub(hub: Session, target: Session, namespace: str) -> bool | None:
    """None if the users may not read enough to tell."""
    if hub.client.endpoint.server == target.client.endpoint.server:
        return True
    if cluster_id(hub) and cluster_id(target):
        return cluster_id(hub) == cluster_id(target)
    settings = CONFIG_MAP.ref(SETTINGS_MAP, namespace)
    return True if _uid(hub, settings) and _uid(hub, settings) == _uid(target, settings) else None


def _leads_to_hub(hub: Session, target: Session, server: str) -> bool:
    if server in (LOCAL_SERVER, hub.client.endpoint.server, target.client.endpoint.server):
        return True
    status = dig(peek(target, INFRASTRUCTURE.ref("cluster")), "status", default={})
    return server in (status.get("apiServerURL"), status.get("apiServerInternalURI"))
