"""Whether the server's Route, Ingresses and autoscaler show the instance's spec."""

from __future__ import annotations

from .._kube.kinds import INGRESS, ROUTE
from .._kube.objects import Kind, Object, Ref, annotations_of, dig, labels_of
from .._kube.reconcile import remove
from .._kube.routes import admission_pending
from .._kube.session import Session
from .workload_effects import MAX_NAME
from .workloads import covers

_AUTOSCALER = Kind("autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers")


def exposure_pending(session: Session, instance: Ref, before: Object, spec: Object) -> str | None:
    if len(instance.name) > MAX_NAME:
        return None
    server, old = dig(spec, "server", default={}), dig(before, "server", default={})
    parts = (
        (ROUTE, "server", ("route",), _route_pending),
        (INGRESS, "server", ("ingress",), _ingress_pending),
        (INGRESS, "grpc", ("grpc", "ingress"), _grpc_pending),
        (_AUTOSCALER, "server", ("autoscale",), _autoscaler_pending),
    )
    for kind, suffix, path, pending in parts:
        enabled = dig(server, *path, "enabled")
        if not (enabled or dig(old, *path, "enabled")):
            continue
        ref = kind.ref(f"{instance.name}-{suffix}", instance.namespace)
        stored = session.client.get(ref)
        if stored is None:
            if enabled and session.client.serves(kind):
                return f"the operator to create {ref}"
        elif not enabled:
            return f"the operator to delete {ref}"
        elif reason := pending(session, ref, stored, server):
            return reason
    return None


def _route_pending(session: Session, ref: Ref, route: Object, server: Object) -> str | None:
    fields = server["route"]
    tls = {key: value for key, value in dig(fields, "tls", default={}).items() if key != "externalCertificate"}
    if server.get("insecure") and not tls:
        tls = {"termination": "edge"}
    host = dig(route, "spec", "host")
    shown = covers(annotations_of(route), fields.get("annotations") or {})
    shown = shown and covers(labels_of(route), fields.get("labels") or {})
    if not (shown and covers(dig(route, "spec", "tls"), tls)) or server.get("host") not in (None, "", host):
        return f"the operator to update {ref}"
    return admission_pending(ref, route)


def _ingress_shows(ingress: Object, fields: Object, host: str | None) -> bool:
    rule: Object = next(iter(dig(ingress, "spec", "rules", default=[])), {})
    paths = [path.get("path") for path in dig(rule, "http", "paths", default=[])]
    stated = {key: fields[key] for key in ("ingressClassName", "tls") if fields.get(key)}
    in_place = host in (None, "", rule.get("host")) and fields.get("path") in (None, "", *paths)
    return (
        in_place
        and covers(ingress["spec"], stated)
        and covers(annotations_of(ingress), fields.get("annotations") or {})
    )


def _ingress_pending(session: Session, ref: Ref, ingress: Object, server: Object) -> str | None:
    return None if _ingress_shows(ingress, server["ingress"], server.get("host")) else f"the operator to update {ref}"


def _grpc_pending(session: Session, ref: Ref, ingress: Object, server: Object) -> str | None:
    if _ingress_shows(ingress, server["grpc"]["ingress"], server["grpc"].get("host")):
        return None
    # The operator creates this Ingress but never updates it.
    remove(session, ref)
    return f"the operator to create {ref} anew"


def _autoscaler_pending(session: Session, ref: Ref, autoscaler: Object, server: Object) -> str | None:
    stated = dig(server, "autoscale", "hpa", default={})
    return None if covers(autoscaler["spec"], stated) else f"the operator to update {ref}"
