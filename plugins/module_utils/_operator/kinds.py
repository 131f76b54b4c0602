"""Kinds of OLM and of the two operators."""

from __future__ import annotations

from .._kube.objects import Kind

ARGOCD = Kind("argoproj.io/v1beta1", "ArgoCD", "argocds", defaulted=True)
ARGOCD_EXPORT = Kind("argoproj.io/v1alpha1", "ArgoCDExport", "argocdexports", defaulted=True)

_OLM = "operators.coreos.com/v1alpha1"
SUBSCRIPTION = Kind(_OLM, "Subscription", "subscriptions", defaulted=True)
CLUSTER_SERVICE_VERSION = Kind(_OLM, "ClusterServiceVersion", "clusterserviceversions")
INSTALL_PLAN = Kind(_OLM, "InstallPlan", "installplans")
CATALOG_SOURCE = Kind(_OLM, "CatalogSource", "catalogsources", defaulted=True)
OPERATOR_GROUP = Kind("operators.coreos.com/v1", "OperatorGroup", "operatorgroups", defaulted=True)
