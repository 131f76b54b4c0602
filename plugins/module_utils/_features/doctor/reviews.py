"""The rights that Argo CD needs in each cluster, and the access reviews that tell whether it has them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ..._base.errors import ApiError, Failure, Forbidden, Unauthorized
from ..._base.fields import Object, dig, maps_at
from ..._base.threads import attempt_all, run_all
from ..._instance.controller import controller_account
from ..._kube.client import Client
from ..._kube.endpoint import Endpoint, Identity
from ..._kube.objects import Kind, Ref
from ..._kube.session import Session
from ..._model.cluster import Cluster, endpoint_of
from ..._model.kinds import LOCAL_SERVER
from .application import Deployed, Examined
from .findings import Findings
from .live_state import LiveState, cluster_label

READ = ("get", "list", "watch")
_APPLY = ("get", "create", "patch")
_RBAC = "rbac.authorization.k8s.io"

_REVIEWS = "/apis/authorization.k8s.io/v1"
_GROUP_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+")
# Each talks to another server, and may be waiting for one that is down.
_WORKERS = 16
_TIMEOUT = 10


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

    apps: dict[Examined, None] = field(default_factory=dict)
    # One of the objects, in case a role lists names.
    name: str = ""
    # A sync is due, or has failed.
    is_urgent: bool = False


# Argo CD lists every kind. Hardly any role names these two, so they stand for the rest.
CLUSTER_PROBE = Need("list", "apiregistration.k8s.io", "apiservices")


def probe(namespace: str) -> Need:
    return Need("list", "", "podtemplates", namespace)


def has_pattern(cluster: Cluster) -> bool:
    return any("*" in name for name in cluster.namespaces)


def unmanaged_namespaces(cluster: Cluster, apps: Iterable[Examined]) -> dict[str, list[Examined]]:
    found = defaultdict(list)
    managed = set(cluster.namespaces)
    for app in apps if managed else ():
        named = [symptom.namespace for symptom in app.symptoms("namespace-not-managed")]
        for namespace in dict.fromkeys([*app.namespaces(), *named]):
            if namespace not in managed:
                found[namespace].append(app)
    return dict(found)


def cluster_wide_kinds(app: Examined) -> list[str]:
    named = [symptom.kind for symptom in app.symptoms("cluster-resources-not-managed")]
    return [*(resource.kind for resource in app.resources if not resource.namespace), *named]


def listing_needs(cluster: Cluster, apps: list[Examined]) -> set[Need]:
    """For the cluster's scope as it is, and as a fix would widen it."""
    needs = {probe(name) for name in (*cluster.namespaces, *unmanaged_namespaces(cluster, apps))}
    if not cluster.namespaces or has_pattern(cluster):
        needs.add(probe(""))
    if cluster.namespaces and (cluster.cluster_resources or any(map(cluster_wide_kinds, apps))):
        needs.add(CLUSTER_PROBE)
    return needs | refused_listings(apps)


def refused_listings(apps: Iterable[Examined]) -> set[Need]:
    symptoms = [symptom for app in apps for symptom in app.symptoms("controller-cannot-list")]
    return {Need(symptom.verb, symptom.group, symptom.resource, symptom.namespace) for symptom in symptoms}


def sync_needs(
    live: LiveState, apps: list[Examined], plural_of: Callable[[Deployed], str | None]
) -> dict[Need, Demand]:
    """For the resources that Argo CD lists, and for those that a refusal names, such as hooks."""
    demands: dict[Need, Demand] = defaultdict(Demand)

    def add(app: Examined, verbs: Iterable[str], place: tuple[str, str, str], name: str, is_urgent: bool) -> None:
        for verb in verbs:
            demand = demands[Need(verb, *place)]
            demand.apps[app] = None
            if not demand.name or (is_urgent and not demand.is_urgent):
                demand.name = name
            demand.is_urgent |= is_urgent

    # Otherwise it lists every kind, which is a check of its own.
    watching = READ if live.settings.get("resource.respectRBAC") else ()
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
                if app.auto_prune or app.deleting or app.cascades:
                    add(app, ("delete",), place, resource.name, app.deleting)
    return dict(demands)


def _writing(app: Examined, group: str) -> tuple[str, ...]:
    # Roles and bindings go through `kubectl auth reconcile`, which updates them.
    reconciles = group == _RBAC and "ServerSideApply=true" not in app.sync_options
    return (*_APPLY, "update") if reconciles or "Replace=true" in app.sync_options else _APPLY


_EVERYTHING = Need("*", "*", "*")


@dataclass
class Review:
    is_refused: bool = False
    demands: dict[Need, Demand] = field(default_factory=dict)
    denied: set[Need] = field(default_factory=set)
    # Looked up only where Argo CD may not list them.
    cluster_wide_kinds: list[Kind] = field(default_factory=list)


# By server. A cluster that could not be asked has none.
Reviews = dict[str, Review]


def uses_controller(cluster: Cluster) -> bool:
    """Whether Argo CD acts there as its own ServiceAccount."""
    return cluster.server == LOCAL_SERVER and cluster.auth not in ("token", "basic")


def review_all(session: Session, live: LiveState, found: Findings, *, contact: bool) -> Reviews:
    def review_one(cluster: Cluster) -> Review:
        if uses_controller(cluster):
            return _review_controller(session, live, cluster)
        if not contact:
            raise Failure("'contact_clusters' is false.")
        return _review_registered(session, live, cluster)

    reviews, clusters = {}, live.used_clusters
    for cluster, review in zip(clusters, attempt_all(review_one, clusters, _WORKERS), strict=True):
        if isinstance(review, Failure):
            found.skip(f"Rights on {cluster_label(cluster)}", review)
        else:
            reviews[cluster.server] = review
    return reviews


def _review_controller(session: Session, live: LiveState, cluster: Cluster) -> Review:
    if live.controller is None:
        raise Failure("No application controller was found, so its ServiceAccount is not known.")
    try:
        return _review(_Asker(session.client, controller_account(session, live.installation)), live, cluster)
    except Forbidden:
        raise Failure("This user may not create subjectaccessreviews, which store nothing.") from None


def _review_registered(session: Session, live: LiveState, cluster: Cluster) -> Review:
    endpoint = _endpoint(session.client.endpoint, cluster, live.config_of(cluster))
    # A runtime of its own, or every text of the result would be searched for hundreds of tokens.
    client = Client(endpoint, replace(session.runtime, secrets=set()))
    try:
        return _review(_Asker(client, None), live, cluster)
    except Unauthorized:
        return Review(is_refused=True)
    except Forbidden as error:
        if "system:anonymous" in str(error):
            return Review(is_refused=True)
        raise
    except (OSError, ValueError):
        raise Failure("Its stored credentials cannot be loaded.") from None
    finally:
        client.close()


def _endpoint(hub: Endpoint, cluster: Cluster, config: Object) -> Endpoint:
    if cluster.auth in ("exec", "aws") and cluster.server != LOCAL_SERVER:
        raise Failure(f"It logs in through a program ({cluster.auth}), which only Argo CD's own pods should run.")
    if cluster.server == LOCAL_SERVER:
        own = endpoint_of(hub.server, config, hub.timeout).identity
        return replace(hub, identity=Identity(token=own.token, basic=own.basic), impersonate=())
    if not cluster.server.startswith("https://"):
        raise Failure("Its address is not https, so its credentials were not sent.")
    return endpoint_of(cluster.server, config, min(hub.timeout, _TIMEOUT))


def _review(asker: _Asker, live: LiveState, cluster: Cluster) -> Review:
    if asker.allows(_EVERYTHING):
        return Review()
    apps = live.applications_on(cluster)
    demands = sync_needs(live, apps, asker.plural_of)
    denied = asker.denied({*demands, *listing_needs(cluster, apps)})
    by_name = {need._replace(name=demands[need].name): need for need in denied if _may_be_named(need, demands)}
    denied -= {by_name[named] for named in asker.allowed(by_name)}
    is_blind = cluster.namespaces and any(need.verb == "list" and not need.namespace for need in denied)
    return Review(False, demands, denied, asker.cluster_wide_kinds() if is_blind or CLUSTER_PROBE in denied else [])


def _may_be_named(need: Need, demands: dict[Need, Demand]) -> bool:
    return need.verb in ("get", "patch", "update", "delete") and need in demands and bool(demands[need].name)


class _Asker:
    """Asks about `account`, or without one about the client's own user."""

    def __init__(self, client: Client, account: Ref | None) -> None:
        self._client = client
        self._account = account
        self._answers: dict[Need, bool] = {}
        self._kinds: dict[str, dict[str, Kind]] = {}

    def allows(self, need: Need) -> bool:
        if need not in self._answers:
            spec: Object = {"resourceAttributes": need._asdict()}
            path = f"{_REVIEWS}/selfsubjectaccessreviews"
            if self._account:
                path, home = f"{_REVIEWS}/subjectaccessreviews", self._account.namespace
                spec["user"] = f"system:serviceaccount:{home}:{self._account.name}"
                spec["groups"] = ["system:serviceaccounts", f"system:serviceaccounts:{home}", "system:authenticated"]
            reply = self._client.call("POST", path, "review Argo CD's rights", body={"spec": spec})
            self._answers[need] = bool(dig(reply, "status", "allowed"))
        return self._answers[need]

    def allowed(self, needs: Iterable[Need]) -> set[Need]:
        questions = list(dict.fromkeys(needs))
        return {need for need, answer in zip(questions, run_all(self.allows, questions), strict=True) if answer}

    def denied(self, needs: set[Need]) -> set[Need]:
        """Wide questions come first, since one yes settles many needs."""
        for widen in (partial(Need._replace, namespace=""), _all_in_namespace, _all_verbs, Need._replace):
            allowed = self.allowed(map(widen, needs))
            needs = {need for need in needs if widen(need) not in allowed}
        return needs

    def plural_of(self, resource: Deployed) -> str | None:
        api_version = f"{resource.group}/{resource.version}" if resource.group else resource.version
        kind = self._served(api_version).get(resource.kind)
        return kind.plural if kind and kind.namespaced == bool(resource.namespace) else None

    def cluster_wide_kinds(self) -> list[Kind]:
        groups = maps_at(self._client.call("GET", "/apis", "look up the API groups"), "groups")
        versions = ["v1", *(version["groupVersion"] for group in groups for version in maps_at(group, "versions"))]
        return [kind for kinds in run_all(self._served, versions) for kind in kinds.values() if not kind.namespaced]

    def _served(self, api_version: str) -> dict[str, Kind]:
        if api_version not in self._kinds:
            try:
                kinds = self._client.served(api_version) if _GROUP_VERSION.fullmatch(api_version) else []
            except ApiError:
                # An aggregated API that is down says nothing of the others.
                kinds = []
            self._kinds[api_version] = {kind.name: kind for kind in kinds}
        return self._kinds[api_version]


def _all_in_namespace(need: Need) -> Need:
    return _EVERYTHING._replace(namespace=need.namespace)


def _all_verbs(need: Need) -> Need:
    return need._replace(verb="*")
