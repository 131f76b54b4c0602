"""Findings about the instance, its settings and its operator."""

from __future__ import annotations

from .entry import ERROR, INFO, WARNING, Entry

ENTRIES = {
    "instance-missing": Entry(
        ERROR,
        "There is no Argo CD in the namespace",
        "Check 'namespace' and the context, or install it with the role gitops.argocd.install.",
    ),
    "component-unavailable": Entry(
        ERROR, "A part of Argo CD has no ready pod", "See the events of the workload and its pods."
    ),
    "restart-needed": Entry(
        WARNING, "Parameters changed after Argo CD's pods started", "Restart the workloads that read them."
    ),
    "settings-unlabelled": Entry(
        ERROR,
        "Argo CD does not see one of its own ConfigMaps or Secrets",
        "Give it the label app.kubernetes.io/part-of=argocd.",
    ),
    "setting-invalid": Entry(
        ERROR,
        "Argo CD cannot read a setting, or reads it otherwise than meant",
        "Set it again with gitops.argocd.extra_config, which checks the value.",
    ),
    "setting-ignored": Entry(
        WARNING, "A setting has no effect", "Correct it, or remove it with gitops.argocd.extra_config."
    ),
    "setting-reference-broken": Entry(
        ERROR,
        "A setting refers to a secret that Argo CD cannot find",
        "Store it in a Secret with the label app.kubernetes.io/part-of=argocd. 'sso_secrets' of "
        "gitops.argocd.extra_config does.",
    ),
    "setting-reverted": Entry(
        WARNING,
        "The operator undoes direct edits of a ConfigMap",
        "Set the keys with gitops.argocd.extra_config, which writes them to the ArgoCD resource.",
    ),
    "upgrade-breaks": Entry(
        INFO,
        "An upgrade of Argo CD would break something that works today",
        "Make the change that the finding names before you upgrade.",
    ),
    "setting-deprecated": Entry(
        INFO,
        "A later version of Argo CD drops or changes a setting or a default",
        "Check whether you rely on it, and move to its successor.",
    ),
    "rbac-policy-invalid": Entry(
        ERROR,
        "One bad line makes Argo CD load none of the RBAC policy",
        "Correct the line. gitops.argocd.user_rbac checks a policy before it writes.",
    ),
    "rbac-rule-ignored": Entry(WARNING, "A rule of the RBAC policy can never apply", "Correct it."),
    "account-invalid": Entry(
        ERROR,
        "One bad key breaks every local account",
        "Correct the key, or set the account again with gitops.argocd.account.",
    ),
    "admin-password-stale": Entry(
        INFO,
        "The admin password was changed, and a Secret still holds the earlier one",
        "Use the new one, or set a known one with gitops.argocd.account.",
    ),
    "instance-duplicate": Entry(
        ERROR,
        "A namespace holds several ArgoCD resources, which overwrite each other's settings",
        "Delete all but one.",
    ),
    "instance-not-reconciled": Entry(
        ERROR, "The operator cannot reconcile the ArgoCD resource", "Mend what is named, with gitops.argocd.instance."
    ),
    "instance-field-ignored": Entry(
        WARNING,
        "The operator ignores or misreads a field of the ArgoCD resource",
        "Correct the field, or remove it, with gitops.argocd.instance.",
    ),
    "namespace-label-ignored": Entry(
        WARNING,
        "A namespace's managed-by label leads to no instance",
        "Set argocd.argoproj.io/managed-by to the instance's namespace, not to its name.",
    ),
    "cluster-role-at-risk": Entry(
        WARNING,
        "The operator will delete a ClusterRole or binding that it did not make",
        "Remove its label app.kubernetes.io/managed-by.",
    ),
    "export-not-stored": Entry(
        WARNING,
        "An ArgoCDExport writes to a volume that ends with its pod",
        "Set storage.backend to local, aws, azure or gcp, in lower case, with gitops.argocd.export_job.",
    ),
    "operator-not-installed": Entry(
        ERROR,
        "OLM cannot install or run the operator",
        "Mend what OLM reports, and run gitops.argocd.subscription again.",
    ),
    "operator-duplicate": Entry(
        ERROR,
        "Several Subscriptions install an Argo CD operator",
        "Remove all but one, with 'state: absent' and 'operator_namespace' of gitops.argocd.subscription.",
    ),
    "operator-csv-orphaned": Entry(
        WARNING,
        "The operator runs without a Subscription, so it gets no updates and blocks a new install",
        "Delete the ClusterServiceVersion, which leaves Argo CD running, and subscribe again.",
    ),
    "operator-group-invalid": Entry(
        ERROR,
        "The operator's namespace needs exactly one OperatorGroup, for all namespaces",
        "Keep one, without targetNamespaces or a selector.",
    ),
    "operator-namespaces-invalid": Entry(
        WARNING,
        "ARGOCD_CLUSTER_CONFIG_NAMESPACES does not mean what it seems to",
        "List the namespaces that hold instances, not those that they manage. There are no patterns, and '*' counts "
        "only as the first entry.",
    ),
    "operator-proxy-partial": Entry(
        INFO,
        "One proxy variable in the Subscription switches off all three cluster-wide ones",
        "Set HTTP_PROXY, HTTPS_PROXY and NO_PROXY together, with gitops.argocd.subscription_env.",
    ),
    "operator-unpinned": Entry(
        INFO,
        "The operator upgrades itself, and Argo CD with it",
        "Pin it with 'version' of gitops.argocd.subscription.",
    ),
    "object-malformed": Entry(
        WARNING,
        "An object has a shape that cannot be checked",
        "Compare it with a working object of its kind, and correct it.",
    ),
}
