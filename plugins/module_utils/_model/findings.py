"""Every kind of finding. `make generate` lists them in docs/reference/troubleshooting.md."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

ERROR, WARNING, INFO = "error", "warning", "info"
# Worst first.
SEVERITIES = (ERROR, WARNING, INFO)


class FindingType(NamedTuple):
    severity: str
    title: str
    fix: str


_error, _warning, _info = (partial(FindingType, severity) for severity in SEVERITIES)

_ACCESS = {
    "cluster-resources-not-managed": _error(
        "Argo CD is limited to namespaces, and an Application has cluster-wide resources",
        "Under an operator, add the instance's own namespace to 'cluster_config_namespaces' of "
        "gitops.argocd.subscription_env. Otherwise set 'cluster_resources: true' with gitops.argocd.cluster.",
    ),
    "namespace-not-managed": _error(
        "Argo CD is limited to namespaces, and an Application deploys to another one",
        "Under an operator, add the namespace to 'managed_namespaces' of gitops.argocd.controller_rbac. Otherwise "
        "add it to 'namespaces' of gitops.argocd.cluster.",
    ),
    "cluster-namespace-wildcard": _error(
        "A cluster's list of namespaces holds a pattern, which Argo CD takes as a name",
        "List each namespace, or lift the limit with 'namespaces: []' of gitops.argocd.cluster.",
    ),
    "controller-forbidden": _error(
        "Argo CD lacks a right on resources that it deploys",
        "Grant just that right, with 'rules' and 'namespaces' of gitops.argocd.controller_rbac. It does not need "
        "cluster-admin.",
    ),
    "controller-cannot-list": _error(
        "Argo CD may not list every kind that it watches, so it compares nothing on that cluster",
        "Grant get, list and watch with gitops.argocd.controller_rbac. Or set resource.respectRBAC to 'normal' and "
        "restart the controller.",
    ),
    "controller-cannot-escalate": _error(
        "An Application grants rights that Argo CD does not hold itself",
        "Give Argo CD the rights that the message lists, with gitops.argocd.controller_rbac. The verbs 'bind' and "
        "'escalate' work too, but let it grant anything.",
    ),
    "project-missing": _error(
        "The AppProject does not exist",
        "Create it in the instance's namespace with gitops.argocd.project, or correct the name.",
    ),
    "project-source-denied": _error(
        "The project does not permit an Application's repository",
        "Add the repository to 'source_repos' of gitops.argocd.project. In a pattern, '*' stops at a slash and '**' "
        "does not.",
    ),
    "project-destination-denied": _error(
        "The project does not permit a cluster or namespace that an Application deploys to",
        "Add it to 'destinations' of gitops.argocd.project.",
    ),
    "project-resource-denied": _error(
        "The project does not permit a kind that an Application deploys",
        "Add the kind to the project's clusterResourceWhitelist or namespaceResourceWhitelist, and keep it off the "
        "blacklists.",
    ),
    "project-namespace-denied": _error(
        "The project does not accept Applications from that namespace",
        "Add the Application's own namespace to the project's sourceNamespaces.",
    ),
    "project-invalid": _warning(
        "An AppProject holds what Argo CD's server would refuse",
        "Correct the field. gitops.argocd.project checks it before it writes.",
    ),
    "project-negation-permits-all": _warning(
        "A '!' in sourceRepos permits every other repository, whatever else is listed",
        "Remove the entry with '!', and list only what is permitted.",
    ),
    "sync-window-closed": _info(
        "A sync window is closed",
        "Wait until it opens, or set 'manualSync: true' on the window to allow syncs by hand.",
    ),
}

_CONNECTIONS = {
    "destination-unknown": _error(
        "The destination is not a registered cluster",
        "Register it with gitops.argocd.cluster, or correct the destination. Case and ':443' count.",
    ),
    "destination-disabled": _error(
        "The destination is Argo CD's own cluster, which is switched off",
        "Deploy elsewhere, or remove cluster.inClusterEnabled with gitops.argocd.extra_config and restart the "
        "controller.",
    ),
    "cluster-name-duplicate": _error(
        "Several clusters have the same name", "Rename all but one, with 'server' and 'name' of gitops.argocd.cluster."
    ),
    "cluster-server-duplicate": _warning(
        "Several Secrets register the same address, and any one of them may win", "Delete all but one."
    ),
    "cluster-secret-invalid": _error(
        "Argo CD cannot use a cluster's Secret", "Register the cluster again with gitops.argocd.cluster."
    ),
    "cluster-tls-conflict": _error(
        "A cluster has both a CA and 'insecure', a pair that Argo CD refuses",
        "Set 'credentials.validate_certs: true' with gitops.argocd.cluster.",
    ),
    "cluster-field-ignored": _warning(
        "Argo CD ignores a field of a cluster's Secret", "Correct the field, or remove it."
    ),
    "cluster-credentials-refused": _error(
        "A cluster refuses Argo CD's credentials",
        "Issue new ones, with 'target' and 'rotate: always' of gitops.argocd.cluster.",
    ),
    "cluster-login-failed": _error(
        "The program that logs Argo CD in to a cluster fails",
        "Check that it is in the controller's image, and that the pod has the cloud identity that it needs.",
    ),
    "cluster-unreachable": _error(
        "Argo CD cannot connect to a cluster",
        "Check the address, the CA and the network as seen from the controller's pod. gitops.argocd.cluster sets "
        "'server' and 'cluster_proxy'.",
    ),
    "token-expired": _error(
        "A token has expired", "Issue a new one. For a cluster, run gitops.argocd.cluster with 'target'."
    ),
    "token-expiring": _warning(
        "A token expires soon",
        "Issue a new one. For a cluster, run gitops.argocd.cluster with 'target', on a schedule.",
    ),
    "certificate-expired": _error("A certificate has expired", "Replace it."),
    "certificate-expiring": _warning("A certificate expires soon", "Replace it before then."),
    "repository-credentials-missing": _error(
        "A repository wants a login, and no stored credentials match it",
        "Store them with gitops.argocd.repository. If they are stored, the password may be wrong, or their URL or "
        "project may differ. A trailing slash counts.",
    ),
    "repository-credentials-refused": _error(
        "A repository refuses the stored credentials",
        "Store valid ones with gitops.argocd.repository, and check that they may read this repository.",
    ),
    "repository-login-damaged": _error(
        "A repository's stored key or password is damaged",
        "Store it again with gitops.argocd.repository, which repairs line ends and checks keys.",
    ),
    "repository-host-key-unknown": _error(
        "Argo CD does not know the SSH host key of a repository",
        "Get the key from the server's owner, and add it to 'ssh_known_hosts' of gitops.argocd.trust.",
    ),
    "repository-host-key-changed": _error(
        "A repository's SSH host key is not the one that Argo CD knows",
        "Ask the server's owner whether it changed. Only then replace it with gitops.argocd.trust.",
    ),
    "repository-certificate-untrusted": _error(
        "Argo CD does not trust a repository's certificate",
        "Add its CA to 'tls_certs' of gitops.argocd.trust, under the host's name.",
    ),
    "repository-unreachable": _error(
        "Argo CD cannot reach or find a repository",
        "Check the URL, and the network and proxy as seen from the repo server's pod. Some hosts hide a private "
        "repository from those who may not read it.",
    ),
    "repository-secret-invalid": _error(
        "Argo CD cannot use a repository's Secret, which can break every Application",
        "Correct or remove the key. gitops.argocd.repository writes values that Argo CD can read.",
    ),
    "repository-duplicate": _warning(
        "Several Secrets hold the same repository, and only one of them counts", "Delete all but one."
    ),
    "repository-field-ignored": _warning(
        "Argo CD ignores a key of a repository's Secret", "Correct the key, or remove it."
    ),
    "secret-ignored": _warning(
        "Argo CD does not see a Secret that is meant for it",
        "Keep it in the instance's namespace, with the label argocd.argoproj.io/secret-type set to cluster, "
        "repository or repo-creds.",
    ),
    "trust-entry-ignored": _warning(
        "Argo CD cannot use a host key, certificate or GPG key that it is meant to trust",
        "Remove the entry, and add it again with gitops.argocd.trust.",
    ),
}

_APPLICATIONS = {
    "application-invalid": _error(
        "An Application's spec is incomplete or contradicts itself",
        "Give it a repository with a path or a chart and its version, and a destination with either a server or a "
        "name.",
    ),
    "application-field-ignored": _warning(
        "Argo CD ignores a field of an Application", "Correct the field, or remove it."
    ),
    "auto-sync-not-disabled": _error(
        "'automated.enabled: false' was dropped by an older CRD, so auto-sync is on",
        "Remove 'automated' whole. 'auto_sync: false' of gitops.argocd.application does.",
    ),
    "application-paused": _warning(
        "An annotation makes the controller ignore an Application",
        "Remove the annotation argocd.argoproj.io/skip-reconcile.",
    ),
    "application-namespace-ignored": _warning(
        "An Application is in a namespace that the instance does not watch",
        "Move it to the instance's namespace. Or add its namespace to application.namespaces in "
        "argocd-cmd-params-cm, or under an operator to spec.sourceNamespaces.",
    ),
    "application-not-reconciled": _warning(
        "The controller is not handling an Application", "Check that the application controller runs, and read its log."
    ),
    "revision-missing": _error(
        "The repository has no such branch, tag or commit", "Push it, or correct the Application's 'revision'."
    ),
    "path-missing": _error(
        "The repository has no such path at that revision", "Push it, or correct the Application's 'path'."
    ),
    "manifests-invalid": _error(
        "The source does not render", "Run helm template or kustomize build on that revision, and fix what it reports."
    ),
    "namespace-missing": _error(
        "The namespace that an Application deploys to does not exist",
        "Create it, or add CreateNamespace=true to the Application's 'sync_options'.",
    ),
    "kind-missing": _error(
        "The cluster does not have a kind that an Application deploys",
        "Install its CRD first. If the same sync brings it, use an earlier sync wave and "
        "SkipDryRunOnMissingResource=true.",
    ),
    "resource-immutable": _error(
        "A sync changes a field that cannot change",
        "Take the change back, or sync that resource with 'force: true', which deletes it and creates it again.",
    ),
    "resource-shared": _warning("Two Applications deploy the same resource", "Keep it in the source of one of them."),
    "tracking-label-clash": _warning(
        "Something else sets the label by which Argo CD tracks resources",
        "Set application.resourceTrackingMethod to 'annotation' with gitops.argocd.extra_config, and sync every "
        "Application once.",
    ),
    "tracking-name-too-long": _error(
        "An Application's name does not fit in the tracking label",
        "Shorten it to 63 characters, or set application.resourceTrackingMethod to 'annotation' with "
        "gitops.argocd.extra_config.",
    ),
    "resource-repeated": _warning(
        "An Application's sources hold the same resource twice, and the last one wins", "Keep one."
    ),
    "resource-excluded": _warning(
        "A setting makes Argo CD skip a resource of an Application",
        "Remove it from the source, or change resource.exclusions or resource.inclusions with "
        "gitops.argocd.extra_config.",
    ),
    "resource-orphaned": _info(
        "An Application's namespace holds resources that no Application deploys",
        "Delete them, or list them under the project's orphanedResources.ignore.",
    ),
    "prune-pending": _info(
        "Resources have left the source, and keep an Application OutOfSync", "Sync with 'prune: true' to delete them."
    ),
    "application-degraded": _error(
        "An Application is Degraded",
        "See the events and logs of its unhealthy resources, or go back to the previous revision.",
    ),
    "application-error": _error(
        "Argo CD reports an error that has no entry of its own",
        "Follow its message. The application controller's log has more.",
    ),
    "sync-failed": _error(
        "The last sync failed",
        "Fix what its message names, and sync again. Auto-sync does not retry a revision that failed.",
    ),
    "sync-not-retried": _warning(
        "The last sync failed for a cause that is gone", "Sync again. Auto-sync does not retry a revision that failed."
    ),
    "sync-retry-pending": _info(
        "A sync failed for a cause that is gone, and its next attempt is pending",
        "Diagnose again after that attempt, which may meet another fault. To skip the pause, stop the operation with "
        "'action: terminate' of gitops.argocd.application_sync, and sync.",
    ),
    "status-outdated": _warning(
        "An Application still shows an error whose cause is gone", "Refresh it. If the error stays, follow its message."
    ),
    "operation-stuck": _warning(
        "An operation does not end, and holds up other syncs and deletion",
        "Fix what it waits for, or stop it with 'action: terminate' of gitops.argocd.application_sync.",
    ),
    "deletion-stuck": _error(
        "A deletion does not end",
        "Fix what holds it. For an Application, 'state: absent' with 'cascade: false' lets it go and leaves its "
        "resources running.",
    ),
    "applicationset-invalid": _warning(
        "An ApplicationSet holds what its controller cannot use",
        "Correct the field. gitops.argocd.applicationset checks it before it writes.",
    ),
    "applicationset-failed": _error(
        "An ApplicationSet cannot generate its Applications", "Fix the generator or template that its message names."
    ),
}

_INSTALLATION = {
    "instance-missing": _error(
        "There is no Argo CD in the namespace",
        "Check 'namespace' and the context, or install it with the role gitops.argocd.install.",
    ),
    "component-unavailable": _error(
        "A part of Argo CD has no ready pod", "See the events of the workload and its pods."
    ),
    "restart-needed": _warning(
        "Parameters changed after Argo CD's pods started", "Restart the workloads that read them."
    ),
    "settings-unlabelled": _error(
        "Argo CD does not see one of its own ConfigMaps or Secrets",
        "Give it the label app.kubernetes.io/part-of=argocd.",
    ),
    "setting-invalid": _error(
        "Argo CD cannot read a setting, or reads it otherwise than meant",
        "Set it again with gitops.argocd.extra_config, which checks the value.",
    ),
    "setting-ignored": _warning("A setting has no effect", "Correct it, or remove it with gitops.argocd.extra_config."),
    "setting-reference-broken": _error(
        "A setting refers to a secret that Argo CD cannot find",
        "Store it in a Secret with the label app.kubernetes.io/part-of=argocd. 'sso_secrets' of "
        "gitops.argocd.extra_config does.",
    ),
    "setting-reverted": _warning(
        "The operator undoes direct edits of a ConfigMap",
        "Set the keys with gitops.argocd.extra_config, which writes them to the ArgoCD resource.",
    ),
    "setting-contested": _warning(
        "Two owners give a setting different values",
        "State the setting in one place, which the finding names.",
    ),
    "upgrade-breaks": _info(
        "An upgrade of Argo CD would break something that works today",
        "Make the change that the finding names before you upgrade.",
    ),
    "setting-deprecated": _info(
        "A later version of Argo CD drops or changes a setting or a default",
        "Check whether you rely on it, and move to its successor.",
    ),
    "rbac-policy-invalid": _error(
        "One bad line makes Argo CD load none of the RBAC policy",
        "Correct the line. gitops.argocd.user_rbac checks a policy before it writes.",
    ),
    "rbac-rule-ignored": _warning("A rule of the RBAC policy can never apply", "Correct it."),
    "account-invalid": _error(
        "One bad key breaks every local account",
        "Correct the key, or set the account again with gitops.argocd.account.",
    ),
    "admin-password-stale": _info(
        "The admin password was changed, and a Secret still holds the earlier one",
        "Use the new one, or set a known one with gitops.argocd.account.",
    ),
    "instance-duplicate": _error(
        "A namespace holds several ArgoCD resources, which overwrite each other's settings", "Delete all but one."
    ),
    "instance-not-reconciled": _error(
        "The operator cannot reconcile the ArgoCD resource", "Fix what is named, with gitops.argocd.instance."
    ),
    "instance-field-ignored": _warning(
        "The operator ignores or misreads a field of the ArgoCD resource",
        "Correct the field, or remove it, with gitops.argocd.instance.",
    ),
    "namespace-label-ignored": _warning(
        "A namespace's managed-by label leads to no instance",
        "Set argocd.argoproj.io/managed-by to the instance's namespace, not to its name.",
    ),
    "cluster-role-at-risk": _warning(
        "The operator will delete a ClusterRole or binding that it did not make",
        "Remove its label app.kubernetes.io/managed-by.",
    ),
    "export-not-stored": _warning(
        "An ArgoCDExport writes to a volume that ends with its pod",
        "Set storage.backend to local, aws, azure or gcp, in lower case, with gitops.argocd.export_job.",
    ),
    "operator-not-installed": _error(
        "OLM cannot install or run the operator", "Fix what OLM reports, and run gitops.argocd.subscription again."
    ),
    "operator-duplicate": _error(
        "Several Subscriptions install an Argo CD operator",
        "Remove all but one, with 'state: absent' and 'operator_namespace' of gitops.argocd.subscription.",
    ),
    "operator-csv-orphaned": _warning(
        "The operator runs without a Subscription, so it gets no updates and blocks a new install",
        "Delete the ClusterServiceVersion, which leaves Argo CD running, and subscribe again.",
    ),
    "operator-group-invalid": _error(
        "The operator's namespace needs exactly one OperatorGroup, for all namespaces",
        "Keep one, without targetNamespaces or a selector.",
    ),
    "operator-namespaces-invalid": _warning(
        "ARGOCD_CLUSTER_CONFIG_NAMESPACES does not mean what it seems to",
        "List the namespaces that hold instances, not those that they manage. There are no patterns, and '*' counts "
        "only as the first entry.",
    ),
    "operator-proxy-partial": _info(
        "One proxy variable in the Subscription switches off all three cluster-wide ones",
        "Set HTTP_PROXY, HTTPS_PROXY and NO_PROXY together, with gitops.argocd.subscription_env.",
    ),
    "operator-unpinned": _info(
        "The operator upgrades itself, and Argo CD with it", "Pin it with 'version' of gitops.argocd.subscription."
    ),
    "object-malformed": _warning(
        "An object has a shape that cannot be checked", "Compare it with a working object of its kind, and correct it."
    ),
}

TOPICS = {
    "Rights and projects": _ACCESS,
    "Clusters and repositories": _CONNECTIONS,
    "Applications": _APPLICATIONS,
    "The instance and its operator": _INSTALLATION,
}
CATALOG = {finding_id: entry for entries in TOPICS.values() for finding_id, entry in entries.items()}
