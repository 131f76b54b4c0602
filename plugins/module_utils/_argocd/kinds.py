"""Argo CD's kinds, and the names that it gives a meaning."""

from __future__ import annotations

from .._kube.objects import PREFIX, Kind

APPLICATION = Kind("argoproj.io/v1alpha1", "Application", "applications")
APPLICATION_SET = Kind("argoproj.io/v1alpha1", "ApplicationSet", "applicationsets")
PROJECT = Kind("argoproj.io/v1alpha1", "AppProject", "appprojects")

SETTINGS_MAP = "argocd-cm"
SECRET_TYPE = "argocd.argoproj.io/secret-type"
LOCAL_SERVER = "https://kubernetes.default.svc"
LOCAL_NAME = "in-cluster"
# An Application's earlier spec while a wave may still be reverted. Helm values in it may be secret.
SNAPSHOT = f"{PREFIX}before-rollout"

# What an instance keeps its settings in, under an operator too.
SETTINGS_MAPS = (
    SETTINGS_MAP,
    "argocd-rbac-cm",
    "argocd-ssh-known-hosts-cm",
    "argocd-tls-certs-cm",
    "argocd-cmd-params-cm",
    "argocd-gpg-keys-cm",
    "argocd-notifications-cm",
)
SETTINGS_SECRETS = ("argocd-secret", "argocd-notifications-secret")
