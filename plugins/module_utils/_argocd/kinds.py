"""Argo CD's kinds, and the names that it gives a meaning."""

from __future__ import annotations

from .._kube.objects import PREFIX, Kind, Object, annotations_of

APPLICATION = Kind("argoproj.io/v1alpha1", "Application", "applications")
APPLICATION_SET = Kind("argoproj.io/v1alpha1", "ApplicationSet", "applicationsets")
PROJECT = Kind("argoproj.io/v1alpha1", "AppProject", "appprojects")

SETTINGS_MAP = "argocd-cm"
RBAC_MAP = "argocd-rbac-cm"
PARAMETERS_MAP = "argocd-cmd-params-cm"
ARGOCD_SECRET = "argocd-secret"
# Argo CD does not see a ConfigMap or Secret without this label.
PART_OF = {"app.kubernetes.io/part-of": "argocd"}
PART_OF_SELECTOR = "app.kubernetes.io/part-of=argocd"

REFRESH = "argocd.argoproj.io/refresh"
SET_REFRESH = "argocd.argoproj.io/application-set-refresh"
# Argo CD removes these annotations once it has acted.
REQUESTS = (REFRESH, SET_REFRESH, "argocd.argoproj.io/hydrate")
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"

SECRET_TYPE = "argocd.argoproj.io/secret-type"
LOCAL_SERVER = "https://kubernetes.default.svc"
LOCAL_NAME = "in-cluster"
# The label of a rollout's Lease.
ROLLOUT = f"{PREFIX}rollout"
# An Application's earlier spec while a wave may still be reverted. Helm values in it may be secret.
SNAPSHOT = f"{PREFIX}before-rollout"

# What an instance keeps its settings in, under an operator too.
SETTINGS_MAPS = (
    SETTINGS_MAP,
    RBAC_MAP,
    "argocd-ssh-known-hosts-cm",
    "argocd-tls-certs-cm",
    PARAMETERS_MAP,
    "argocd-gpg-keys-cm",
    "argocd-notifications-cm",
)
SETTINGS_SECRETS = (ARGOCD_SECRET, "argocd-notifications-secret")


def is_paused(application: Object) -> bool:
    return annotations_of(application).get(SKIP_RECONCILE, "").lower() in ("true", "t", "1")
