"""The server's Service, Route, Ingresses and autoscaler."""

from __future__ import annotations

from ..api import Json
from ..values import at
from .instance import Instance
from .objects import create_once, serves


def reconcile_exposure(instance: Instance, has_routes: bool) -> tuple[str, Json | None]:
    """Returns the host that Argo CD believes it has, and the Route."""
    server = f"{instance.name}-server"
    ports = [{"name": "http", "port": 80, "targetPort": 8080}, {"name": "https", "port": 443, "targetPort": 8080}]
    service = {"ports": ports, "selector": {"app.kubernetes.io/name": server}}
    create_once(instance.api, instance.child("v1/Service", server, spec=service))
    _reconcile_autoscaler(instance, server)

    host = instance.spec("server.host")
    ingress = _ingress(instance, server, "server.ingress", host or instance.name)
    if instance.keep(ingress, instance.spec("server.ingress.enabled", False)):
        host = host or instance.name
    grpc_name = f"{instance.name}-grpc"
    grpc = _ingress(instance, grpc_name, "server.grpc.ingress", instance.spec("server.grpc.host", grpc_name))
    if instance.spec("server.grpc.ingress.enabled"):
        # The real operator never updates this one.
        create_once(instance.api, grpc)
    else:
        instance.keep(grpc, wanted=False)

    route = _reconcile_route(instance, server) if has_routes else None
    return at(route, "spec.host") or host or server, route


def _reconcile_autoscaler(instance: Instance, server: str) -> None:
    kind = "autoscaling/v1/HorizontalPodAutoscaler"
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": server}
    default = {"minReplicas": 1, "maxReplicas": 3, "targetCPUUtilizationPercentage": 50, "scaleTargetRef": target}
    if serves(instance.api, kind):
        autoscaler = instance.child(kind, server, spec=instance.spec("server.autoscale.hpa", default))
        instance.keep(autoscaler, instance.spec("server.autoscale.enabled", False))


def _ingress(instance: Instance, name: str, section: str, host: str) -> Json:
    own = instance.spec(section, {})
    backend = {"service": {"name": f"{instance.name}-server", "port": {"name": "http"}}}
    path = {"path": own.get("path", "/"), "pathType": "ImplementationSpecific", "backend": backend}
    spec = {
        "rules": [{"host": host, "http": {"paths": [path]}}],
        "tls": own.get("tls") or [{"hosts": [host], "secretName": "argocd-secret"}],
        **{key: own[key] for key in ("ingressClassName",) if key in own},
    }
    ingress = instance.child("networking.k8s.io/v1/Ingress", name, spec=spec)
    ingress["metadata"]["annotations"] = own.get("annotations", {})
    return ingress


def _reconcile_route(instance: Instance, server: str) -> Json | None:
    own = instance.spec("server.route", {})
    termination = "edge" if instance.spec("server.insecure") else "reencrypt"
    tls = dict(own.get("tls") or {"termination": termination, "insecureEdgeTerminationPolicy": "Redirect"})
    tls.pop("externalCertificate", None)
    spec = {"to": {"kind": "Service", "name": server}, "tls": tls}
    if host := instance.spec("server.host") or at(instance.api.get("Route", server, instance.namespace), "spec.host"):
        spec["host"] = host
    route = instance.child("route.openshift.io/v1/Route", server, spec=spec)
    route["metadata"]["annotations"] = own.get("annotations", {})
    route["metadata"]["labels"].update(own.get("labels", {}))
    return instance.keep(route, own.get("enabled", False))
