"""Whether Argo CD may list what it watches, and write what it deploys."""

from __future__ import annotations

from ...._kube.errors import listing
from ...clusters.registry import Cluster
from ..applications import App
from ..catalog.entry import WARNING
from ..findings import Findings
from ..grants import describe, grant_tasks, reading_needs
from ..needs import CLUSTER_PROBE, Need, has_pattern, lists_every_kind, probe, refused_listings, sync_needs
from ..reviews import Review, Reviews
from ..snapshot import Snapshot, cluster_label


def check_rights(snapshot: Snapshot, found: Findings, reviews: Reviews) -> None:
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
    snapshot: Snapshot, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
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
    snapshot: Snapshot, found: Findings, cluster: Cluster, apps: list[App], review: Review | None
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
