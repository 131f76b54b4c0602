"""The stand-in's pass over one ArgoCD resource."""

from __future__ import annotations

from typing import Any

from ..api import Json
from ..values import at, now
from .access import reconcile_access, remove_access
from .exposure import reconcile_exposure
from .instance import FINALIZER, Instance
from .notifications import reconcile_notifications
from .objects import set_status
from .settings import reconcile_config_maps, reconcile_secrets
from .users import reconcile_users
from .workloads import reconcile_workloads


def reconcile(instance: Instance, has_routes: bool) -> None:
    resource, metadata = instance.resource, instance.resource["metadata"]
    finalizers = metadata.get("finalizers", [])
    if "deletionTimestamp" in metadata:
        if FINALIZER in finalizers:
            remove_access(instance)
            finalizers.remove(FINALIZER)
            instance.api.replace(resource)
        return
    if FINALIZER not in finalizers:
        metadata["finalizers"] = [*finalizers, FINALIZER]
        resource.update(instance.api.replace({**resource, "spec": _as_go_writes(resource.get("spec", {}))}))
    if error := _error(instance):
        _report(instance, {"phase": "Failed"}, error)
        return

    reconcile_access(instance)
    reconcile_secrets(instance)
    host, route = reconcile_exposure(instance, has_routes)
    reconcile_config_maps(instance, host)
    reconcile_users(instance)
    reconcile_notifications(instance)
    components = reconcile_workloads(instance)
    admitted = [e["host"] for e in at(route, "status.ingress", []) if e["conditions"][0]["status"] == "True"]
    waiting = any(state == "Pending" for name, state in components.items() if name != "applicationSetController")
    phase = "Pending" if waiting or (route and not admitted) else "Available"
    _report(instance, {**components, "phase": phase, "host": admitted[0] if admitted else None}, "")


def _as_go_writes(spec: Json) -> Json:
    """Adding the finalizer rewrites the spec: some false values go, and empty sections come."""

    def without_false(section: Any) -> Json:
        return {key: value for key, value in section.items() if value is not False or key == "enabled"}

    off = {"enabled": False}
    server = {"autoscale": off, "ingress": off, "route": off, "service": {"type": ""}}
    server.update(without_false(spec.get("server", {})))
    return {"grafana": off, "ha": off, "prometheus": off, "rbac": {}, **without_false(spec), "server": server}


def _error(instance: Instance) -> str:
    sso = instance.spec("sso")
    if sso is not None and (sso.get("provider") != "dex" or "keycloak" in sso):
        return "illegal SSO configuration: the supported provider is dex"
    if sso is not None and not (at(sso, "dex.openShiftOAuth") or at(sso, "dex.config")):
        return "illegal SSO configuration: must supply valid dex configuration"
    certificate = instance.spec("server.route.tls.externalCertificate.name")
    if certificate and not instance.api.get("Secret", certificate, instance.namespace):
        return f'Secret "{certificate}" not found'
    return ""


def _report(instance: Instance, status: Json, error: str) -> None:
    """There is no observedGeneration, and the condition's time stays put while its message does."""
    old = at(instance.resource, "status.conditions", [{}])[0]
    outcome = {"status": "False", "reason": "ErrorOccurred"} if error else {"status": "True", "reason": "Success"}
    since = old["lastTransitionTime"] if old.get("message") == error else now()
    condition = {"type": "Reconciled", "message": error, "lastTransitionTime": since, **outcome}
    set_status(instance.api, "ArgoCD", instance.resource, {**status, "conditions": [condition]})
