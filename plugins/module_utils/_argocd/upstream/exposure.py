"""A Route or an Ingress for Argo CD's server, which keeps its own TLS so that gRPC works too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._kube.errors import InvalidInput
from ..._kube.kinds import INGRESS, ROUTE
from ..._kube.names import check_name, clean_annotations, clean_labels
from ..._kube.objects import Kind, Object, Params, stated
from ..kinds import PART_OF

SERVER = "argocd-server"
_KINDS = {"route": ROUTE, "ingress": INGRESS}


def exposure(params: Params) -> list[Object]:
    """The manifests that the options ask for."""
    objects = []
    for option, spec_of in (("route", _route_spec), ("ingress", _ingress_spec)):
        given = params[option]
        if given is not None and given["enabled"]:
            if given["host"] is not None:
                check_name(given["host"], f"'{option}.host'")
            obj = _KINDS[option].ref(SERVER).blank()
            labels = stated(**clean_labels(given["labels"], f"{option}.labels"))
            obj["metadata"]["labels"] = {**PART_OF, **labels}
            obj["metadata"]["annotations"] = stated(**clean_annotations(given["annotations"], f"{option}.annotations"))
            objects.append({**obj, "spec": spec_of(given)})
    return objects


def switched_off(params: Params) -> list[Kind]:
    return [kind for option, kind in _KINDS.items() if params[option] is not None and not params[option]["enabled"]]


def _route_spec(route: Mapping[str, Any]) -> Object:
    return stated(
        host=route["host"],
        to={"kind": "Service", "name": SERVER},
        port={"targetPort": "https"},
        tls={"termination": "passthrough", "insecureEdgeTerminationPolicy": "Redirect"},
    )


def _ingress_spec(ingress: Mapping[str, Any]) -> Object:
    if ingress["host"] is None:
        raise InvalidInput("'ingress.host' is missing. Add the name at which people will reach Argo CD.")
    backend = {"service": {"name": SERVER, "port": {"name": ingress["backend_port"]}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    return stated(
        ingressClassName=ingress["class_name"],
        rules=[{"host": ingress["host"], "http": {"paths": paths}}],
        tls=[stated(hosts=[ingress["host"]], secretName=ingress["tls_secret"])],
    )
