"""Namespaced mode: what an Application deploys beyond the namespaces that its cluster is limited to."""

from __future__ import annotations

from ...._kube.errors import listing
from ...._kube.objects import Object, dig
from ...._operator.environment import CLUSTER_CONFIG, cluster_config_namespaces
from ...access.managed_namespaces import MANAGED_BY
from ...clusters.account import EXISTING_ACCOUNT, MANAGER
from ...clusters.registry import Cluster
from ..applications import App
from ..findings import Findings
from ..grants import claims_on, edit_cluster, grant_tasks, reading_needs, register_again
from ..needs import CLUSTER_PROBE, cluster_wide_kinds, has_pattern, lists_every_kind, probe, unmanaged_namespaces
from ..reviews import Review, Reviews
from ..snapshot import Snapshot, cluster_label
from ..tasks import name_for, task

Tasks = list[Object | None]  # pylint: disable=unsupported-binary-operation


def check_scope(snapshot: Snapshot, found: Findings, reviews: Reviews) -> None:
    for cluster in snapshot.clusters or ():
        if cluster.hidden:
            continue
        apps, review = snapshot.applications_on(cluster), reviews.get(cluster.server)
        review = None if review and review.is_refused else review
        for app in apps:
            found.judged(app, "namespace-not-managed", "cluster-resources-not-managed")
        with found.examining(cluster_label(cluster)):
            if has_pattern(cluster):
                _report_pattern(snapshot, found, cluster, apps, review)
            elif cluster.namespaces and cluster is snapshot.by_server[cluster.server][0]:
                _check_namespaces(snapshot, found, cluster, apps, review)
                _check_cluster_resources(snapshot, found, cluster, apps, review)


def _report_pattern(
    snapshot: Snapshot, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
) -> None:
    fix = ""
    tasks: Tasks = []
    if "*" in cluster.namespaces and snapshot.is_operated(cluster):
        fix, tasks = _make_cluster_scoped(snapshot)
    elif "*" in cluster.namespaces and review and probe("") not in review.denied:
        tasks = [edit_cluster(f"Let Argo CD manage all namespaces of {cluster.name}", snapshot, cluster, namespaces=[])]
    patterns = listing(repr(name) for name in cluster.namespaces if "*" in name)
    cause = f"Its namespaces hold {patterns}, which Argo CD takes as a name, so it matches nothing"
    found.add("cluster-namespace-wildcard", cluster_label(cluster), cause, fix=fix, apps=apps, tasks=tasks)


def _make_cluster_scoped(snapshot: Snapshot) -> tuple[str, Tasks]:
    fix = (
        f"Add '{snapshot.namespace}' to the operator's {CLUSTER_CONFIG}. That variable lists the namespaces of "
        "instances, not those that they manage. It gives this instance rights in the whole cluster."
    )
    if not snapshot.subscription or cluster_config_namespaces(snapshot.subscription) is None:
        return fix, []
    title = f"Make the instance in {snapshot.namespace} cluster-scoped"
    return fix, [task(title, "subscription_env", cluster_config_namespaces=[snapshot.namespace])]


def _check_namespaces(
    snapshot: Snapshot, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
) -> None:
    unmanaged = unmanaged_namespaces(cluster, apps)
    if not unmanaged:
        return
    names = sorted(unmanaged)
    if snapshot.is_operated(cluster):
        fix, tasks = _label(snapshot, names)
    else:
        fix, tasks = _add_namespaces(snapshot, cluster, names, review)
    found.add(
        "namespace-not-managed",
        cluster_label(cluster),
        f"Argo CD is limited to {listing(cluster.namespaces, 5)} there, but Applications deploy to {listing(names)}",
        fix=fix,
        apps=[app for users in unmanaged.values() for app in users],
        tasks=tasks,
    )


def _label(snapshot: Snapshot, names: list[str]) -> tuple[str, Tasks]:
    fix = f"Label each namespace {MANAGED_BY}={snapshot.namespace}. The operator then gives Argo CD a role there."
    managers = {name: dig(snapshot.namespaces, name, MANAGED_BY) for name in names}
    if taken := [name for name, manager in managers.items() if manager not in (None, "", snapshot.namespace)]:
        fix += f" First remove the label that {listing(taken)} has: a namespace takes only one."
    free = [name for name in names if name not in taken]
    options = {"name": name_for(free), "managed_namespaces": free}
    title = f"Let the instance manage {listing(free, 3)}"
    return fix, [task(title, "controller_rbac", namespace=snapshot.namespace, **options)] if free else []


def _add_namespaces(snapshot: Snapshot, cluster: Cluster, names: list[str], review: Review | None) -> tuple[str, Tasks]:
    """One namespace that Argo CD may not list stops it on the whole cluster, so the rights come first."""
    fix = "Add each one to the cluster's 'namespaces' with gitops.argocd.cluster."
    title = f"Let Argo CD manage {listing(names, 3)} on {cluster.name}"
    wanted = [*cluster.namespaces, *names]
    if snapshot.is_hub(cluster) and snapshot.namespaces is not None:
        missing = [name for name in names if name not in snapshot.namespaces]
        if missing:
            return f"Create {listing(missing)}. {fix}", []
    unreadable = [name for name in names if review is None or probe(name) in review.denied]
    if not unreadable:
        return fix, [edit_cluster(title, snapshot, cluster, namespaces=wanted)]
    fix += " Argo CD must be allowed to list every kind there first."
    is_own_account = claims_on(snapshot, cluster).account == MANAGER and EXISTING_ACCOUNT not in cluster.annotations
    if is_own_account and not snapshot.is_hub(cluster):
        return fix, [register_again(title, snapshot, cluster, namespaces=wanted)]
    grants = grant_tasks(snapshot, cluster, reading_needs(unreadable)) if lists_every_kind(snapshot) else []
    return fix, [*grants, edit_cluster(title, snapshot, cluster, namespaces=wanted)]


def _check_cluster_resources(
    snapshot: Snapshot, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
) -> None:
    kinds = {app: cluster_wide_kinds(app) for app in apps if not cluster.cluster_resources}
    users = [app for app in kinds if kinds[app]]
    if not users:
        return
    if snapshot.is_operated(cluster):
        fix, tasks = _make_cluster_scoped(snapshot)
    else:
        fix, tasks = _allow_cluster_resources(snapshot, cluster, review)
    names = listing(sorted({kind for app in users for kind in kinds[app]}))
    cause = f"Argo CD is limited to namespaces there, but Applications deploy the cluster-wide {names}"
    found.add("cluster-resources-not-managed", cluster_label(cluster), cause, fix=fix, apps=users, tasks=tasks)


def _allow_cluster_resources(snapshot: Snapshot, cluster: Cluster, review: Review | None) -> tuple[str, Tasks]:
    fix = "Set 'cluster_resources: true' with gitops.argocd.cluster."
    title = f"Let Argo CD manage cluster-wide resources on {cluster.name}"
    switch = edit_cluster(title, snapshot, cluster, cluster_resources=True)
    if not lists_every_kind(snapshot) or (review and CLUSTER_PROBE not in review.denied):
        return fix, [switch]
    fix += " Argo CD must be allowed to list every cluster-wide kind first."
    if review is None:
        return fix, []
    return fix, [*grant_tasks(snapshot, cluster, reading_needs((), review)), switch]
