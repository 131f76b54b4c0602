"""Which cluster is which, whatever address leads to it, and its facts."""

from __future__ import annotations

import threading
from contextlib import AbstractContextManager, suppress

from ..._base.errors import Failure, Forbidden
from ..._base.fields import Object, dig
from ..._base.files import short_digest
from ..._kube.kinds import CONFIG_MAP, INFRASTRUCTURE, NAMESPACE
from ..._kube.objects import PREFIX, Kind, Ref, annotations_of
from ..._kube.session import Session
from ..._model.cluster import FACTS
from ..._model.kinds import LOCAL_SERVER, SETTINGS_MAP
from .registration import Registration

CLUSTER_ID = f"{PREFIX}cluster-id"

_KUBE_SYSTEM = NAMESPACE.ref("kube-system")

_CLUSTER_VERSION = Kind("config.openshift.io/v1", "ClusterVersion", "clusterversions", namespaced=False)
_INGRESS = Kind("config.openshift.io/v1", "Ingress", "ingresses", namespaced=False)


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
    return short_digest("\n".join([cluster_id(hub) or hub.client.endpoint.server, namespace, server]))


def is_another_cluster(registration: Registration, target: Session) -> bool:
    """Whether the target is known not to be the cluster that was registered."""
    recorded, found = annotations_of(registration.secret).get(CLUSTER_ID), cluster_id(target)
    return bool(recorded and found and recorded != found)


def check_right_cluster(hub: Session, target: Session, registration: Registration) -> None:
    where = target.client.endpoint
    is_hub = _is_hub(hub, target, registration.namespace)
    if is_hub and not (registration.item.server and _leads_to_hub(hub, target, registration.server)):
        raise Failure(
            f"The target {where} is the hub itself. Check 'target'. To register the hub on purpose, "
            f"set 'server' to {LOCAL_SERVER} or to its own address."
        )
    if is_hub is False and registration.server == LOCAL_SERVER:
        raise Failure(f"{LOCAL_SERVER} is the hub to Argo CD, but the target {where} is not. Correct 'server'.")
    # At the address that Argo CD uses, another cluster is a rebuilt one. By any other route it may be a mistake.
    is_other_route = registration.is_known and where.server != registration.server
    if is_other_route and is_another_cluster(registration, target) and registration.item.rotate != "always":
        raise Failure(
            f"The target {where} is not the cluster that was registered as {registration.server}. Check 'target'. "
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


def read_facts(target: Session) -> dict[str, str | None]:
    """Null for a fact that the cluster does not have. One that the user may not read is left out, so it stays."""
    version = target.client.call("GET", "/version", "read the version").get("gitVersion")
    is_openshift = target.client.served(INFRASTRUCTURE.api_version)
    facts = _openshift_facts(target, version) if is_openshift else {**dict.fromkeys(FACTS), "version": version}
    facts["kubernetes_version"] = version
    annotations = {FACTS[fact]: value or None for fact, value in facts.items()}
    return {**annotations, CLUSTER_ID: cluster_id(target)} if cluster_id(target) else annotations


def _openshift_facts(target: Session, kubernetes_version: str | None) -> dict[str, str | None]:
    facts = {}
    with suppress(Forbidden):
        status = dig(target.client.get(INFRASTRUCTURE.ref("cluster")), "status")
        facts["infra_id"] = dig(status, "infrastructureName")
        facts["platform"] = dig(status, "platformStatus", "type") or dig(status, "platform")
    with suppress(Forbidden):
        release = target.client.get(_CLUSTER_VERSION.ref("version"))
        facts["version"] = dig(release, "status", "desired", "version", default=kubernetes_version)
    with suppress(Forbidden):
        spec = dig(target.client.get(_INGRESS.ref("cluster")), "spec")
        facts["apps_domain"] = dig(spec, "appsDomain") or dig(spec, "domain")
    return facts
