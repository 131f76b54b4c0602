"""Findings about what the controller and projects permit."""

from __future__ import annotations

from .entry import ERROR, INFO, WARNING, Entry

ENTRIES = {
    "cluster-resources-not-managed": Entry(
        ERROR,
        "Argo CD is limited to namespaces, and an Application has cluster-wide resources",
        "Under an operator, add the instance's own namespace to 'cluster_config_namespaces' of "
        "gitops.argocd.subscription_env. Otherwise set 'cluster_resources: true' with gitops.argocd.cluster.",
    ),
    "namespace-not-managed": Entry(
        ERROR,
        "Argo CD is limited to namespaces, and an Application deploys to another one",
        "Under an operator, add the namespace to 'managed_namespaces' of gitops.argocd.controller_rbac. Otherwise "
        "add it to 'namespaces' of gitops.argocd.cluster.",
    ),
    "cluster-namespace-wildcard": Entry(
        ERROR,
        "A cluster's list of namespaces holds a pattern, which Argo CD takes as a name",
        "List each namespace, or lift the limit with 'namespaces: []' of gitops.argocd.cluster.",
    ),
    "controller-forbidden": Entry(
        ERROR,
        "Argo CD lacks a right on resources that it deploys",
        "Grant just that right, with 'rules' and 'namespaces' of gitops.argocd.controller_rbac. It does not need "
        "cluster-admin.",
    ),
    "controller-cannot-list": Entry(
        ERROR,
        "Argo CD may not list every kind that it watches, so it compares nothing on that cluster",
        "Grant get, list and watch with gitops.argocd.controller_rbac. Or set resource.respectRBAC to 'normal' and "
        "restart the controller.",
    ),
    "controller-cannot-escalate": Entry(
        ERROR,
        "An Application grants rights that Argo CD does not hold itself",
        "Give Argo CD the rights that the message lists, with gitops.argocd.controller_rbac. The verbs 'bind' and "
        "'escalate' work too, but let it grant anything.",
    ),
    "project-missing": Entry(
        ERROR,
        "The AppProject does not exist",
        "Create it in the instance's namespace with gitops.argocd.project, or correct the name.",
    ),
    "project-source-denied": Entry(
        ERROR,
        "The project does not permit an Application's repository",
        "Add the repository to 'source_repos' of gitops.argocd.project. In a pattern, '*' stops at a slash and '**' "
        "does not.",
    ),
    "project-destination-denied": Entry(
        ERROR,
        "The project does not permit a cluster or namespace that an Application deploys to",
        "Add it to 'destinations' of gitops.argocd.project.",
    ),
    "project-resource-denied": Entry(
        ERROR,
        "The project does not permit a kind that an Application deploys",
        "Add the kind to the project's clusterResourceWhitelist or namespaceResourceWhitelist, and keep it off the "
        "blacklists.",
    ),
    "project-namespace-denied": Entry(
        ERROR,
        "The project does not accept Applications from that namespace",
        "Add the Application's own namespace to the project's sourceNamespaces.",
    ),
    "project-invalid": Entry(
        WARNING,
        "An AppProject holds what Argo CD's server would refuse",
        "Correct the field. gitops.argocd.project checks it before it writes.",
    ),
    "project-negation-permits-all": Entry(
        WARNING,
        "A '!' in sourceRepos permits every other repository, whatever else is listed",
        "Remove the entry with '!', and list only what is permitted.",
    ),
    "sync-window-closed": Entry(
        INFO,
        "A sync window is closed",
        "Wait until it opens, or set 'manualSync: true' on the window to allow syncs by hand.",
    ),
}
