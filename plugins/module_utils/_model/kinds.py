"""The kinds of Argo CD, its operators and OLM, and the names that they give a meaning."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from .._base.fields import Object
from .._kube.objects import PREFIX, Kind, annotations_of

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
# The label of a paused copy of an Application, which lasts for one render.
PREVIEW = f"{PREFIX}preview"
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

ARGOCD = Kind("argoproj.io/v1beta1", "ArgoCD", "argocds", defaulted=True)
NOTIFICATIONS = Kind("argoproj.io/v1alpha1", "NotificationsConfiguration", "notificationsconfigurations")
ARGOCD_EXPORT = Kind("argoproj.io/v1alpha1", "ArgoCDExport", "argocdexports", defaulted=True)

_OLM = "operators.coreos.com/v1alpha1"
SUBSCRIPTION = Kind(_OLM, "Subscription", "subscriptions", defaulted=True)
CLUSTER_SERVICE_VERSION = Kind(_OLM, "ClusterServiceVersion", "clusterserviceversions")
INSTALL_PLAN = Kind(_OLM, "InstallPlan", "installplans")
CATALOG_SOURCE = Kind(_OLM, "CatalogSource", "catalogsources", defaulted=True)
OPERATOR_GROUP = Kind("operators.coreos.com/v1", "OperatorGroup", "operatorgroups", defaulted=True)

MANAGED_BY_LABEL = "argocd.argoproj.io/managed-by"

# Without it, `argocd cluster rm` and `argocd repo rm` leave the credentials behind.
MANAGED_BY = {"managed-by": "argocd.argoproj.io"}


def is_paused(application: Object) -> bool:
    return annotations_of(application).get(SKIP_RECONCILE, "").lower() in ("true", "t", "1")


def fnv32(text: str) -> int:
    digest = 0x811C9DC5
    for byte in text.encode():
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return digest


def cluster_secret_name(server: str) -> str:
    labels = re.sub(r"[^a-z0-9.]", "-", urlsplit(server).hostname or "")[:200].split(".")
    host = ".".join(label.strip("-") for label in labels if label.strip("-"))
    return f"cluster-{host}-{fnv32(server)}"
