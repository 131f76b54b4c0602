"""What Red Hat's operator adds to the community's: a stand-in for its default instance, and what the real one needs."""

from __future__ import annotations

import copy

from ..api import Api, Json
from ..cluster import Cluster
from ..values import at
from ..waiting import wait_until
from .objects import add_open_crds, create_once, new

DEFAULT_INSTANCE = "openshift-gitops"

_ARGOCD = "argoproj.io/v1beta1/ArgoCD"
_DEFAULT_SPEC = {
    "applicationSet": {},
    "server": {"route": {"enabled": True}},
    "sso": {"provider": "dex", "dex": {"openShiftOAuth": True}},
    "rbac": {
        "defaultPolicy": "",
        "policy": "g, system:cluster-admins, role:admin\ng, cluster-admins, role:admin\n",
        "scopes": "[groups]",
    },
}
_RESOURCES = {"limits": {"cpu": "500m", "memory": "256Mi"}, "requests": {"cpu": "250m", "memory": "128Mi"}}
_CONSOLE = {
    "ConsoleCLIDownload": "consoleclidownloads",
    "ConsoleLink": "consolelinks",
    "ConsolePlugin": "consoleplugins",
}
_MONITORING = {"Prometheus": "prometheuses", "PrometheusRule": "prometheusrules", "ServiceMonitor": "servicemonitors"}


def keep_default_instance(api: Api, env: dict[str, str]) -> None:
    if env.get("DISABLE_DEFAULT_ARGOCD_INSTANCE", "").lower() == "true":
        api.delete(_ARGOCD, DEFAULT_INSTANCE, DEFAULT_INSTANCE)
        return
    create_once(api, new("v1/Namespace", DEFAULT_INSTANCE))
    instance = create_once(api, new(_ARGOCD, DEFAULT_INSTANCE, DEFAULT_INSTANCE, spec=_with_resources(_DEFAULT_SPEC)))
    spec = _with_resources(instance["spec"])
    if spec != instance["spec"]:
        api.replace({**instance, "spec": spec})


def _with_resources(stored: Json) -> Json:
    spec = copy.deepcopy(stored)
    always = [spec.setdefault(name, {}) for name in ("controller", "redis", "repo", "server")]
    switches = [spec.setdefault(name, {"enabled": False}) for name in ("grafana", "ha")]
    for section in (*always, *switches, spec.get("applicationSet"), at(spec, "sso.dex")):
        if section is not None:
            section.setdefault("resources", _RESOURCES)
    return spec


def furnish(cluster: Cluster) -> None:
    add_open_crds(cluster, "console.openshift.io/v1", "Cluster", True, **_CONSOLE)
    add_open_crds(cluster, "monitoring.coreos.com/v1", "Namespaced", True, **_MONITORING)
    add_open_crds(cluster, "pipelines.openshift.io/v1alpha1", "Cluster", GitopsService="gitopsservices")
    create_once(cluster.api, new("config.openshift.io/v1/ClusterVersion", "version"))
    cluster.api.patch("ClusterVersion", "version", None, {"status": {"desired": {"version": "4.20.0"}}}, "status")


def unfurnish(cluster: Cluster) -> None:
    """Other tests share the cluster, and expect it without a Prometheus operator."""
    cluster.api.delete("ClusterVersion", "version")
    for plural in _MONITORING.values():
        cluster.api.delete("CustomResourceDefinition", f"{plural}.monitoring.coreos.com")
    wait_until(lambda: not _has_monitoring(cluster), "the CRDs to go")


def _has_monitoring(cluster: Cluster) -> bool:
    return any(group["name"] == "monitoring.coreos.com" for group in cluster.api.request("GET", "/apis")["groups"])
