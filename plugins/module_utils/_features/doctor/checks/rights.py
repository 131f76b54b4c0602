"""Whether Argo CD may list what it watches and write what it deploys, in namespaced mode too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ...._base.errors import listing
from ...._base.fields import dig
from ...._instance.olm.environment import CLUSTER_CONFIG, cluster_config_namespaces
from ...._model.cluster import EXISTING_ACCOUNT, MANAGER, Cluster
from ...._model.findings import WARNING
from ...._model.kinds import MANAGED_BY_LABEL
from ..findings import Findings
from ..fixes import (
    Tasks,
    closed_to_grants,
    edit_cluster,
    fix_without_task,
    grant_tasks,
    name_for,
    register_again,
    task,
    withheld_note,
)
from ..live_state import LiveState, cluster_label
from ..reviews import (
    CLUSTER_PROBE,
    READ,
    Need,
    Review,
    Reviews,
    cluster_wide_kinds,
    has_pattern,
    probe,
    refused_listings,
    sync_needs,
    unmanaged_namespaces,
)


def check_rights(live: LiveState, found: Findings, reviews: Reviews) -> None:
    impersonates = live.settings.get("application.sync.impersonation.enabled") == "true"
    if impersonates:
        found.skip("Rights to sync", "Syncs impersonate each project's own ServiceAccounts.")
    for cluster in live.used_clusters:
        review = reviews.get(cluster.server)
        if review and review.is_refused:
            continue
        with found.examining(cluster_label(cluster)):
            _check_listing(live, found, cluster, review)
            if not impersonates:
                _check_syncing(live, found, cluster, review)


def _in_scope(cluster: Cluster, namespace: str) -> bool:
    if not cluster.namespaces:
        return True
    return namespace in cluster.namespaces if namespace else cluster.cluster_resources


def _check_listing(live: LiveState, found: Findings, cluster: Cluster, review: Review | None) -> None:
    if has_pattern(cluster):
        return
    apps = live.applications_on(cluster)
    lacking = refused_listings(apps)
    if review:
        if _lists_every_kind(live):
            lacking |= {probe(name) for name in cluster.namespaces or [""]} | {CLUSTER_PROBE}
        lacking &= review.denied
        found.judged(apps, "controller-cannot-list")
    places = sorted({need.namespace for need in lacking if _in_scope(cluster, need.namespace)})
    if not places:
        return
    if not cluster.namespaces:
        where, needs = "the whole cluster", _reading_needs([""])
    else:
        where = listing(place or "the cluster-wide scope" for place in places)
        needs = _reading_needs(filter(None, places), review if "" in places else None)
    is_whole_fix = review is not None or not cluster.namespaces or "" not in places
    tasks = grant_tasks(live, cluster, needs) if is_whole_fix else []
    cause = f"Argo CD lists every kind before it compares anything, and may not do so in {where}"
    fix = fix_without_task("controller-cannot-list", closed_to_grants(live, (need.namespace for need in needs)))
    found.add("controller-cannot-list", cluster_label(cluster), cause, fix=fix, apps=apps, tasks=tasks)


def _check_syncing(live: LiveState, found: Findings, cluster: Cluster, review: Review | None) -> None:
    apps = live.applications_on(cluster)
    # Without a review, Argo CD's messages are all that is known.
    demands = review.demands if review else sync_needs(live, apps, lambda resource: None)
    lacking = [need for need in demands if review is None or need in review.denied]
    lacking = [need for need in lacking if _is_own_finding(cluster, need)]
    found.judged(apps if review else (), "controller-forbidden")
    if lacking:
        cause = f"Argo CD {'may not' if review else 'was refused, and must be able to'} {_describe(lacking)}"
        users, tasks = [app for need in lacking for app in demands[need].apps], grant_tasks(live, cluster, lacking)
        severity = "" if any(demands[need].is_urgent for need in lacking) else WARNING
        fix = fix_without_task("controller-forbidden", closed_to_grants(live, (need.namespace for need in lacking)))
        found.add(
            "controller-forbidden", cluster_label(cluster), cause, fix=fix, apps=users, tasks=tasks, severity=severity
        )


def _is_own_finding(cluster: Cluster, need: Need) -> bool:
    """Widening the scope may bring the rights along. CreateNamespace works whatever the scope."""
    return _in_scope(cluster, need.namespace) or need.resource == "namespaces"


def check_scope(live: LiveState, found: Findings, reviews: Reviews) -> None:
    for cluster in live.clusters or ():
        if cluster.hidden:
            continue
        review = reviews.get(cluster.server)
        review = None if review and review.is_refused else review
        found.judged(live.applications_on(cluster), "namespace-not-managed", "cluster-resources-not-managed")
        with found.examining(cluster_label(cluster)):
            if has_pattern(cluster):
                _report_pattern(live, found, cluster, review)
            elif cluster.namespaces and cluster is live.by_server[cluster.server][0]:
                _check_namespaces(live, found, cluster, review)
                _check_cluster_resources(live, found, cluster, review)


def _report_pattern(live: LiveState, found: Findings, cluster: Cluster, review: Review | None) -> None:
    fix, apps = "", live.applications_on(cluster)
    tasks: Tasks = []
    if "*" in cluster.namespaces and live.follows_labels(cluster):
        fix, tasks = _make_cluster_scoped(live)
    elif "*" in cluster.namespaces and review and probe("") not in review.denied:
        tasks = [edit_cluster(f"Let Argo CD manage all namespaces of {cluster.name}", live, cluster, namespaces=[])]
    patterns = listing(repr(name) for name in cluster.namespaces if "*" in name)
    cause = f"Its namespaces hold {patterns}, which Argo CD takes as a name, so it matches nothing"
    found.add("cluster-namespace-wildcard", cluster_label(cluster), cause, fix=fix, apps=apps, tasks=tasks)


def _make_cluster_scoped(live: LiveState) -> tuple[str, Tasks]:
    fix = (
        f"Add '{live.namespace}' to the operator's {CLUSTER_CONFIG}. That variable lists the namespaces of "
        "instances, not those that they manage. It gives this instance rights in the whole cluster."
    )
    if not live.subscription or cluster_config_namespaces(live.subscription) is None:
        return fix, []
    title = f"Make the instance in {live.namespace} cluster-scoped"
    return fix, [task(title, "subscription_env", cluster_config_namespaces=[live.namespace])]


def _check_namespaces(live: LiveState, found: Findings, cluster: Cluster, review: Review | None) -> None:
    unmanaged = unmanaged_namespaces(cluster, live.applications_on(cluster))
    if not unmanaged:
        return
    names = sorted(unmanaged)
    if live.follows_labels(cluster):
        fix, tasks = _label(live, names)
    else:
        fix, tasks = _add_namespaces(live, cluster, names, review)
    if closed := closed_to_grants(live, names):
        fix, tasks = f"{fix} {withheld_note(closed)}", []
    users = [app for group in unmanaged.values() for app in group]
    cause = f"Argo CD is limited to {listing(cluster.namespaces, 5)} there, but Applications deploy to {listing(names)}"
    found.add("namespace-not-managed", cluster_label(cluster), cause, fix=fix, apps=users, tasks=tasks)


def _label(live: LiveState, names: list[str]) -> tuple[str, Tasks]:
    fix = f"Label each namespace {MANAGED_BY_LABEL}={live.namespace}. The operator then gives Argo CD a role there."
    managers = {name: dig(live.namespaces, name, MANAGED_BY_LABEL) for name in names}
    if taken := [name for name, manager in managers.items() if manager not in (None, "", live.namespace)]:
        fix += f" First remove the label that {listing(taken)} has: a namespace takes only one."
    free = [name for name in names if name not in taken]
    options = {"name": name_for(free), "managed_namespaces": free}
    title = f"Let the instance manage {listing(free, 3)}"
    return fix, [task(title, "controller_rbac", namespace=live.namespace, **options)] if free else []


def _add_namespaces(live: LiveState, cluster: Cluster, names: list[str], review: Review | None) -> tuple[str, Tasks]:
    """One namespace that Argo CD may not list stops it on the whole cluster, so the rights come first."""
    fix = "Add each one to the cluster's 'namespaces' with gitops.argocd.cluster."
    title = f"Let Argo CD manage {listing(names, 3)} on {cluster.name}"
    wanted = [*cluster.namespaces, *names]
    if missing := live.missing_namespaces(cluster, names):
        return f"Create {listing(missing)}. {fix}", []
    unreadable = [name for name in names if review is None or probe(name) in review.denied]
    if not unreadable:
        return fix, [edit_cluster(title, live, cluster, namespaces=wanted)]
    fix += " Argo CD must be allowed to list every kind there first."
    is_own_account = live.claims_on(cluster).account == MANAGER and EXISTING_ACCOUNT not in cluster.annotations
    if is_own_account and not live.is_hub(cluster):
        return fix, [register_again(title, live, cluster, namespaces=wanted)]
    grants = grant_tasks(live, cluster, _reading_needs(unreadable)) if _lists_every_kind(live) else []
    return fix, [*grants, edit_cluster(title, live, cluster, namespaces=wanted)]


def _check_cluster_resources(live: LiveState, found: Findings, cluster: Cluster, review: Review | None) -> None:
    kinds = {app: cluster_wide_kinds(app) for app in live.applications_on(cluster) if not cluster.cluster_resources}
    users = [app for app in kinds if kinds[app]]
    if not users:
        return
    if live.follows_labels(cluster):
        fix, tasks = _make_cluster_scoped(live)
    else:
        fix, tasks = _allow_cluster_resources(live, cluster, review)
    names = listing(sorted({kind for app in users for kind in kinds[app]}))
    cause = f"Argo CD is limited to namespaces there, but Applications deploy the cluster-wide {names}"
    found.add("cluster-resources-not-managed", cluster_label(cluster), cause, fix=fix, apps=users, tasks=tasks)


def _allow_cluster_resources(live: LiveState, cluster: Cluster, review: Review | None) -> tuple[str, Tasks]:
    fix = "Set 'cluster_resources: true' with gitops.argocd.cluster."
    title = f"Let Argo CD manage cluster-wide resources on {cluster.name}"
    switch = edit_cluster(title, live, cluster, cluster_resources=True)
    if not _lists_every_kind(live) or (review and CLUSTER_PROBE not in review.denied):
        return fix, [switch]
    fix += " Argo CD must be allowed to list every cluster-wide kind first."
    if review is None:
        return fix, []
    return fix, [*grant_tasks(live, cluster, _reading_needs((), review)), switch]


def _lists_every_kind(live: LiveState) -> bool:
    settings = live.settings
    is_excluded = any(word in settings.get("resource.exclusions", "") for word in ("PodTemplate", "APIService"))
    is_narrowed = settings.get("resource.respectRBAC") or settings.get("resource.inclusions") or is_excluded
    return live.config_maps is not None and not is_narrowed


def _reading_needs(namespaces: Iterable[str], review: Review | None = None) -> list[Need]:
    """To list every kind in `namespaces`, and the cluster-wide kinds that `review` has looked up."""
    needs = [Need(verb, "*", "*", namespace) for namespace in namespaces for verb in READ]
    kinds = review.cluster_wide_kinds if review else ()
    return needs + [Need(verb, kind.group, kind.plural) for kind in kinds for verb in READ]


def _describe(needs: Iterable[Need]) -> str:
    """Such as "create, patch deployments.apps in shop"."""
    verbs = defaultdict(list)
    for need in sorted(needs):
        resource = f"{need.resource}.{need.group}" if need.group else need.resource
        verbs[f"{resource} in {need.namespace}" if need.namespace else f"{resource} cluster-wide"].append(need.verb)
    parts = [f"{'/'.join(verbs[place])} {place}" for place in sorted(verbs)]
    return listing(parts, 6)
