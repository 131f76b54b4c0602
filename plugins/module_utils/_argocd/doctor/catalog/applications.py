"""Findings about Applications and ApplicationSets."""

from __future__ import annotations

from .entry import ERROR, INFO, WARNING, Entry

ENTRIES = {
    "application-invalid": Entry(
        ERROR,
        "An Application's spec is incomplete or contradicts itself",
        "Give it a repository with a path or a chart and its version, and a destination with either a server or a "
        "name.",
    ),
    "application-field-ignored": Entry(
        WARNING, "Argo CD ignores a field of an Application", "Correct the field, or remove it."
    ),
    "auto-sync-not-disabled": Entry(
        ERROR,
        "'automated.enabled: false' was dropped by an older CRD, so auto-sync is on",
        "Remove 'automated' whole. 'auto_sync: false' of gitops.argocd.application does.",
    ),
    "application-paused": Entry(
        WARNING,
        "An annotation makes the controller ignore an Application",
        "Remove the annotation argocd.argoproj.io/skip-reconcile.",
    ),
    "application-namespace-ignored": Entry(
        WARNING,
        "An Application is in a namespace that the instance does not watch",
        "Move it to the instance's namespace. Or add its namespace to application.namespaces in "
        "argocd-cmd-params-cm, or under an operator to spec.sourceNamespaces.",
    ),
    "application-not-reconciled": Entry(
        WARNING,
        "The controller is not handling an Application",
        "Check that the application controller runs, and read its log.",
    ),
    "revision-missing": Entry(
        ERROR, "The repository has no such branch, tag or commit", "Push it, or correct the Application's 'revision'."
    ),
    "path-missing": Entry(
        ERROR, "The repository has no such path at that revision", "Push it, or correct the Application's 'path'."
    ),
    "manifests-invalid": Entry(
        ERROR,
        "The source does not render",
        "Run helm template or kustomize build on that revision, and mend what it reports.",
    ),
    "namespace-missing": Entry(
        ERROR,
        "The namespace that an Application deploys to does not exist",
        "Create it, or add CreateNamespace=true to the Application's 'sync_options'.",
    ),
    "kind-missing": Entry(
        ERROR,
        "The cluster does not have a kind that an Application deploys",
        "Install its CRD first. If the same sync brings it, use an earlier sync wave and "
        "SkipDryRunOnMissingResource=true.",
    ),
    "resource-immutable": Entry(
        ERROR,
        "A sync changes a field that cannot change",
        "Take the change back, or sync that resource with 'force: true', which deletes it and creates it again.",
    ),
    "resource-shared": Entry(
        WARNING, "Two Applications deploy the same resource", "Keep it in the source of one of them."
    ),
    "tracking-label-clash": Entry(
        WARNING,
        "Something else sets the label by which Argo CD tracks resources",
        "Set application.resourceTrackingMethod to 'annotation' with gitops.argocd.extra_config, and sync every "
        "Application once.",
    ),
    "tracking-name-too-long": Entry(
        ERROR,
        "An Application's name does not fit in the tracking label",
        "Shorten it to 63 characters, or set application.resourceTrackingMethod to 'annotation' with "
        "gitops.argocd.extra_config.",
    ),
    "resource-repeated": Entry(
        WARNING, "An Application's sources hold the same resource twice, and the last one wins", "Keep one."
    ),
    "resource-excluded": Entry(
        WARNING,
        "A setting makes Argo CD skip a resource of an Application",
        "Remove it from the source, or change resource.exclusions or resource.inclusions with "
        "gitops.argocd.extra_config.",
    ),
    "resource-orphaned": Entry(
        INFO,
        "An Application's namespace holds resources that no Application deploys",
        "Delete them, or list them under the project's orphanedResources.ignore.",
    ),
    "prune-pending": Entry(
        INFO,
        "Resources have left the source, and keep an Application OutOfSync",
        "Sync with 'prune: true' to delete them.",
    ),
    "application-degraded": Entry(
        ERROR,
        "An Application is Degraded",
        "See the events and logs of its unhealthy resources, or go back to the previous revision.",
    ),
    "application-error": Entry(
        ERROR,
        "Argo CD reports an error that has no entry of its own",
        "Follow its message. The application controller's log has more.",
    ),
    "sync-failed": Entry(
        ERROR,
        "The last sync failed",
        "Mend what its message names, and sync again. Auto-sync does not retry a revision that failed.",
    ),
    "sync-not-retried": Entry(
        WARNING,
        "The last sync failed for a cause that is gone",
        "Sync again. Auto-sync does not retry a revision that failed.",
    ),
    "sync-retry-pending": Entry(
        INFO,
        "A sync failed for a cause that is gone, and its next attempt is pending",
        "Diagnose again after that attempt, which may meet another fault. To skip the pause, stop the operation with "
        "'action: terminate' of gitops.argocd.application_sync, and sync.",
    ),
    "status-outdated": Entry(
        WARNING,
        "An Application still shows an error whose cause is gone",
        "Refresh it. If the error stays, follow its message.",
    ),
    "operation-stuck": Entry(
        WARNING,
        "An operation does not end, and holds up other syncs and deletion",
        "Mend what it waits for, or stop it with 'action: terminate' of gitops.argocd.application_sync.",
    ),
    "deletion-stuck": Entry(
        ERROR,
        "A deletion does not end",
        "Mend what holds it. For an Application, 'state: absent' with 'cascade: false' lets it go and leaves its "
        "resources running.",
    ),
    "applicationset-invalid": Entry(
        WARNING,
        "An ApplicationSet holds what its controller cannot use",
        "Correct the field. gitops.argocd.applicationset checks it before it writes.",
    ),
    "applicationset-failed": Entry(
        ERROR,
        "An ApplicationSet cannot generate its Applications",
        "Mend the generator or template that its message names.",
    ),
}
