"""Kinds of Kubernetes and OpenShift. Knowing them saves a discovery request on every task."""

from __future__ import annotations

from .objects import Kind

NAMESPACE = Kind("v1", "Namespace", "namespaces", namespaced=False)
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SECRET = Kind("v1", "Secret", "secrets")
SERVICE = Kind("v1", "Service", "services", defaulted=True)
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
POD = Kind("v1", "Pod", "pods", defaulted=True)

DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments", defaulted=True)
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", defaulted=True)
JOB = Kind("batch/v1", "Job", "jobs", defaulted=True)
CRON_JOB = Kind("batch/v1", "CronJob", "cronjobs", defaulted=True)
INGRESS = Kind("networking.k8s.io/v1", "Ingress", "ingresses", defaulted=True)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases", is_state=False)
CRD = Kind(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", namespaced=False, defaulted=True
)

_RBAC = "rbac.authorization.k8s.io/v1"
ROLE = Kind(_RBAC, "Role", "roles")
ROLE_BINDING = Kind(_RBAC, "RoleBinding", "rolebindings")
CLUSTER_ROLE = Kind(_RBAC, "ClusterRole", "clusterroles", namespaced=False)
CLUSTER_ROLE_BINDING = Kind(_RBAC, "ClusterRoleBinding", "clusterrolebindings", namespaced=False)

ROUTE = Kind("route.openshift.io/v1", "Route", "routes", defaulted=True)
INFRASTRUCTURE = Kind("config.openshift.io/v1", "Infrastructure", "infrastructures", namespaced=False)
