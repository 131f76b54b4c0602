"""The tasks that give Argo CD rights in a cluster, and no more than it lacks."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable

from ..._kube.errors import listing
from ..._kube.objects import Object
from ..clusters.claims import Claims, claims_of
from ..clusters.registry import Cluster
from .needs import READ, Need
from .reviews import Review, uses_controller
from .snapshot import Snapshot
from .tasks import CONTEXTS, entry_of, name_for, task


def claims_on(snapshot: Snapshot, cluster: Cluster) -> Claims:
    return claims_of(snapshot.config_of(cluster).get("bearerToken")) if cluster.auth == "token" else Claims()


def register_again(title: str, snapshot: Snapshot, cluster: Cluster, **options: object) -> Object | None:
    """A task of `cluster` that reaches the cluster itself."""
    context = entry_of(CONTEXTS, cluster.name)
    return edit_cluster(title, snapshot, cluster, target={"context": context}, **options) if context else None


def edit_cluster(title: str, snapshot: Snapshot, cluster: Cluster, **options: object) -> Object | None:
    if len(snapshot.by_server.get(cluster.server, ())) != 1:
        return None
    return task(title, "cluster", namespace=snapshot.namespace, server=cluster.server, **options)


def reading_needs(namespaces: Iterable[str], review: Review | None = None) -> list[Need]:
    """To list every kind in `namespaces`, and the cluster-wide kinds that `review` has looked up."""
    needs = [Need(verb, "*", "*", namespace) for namespace in namespaces for verb in READ]
    kinds = review.cluster_wide_kinds if review else ()
    return needs + [Need(verb, kind.group, kind.plural) for kind in kinds for verb in READ]


def grant_tasks(snapshot: Snapshot, cluster: Cluster, needs: Iterable[Need]) -> list[Object | None]:
    """One task for all namespaces that lack the same rules."""
    by_namespace = defaultdict(list)
    for need in needs:
        by_namespace[need.namespace].append(need)
    places = defaultdict(list)
    for namespace in sorted(by_namespace):
        places[json.dumps(_rules(by_namespace[namespace])), bool(namespace)].append(namespace)
    grantee = _grantee(snapshot, cluster)
    tasks = []
    for (text, is_namespaced), namespaces in places.items():
        grant = {"rules": json.loads(text), "namespaces": namespaces if is_namespaced else None}
        where = f"in {listing(namespaces, 3)}" if is_namespaced else "cluster-wide"
        title = f"Grant Argo CD what it lacks on {cluster.title}, {where}"
        options = {"name": name_for(grant), **grant}
        if is_namespaced and _lacks_namespace(snapshot, cluster, namespaces):
            # A Role cannot wait for the sync that would create its namespace.
            options["create_namespaces"] = True
        tasks.append(task(title, "controller_rbac", **grantee, **options) if grantee else None)
    return tasks


def _lacks_namespace(snapshot: Snapshot, cluster: Cluster, namespaces: list[str]) -> bool:
    if snapshot.is_hub(cluster) and snapshot.namespaces is not None:
        return any(name not in snapshot.namespaces for name in namespaces)
    symptoms = (symptom for app in snapshot.applications_on(cluster) for symptom in app.symptoms("namespace-missing"))
    return any(symptom.namespace in namespaces for symptom in symptoms)


def _grantee(snapshot: Snapshot, cluster: Cluster) -> Object | None:
    if uses_controller(cluster):
        return {"namespace": snapshot.namespace}
    claims = claims_on(snapshot, cluster)
    if not claims.account:
        return None
    account = {"service_account": {"name": claims.account, "namespace": claims.namespace}}
    if snapshot.is_hub(cluster):
        return account
    context = entry_of(CONTEXTS, cluster.name)
    return {"target": {"context": context}, **account} if context else None


def _rules(needs: list[Need]) -> list[Object]:
    verbs = defaultdict(set)
    for need in needs:
        verbs[need.group, need.resource].add(need.verb)
    resources = defaultdict(list)
    for group, resource in sorted(verbs):
        resources[group, tuple(sorted(verbs[group, resource]))].append(resource)
    return [
        {"apiGroups": [group], "resources": names, "verbs": list(shared)}
        for (group, shared), names in resources.items()
    ]


def describe(needs: Iterable[Need]) -> str:
    """Such as "create, patch deployments.apps in shop"."""
    verbs = defaultdict(list)
    for need in sorted(needs):
        resource = f"{need.resource}.{need.group}" if need.group else need.resource
        verbs[f"{resource} in {need.namespace}" if need.namespace else f"{resource} cluster-wide"].append(need.verb)
    parts = [f"{'/'.join(verbs[place])} {place}" for place in sorted(verbs)]
    return listing(parts, 6)
