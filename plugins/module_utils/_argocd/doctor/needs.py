"""The rights that Argo CD needs in one cluster. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cascade import FINALIZER
from ..clusters.registry import Cluster
from .applications import App, Deployed
from .snapshot import Snapshot

READ = ("get", "list", "watch")
_APPLY = ("get", "create", "patch")
_RBAC = "rbac.authorization.k8s.io"


class Need(NamedTuple):
    verb: str
    group: str
    resource: str
    # Empty means the whole cluster.
    namespace: str = ""
    name: str = ""


@dataclass
class Demand:
    """Who has a need."""

    apps: dict[App, None] = field(default_factory=dict)
    # One of the objects, in case a role lists names.
    name: str = ""
    # A sync is due, or has failed.
    is_urgent: bool = False


# Argo CD lists every kind. Hardly any role names these two, so they stand for the rest.
CLUSTER_PROBE = Need("list", "apiregistration.k8s.io", "apiservices")


def probe(namespace: str) -> Need:
    return Need("list", "", "podtemplates", namespace)


def lists_every_kind(snapshot: Snapshot) -> bool:
    settings = snapshot.settings
    is_excluded = any(word in settings.get("resource.exclusions", "") for word in ("PodTemplate", "APIService"))
    is_narrowed = settings.get("resource.respectRBAC") or settings.get("resource.inclusions") or is_excluded
    return snapshot.config_maps is not None and not is_narrowed


def has_pattern(cluster: Cluster) -> bool:
    return any("*" in name for name in cluster.namespaces)


def unmanaged_namespaces(cluster: Cluster, apps: Iterable[App]) -> dict[str, list[App]]:
    found = defaultdict(list)
    managed = set(cluster.namespaces)
    for app in apps if managed else ():
        named = [symptom.namespace for symptom in app.symptoms("namespace-not-managed")]
        for namespace in dict.fromkeys([*app.namespaces(), *named]):
            if namespace not in managed:
                found[namespace].append(app)
    return dict(found)


def cluster_wide_kinds(app: App) -> list[str]:
    named = [symptom.kind for symptom in app.symptoms("cluster-resources-not-managed")]
    return [*(resource.kind for resource in app.resources if not resource.namespace), *named]


def listing_needs(cluster: Cluster, apps: list[App]) -> set[Need]:
    """For the cluster's scope as it is, and as a fix would widen it."""
    needs = {probe(name) for name in (*cluster.namespaces, *unmanaged_namespaces(cluster, apps))}
    if not cluster.namespaces or has_pattern(cluster):
        needs.add(probe(""))
    if cluster.namespaces and (cluster.cluster_resources or any(map(cluster_wide_kinds, apps))):
        needs.add(CLUSTER_PROBE)
    return needs | refused_listings(apps)


def refused_listings(apps: Iterable[App]) -> set[Need]:
    symptoms = [symptom for app in apps for symptom in app.symptoms("controller-cannot-list")]
    return {Need(symptom.verb, symptom.group, symptom.resource, symptom.namespace) for symptom in symptoms}


def sync_needs(snapshot: Snapshot, apps: list[App], plural_of: Callable[[Deployed], str | None]) -> dict[Need, Demand]:
    """For the resources that Argo CD lists, and for those that a refusal names, such as hooks."""
    demands: dict[Need, Demand] = defaultdict(Demand)

    def add(app: App, verbs: Iterable[str], place: tuple[str, str, str], name: str, is_urgent: bool) -> None:
        for verb in verbs:
            demand = demands[Need(verb, *place)]
            demand.apps[app] = None
            if not demand.name or (is_urgent and not demand.is_urgent):
                demand.name = name
            demand.is_urgent |= is_urgent

    # Otherwise it lists every kind, which is a check of its own.
    watching = READ if snapshot.settings.get("resource.respectRBAC") else ()
    for app in apps:
        for symptom in app.symptoms("controller-forbidden"):
            place = (symptom.group, symptom.resource, symptom.namespace)
            verbs = (symptom.verb,) if symptom.verb not in _APPLY else _writing(app, symptom.group)
            add(app, verbs, place, symptom.name, True)
        for resource in app.resources:
            if plural := plural_of(resource):
                place = (resource.group, plural, resource.namespace)
                writing = ("get", "delete") if resource.to_prune else _writing(app, resource.group)
                add(app, (*writing, *watching), place, resource.name, resource.differs)
                if app.auto_prune or app.deleted or any(name.startswith(FINALIZER) for name in app.finalizers):
                    add(app, ("delete",), place, resource.name, bool(app.deleted))
    return dict(demands)


def _writing(app: App, group: str) -> tuple[str, ...]:
    # Roles and bindings go through `kubectl auth reconcile`, which updates them.
    reconciles = group == _RBAC and "ServerSideApply=true" not in app.sync_options
    return (*_APPLY, "update") if reconciles or "Replace=true" in app.sync_options else _APPLY
