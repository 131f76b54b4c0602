"""Whether Argo CD may list what it watches and write what it deploys, in namespaced mode too."""

from __future__ import annotations

from ...._base.errors import listing
from ...._base.fields import Object, dig
from ...._instance.olm.environment import CLUSTER_CONFIG, cluster_config_namespaces
from ...._model.cluster import EXISTING_ACCOUNT, MANAGER, Cluster
from ...._model.findings import WARNING
from ...._model.kinds import MANAGED_BY_LABEL
from ..findings import Findings, name_for, task
from ..rights import (
    CLUSTER_PROBE,
    Need,
    Review,
    Reviews,
    claims_on,
    cluster_wide_kinds,
    describe,
    edit_cluster,
    grant_tasks,
    has_pattern,
    lists_every_kind,
    probe,
    reading_needs,
    refused_listings,
    register_again,
    sync_needs,
    unmanaged_namespaces,
)
from ..snapshot import App, LiveState, cluster_label

Tasks = list[Object | None]  # pylint: disable=unsupported-binary-operation


def check_rights(snapshot: LiveState, found: Findings, reviews: Reviews) -> None:
    impersonates = snapshot.settings.get("application.sync.impersonation.enabled") == "true"
    if impersonates:
        found.skip("Rights to sync", "Syncs impersonate each project's own ServiceAccounts.")
    for cluster, apps in snapshot.fleet:
        review = reviews.get(cluster.server)
        if review and review.is_refused:
            continue
        with found.examining(cluster_label(cluster)):
            _check_listing(snapshot, found, cluster, apps, review)
            if not impersonates:
                _check_syncing(snapshot, found, cluster, apps, review)


def _in_scope(cluster: Cluster, namespace: str) -> bool:
    if not cluster.namespaces:
        return True
    return namespace in cluster.namespaces if namespace else cluster.cluster_resources


def _check_listing(
    snapshot: LiveState, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
) -> None:
    if has_pattern(cluster):
        return
    lacking = refused_listings(apps)
    if review:
        if lists_every_kind(snapshot):
            lacking |= {probe(name) for name in cluster.namespaces or [""]} | {CLUSTER_PROBE}
        lacking &= review.denied
        for app in apps:
            found.judged(app, "controller-cannot-list")
    places = sorted({need.namespace for need in lacking if _in_scope(cluster, need.namespace)})
    if not places:
        return
    if not cluster.namespaces:
        where, needs = "the whole cluster", reading_needs([""])
    else:
        where = listing(place or "the cluster-wide scope" for place in places)
        needs = reading_needs(filter(None, places), review if "" in places else None)
    is_whole_fix = review is not None or not cluster.namespaces or "" not in places
    found.add(
        "controller-cannot-list",
        cluster_label(cluster),
        f"Argo CD lists every kind before it compares anything, and may not do so in {where}",
        apps=apps,
        tasks=grant_tasks(snapshot, cluster, needs) if is_whole_fix else (),
    )


def _check_syncing(
    snapshot: LiveState, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
) -> None:
    # Without a review, Argo CD's messages are all that is known.
    demands = review.demands if review else sync_needs(snapshot, apps, lambda resource: None)
    lacking = [need for need in demands if review is None or need in review.denied]
    lacking = [need for need in lacking if _is_own_finding(cluster, need)]
    for app in apps if review else ():
        found.judged(app, "controller-forbidden")
    if lacking:
        found.add(
            "controller-forbidden",
            cluster_label(cluster),
            f"Argo CD {'may not' if review else 'was refused, and must be able to'} {describe(lacking)}",
            apps=[app for need in lacking for app in demands[need].apps],
            tasks=grant_tasks(snapshot, cluster, lacking),
            severity="" if any(demands[need].is_urgent for need in lacking) else WARNING,
        )


def _is_own_finding(cluster: Cluster, need: Need) -> bool:
    """Widening the scope may bring the rights along. CreateNamespace works whatever the scope."""
    return _in_scope(cluster, need.namespace) or need.resource == "namespaces"


def check_scope(snapshot: LiveState, found: Findings, reviews: Reviews) -> None:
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
    snapshot: LiveState, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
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


def _make_cluster_scoped(snapshot: LiveState) -> tuple[str, Tasks]:
    fix = (
        f"Add '{snapshot.namespace}' to the operator's {CLUSTER_CONFIG}. That variable lists the namespaces of "
        "instances, not those that they manage. It gives this instance rights in the whole cluster."
    )
    if not snapshot.subscription or cluster_config_namespaces(snapshot.subscription) is None:
        return fix, []
    title = f"Make the instance in {snapshot.namespace} cluster-scoped"
    return fix, [task(title, "subscription_env", cluster_config_namespaces=[snapshot.namespace])]


def _check_namespaces(
    snapshot: LiveState, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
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


def _label(snapshot: LiveState, names: list[str]) -> tuple[str, Tasks]:
    fix = f"Label each namespace {MANAGED_BY_LABEL}={snapshot.namespace}. The operator then gives Argo CD a role there."
    managers = {name: dig(snapshot.namespaces, name, MANAGED_BY_LABEL) for name in names}
    if taken := [name for name, manager in managers.items() if manager not in (None, "", snapshot.namespace)]:
        fix += f" First remove the label that {listing(taken)} has: a namespace takes only one."
    free = [name for name in names if name not in taken]
    options = {"name": name_for(free), "managed_namespaces": free}
    title = f"Let the instance manage {listing(free, 3)}"
    return fix, [task(title, "controller_rbac", namespace=snapshot.namespace, **options)] if free else []


def _add_namespaces(
    snapshot: LiveState, cluster: Cluster, names: list[str], review: Review | None
) -> tuple[str, Tasks]:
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
    snapshot: LiveState, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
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


def _allow_cluster_resources(snapshot: LiveState, cluster: Cluster, review: Review | None) -> tuple[str, Tasks]:
    fix = "Set 'cluster_resources: true' with gitops.argocd.cluster."
    title = f"Let Argo CD manage cluster-wide resources on {cluster.name}"
    switch = edit_cluster(title, snapshot, cluster, cluster_resources=True)
    if not lists_every_kind(snapshot) or (review and CLUSTER_PROBE not in review.denied):
        return fix, [switch]
    fix += " Argo CD must be allowed to list every cluster-wide kind first."
    if review is None:
        return fix, []
    return fix, [*grant_tasks(snapshot, cluster, reading_needs((), review)), switch]
