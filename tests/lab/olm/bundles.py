"""What one version of an operator consists of. The bundles are the lab's own, in the shape of upstream's."""

from __future__ import annotations

from .. import crd_files
from ..api import Json
from ..operator.manager import NOTIFICATIONS
from ..operator.objects import new
from .catalog import OLM, Package

_OWNED = {"ArgoCD": "v1beta1", "Application": "v1alpha1", "ApplicationSet": "v1alpha1", "AppProject": "v1alpha1"}
_MODES = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")


def csv_for(package: Package, version: str, namespace: str | None = None) -> Json:
    name, labels = f"{package.name}-controller-manager", {"control-plane": package.name}
    env = [{"name": key, "value": value} for key, value in package.env.items()]
    container = {"name": "manager", "image": f"operators.example.com/{package.name}:{version}", "env": env}
    template = {"metadata": {"labels": labels}, "spec": {"serviceAccountName": name, "containers": [container]}}
    deployment = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
    rights = {"serviceAccountName": name, "rules": [{"apiGroups": [""], "resources": ["events"], "verbs": ["create"]}]}
    strategy = {"deployments": [{"name": name, "spec": deployment}], "clusterPermissions": [rights]}
    spec: Json = {
        "displayName": package.name,
        "version": version,
        "installModes": [{"type": mode, "supported": mode == "AllNamespaces"} for mode in _MODES],
        "install": {"strategy": "deployment", "spec": strategy},
    }
    if package.installs_argocd:
        owned = [{"kind": kind, "name": f"{kind.lower()}s.argoproj.io", "version": v} for kind, v in _OWNED.items()]
        spec["customresourcedefinitions"] = {"owned": owned}
        spec["webhookdefinitions"] = [_webhook(name)]
    return new(f"{OLM}/ClusterServiceVersion", package.csv_name(version), namespace, spec=spec)


def _webhook(deployment: str) -> Json:
    return {
        "type": "ConversionWebhook",
        "generateName": "cargocds.kb.io",
        "conversionCRDs": ["argocds.argoproj.io"],
        "deploymentName": deployment,
        "admissionReviewVersions": ["v1alpha1", "v1beta1"],
        "sideEffects": "None",
        "containerPort": 443,
        "targetPort": 9443,
        "webhookPath": "/convert",
    }


def manager_config(package: Package, version: str, namespace: str | None = None) -> Json:
    """A step after the CSV. An immutable ConfigMap of this name makes the plan fail."""
    return new("v1/ConfigMap", f"{package.name}-manager-config", namespace, data={"version": version})


def definitions(package: Package) -> list[bytes]:
    if not package.installs_argocd:
        return []
    found = [*crd_files.definitions("argocd"), *crd_files.definitions("operator"), *crd_files.own(NOTIFICATIONS)]
    return list(dict.fromkeys(found))
