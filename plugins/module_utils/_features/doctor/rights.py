"""The rights that Argo CD needs in each cluster, whether it has them, and the tasks that grant them."""

from __future__ import annotations

import base64
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ..._base.errors import ApiError, Failure, Forbidden, Unauthorized, listing
from ..._base.fields import Object, dig, maps_at
from ..._base.threads import attempt_all, run_all
from ..._instance.controller import controller_account
from ..._kube.client import Client
from ..._kube.endpoint import Endpoint, Identity, server_url
from ..._kube.objects import Kind, Ref
from ..._kube.session import Session
from ..._model.application import FINALIZER
from ..._model.cluster import TLS, Claims, Cluster, claims_of
from ..._model.kinds import LOCAL_SERVER
from .findings import CONTEXTS, Findings, entry_of, name_for, task
from .snapshot import App, Deployed, LiveState, cluster_label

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

    apps: dict[App, None] = field(default_factory=dict)
    # One of the objects, in case a role lists names.
    name: str = ""
    # A sync is due, or has failed.
    is_urgent: bool = False


# Argo CD lists every kind. Hardly any role names these two, so they stand for the rest.
CLUSTER_PROBE = Need("list", "apiregistration.k8s.io", "apiservices")


def probe(namespace: str) -> Need:
    return Need("list", "", "podtemplates", namespace)


def lists_every_kind(snapshot: LiveState) -> bool:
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


def sync_needs(snapshot: LiveState, apps: list[App], plural_of: Callable[[Deployed], str | None]) -> dict[Need, Demand]:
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


def review_all(session: Session, snapshot: LiveState, found: Findings, *, contact: bool) -> Reviews:
    def review_one(entry: tuple[Cluster, list[App]]) -> Review:
        cluster, apps = entry
        if uses_controller(cluster):
            return _review_controller(session, snapshot, cluster, apps)
        if not contact:
            raise Failure("'contact_clusters' is false.")
        return _review_registered(session, snapshot, cluster, apps)

    reviews = {}
    for entry, outcome in zip(snapshot.fleet, attempt_all(review_one, snapshot.fleet, _WORKERS), strict=True):
        if isinstance(outcome, Failure):
            found.skip(f"Rights on {cluster_label(entry[0])}", outcome)
        else:
            reviews[entry[0].server] = outcome
    return reviews


def _review_controller(session: Session, snapshot: LiveState, cluster: Cluster, apps: list[App]) -> Review:
    if snapshot.controller is None:
        raise Failure("No application controller was found, so its ServiceAccount is not known.")
    try:
        return _review(_Asker(session.client, controller_account(session, snapshot.namespace)), snapshot, cluster, apps)
    except Forbidden:
        raise Failure("This user may not create subjectaccessreviews, which store nothing.") from None


def _review_registered(session: Session, snapshot: LiveState, cluster: Cluster, apps: list[App]) -> Review:
    endpoint = _endpoint(session.client.endpoint, cluster, snapshot.config_of(cluster))
    # A runtime of its own, or every text of the result would be searched for hundreds of tokens.
    client = Client(endpoint, replace(session.runtime, secrets=set()))
    try:
        return _review(_Asker(client, None), snapshot, cluster, apps)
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
    basic = (config.get("username") or "", config.get("password") or "") if cluster.auth == "basic" else None
    identity = Identity(token=config.get("bearerToken") or None, basic=basic)
    if cluster.server == LOCAL_SERVER:
        return replace(hub, identity=identity, impersonate=())
    if not cluster.server.startswith("https://"):
        raise Failure("Its address is not https, so its credentials were not sent.")
    is_insecure = bool(dig(config, TLS, "insecure"))
    return Endpoint(
        server=server_url(cluster.server, "Its address"),
        ca_pem=None if is_insecure else tls_text(config, "caData") or None,
        verify=not is_insecure,
        server_name=dig(config, TLS, "serverName") or None,
        proxy=config.get("proxyUrl") or None,
        identity=replace(identity, cert_pem=tls_text(config, "certData"), key_pem=tls_text(config, "keyData")),
        timeout=min(hub.timeout, _TIMEOUT),
    )


def tls_text(config: Object, key: str) -> str:
    return base64.b64decode(dig(config, TLS, key, default="")).decode(errors="replace")


def _review(asker: _Asker, snapshot: LiveState, cluster: Cluster, apps: list[App]) -> Review:
    if asker.allows(_EVERYTHING):
        return Review()
    demands = sync_needs(snapshot, apps, asker.plural_of)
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


def claims_on(snapshot: LiveState, cluster: Cluster) -> Claims:
    return claims_of(snapshot.config_of(cluster).get("bearerToken")) if cluster.auth == "token" else Claims()


def register_again(title: str, snapshot: LiveState, cluster: Cluster, **options: object) -> Object | None:
    """A task of `cluster` that reaches the cluster itself."""
    context = entry_of(CONTEXTS, cluster.name)
    return edit_cluster(title, snapshot, cluster, target={"context": context}, **options) if context else None


def edit_cluster(title: str, snapshot: LiveState, cluster: Cluster, **options: object) -> Object | None:
    if len(snapshot.by_server.get(cluster.server, ())) != 1:
        return None
    return task(title, "cluster", namespace=snapshot.namespace, server=cluster.server, **options)


def reading_needs(namespaces: Iterable[str], review: Review | None = None) -> list[Need]:
    """To list every kind in `namespaces`, and the cluster-wide kinds that `review` has looked up."""
    needs = [Need(verb, "*", "*", namespace) for namespace in namespaces for verb in READ]
    kinds = review.cluster_wide_kinds if review else ()
    return needs + [Need(verb, kind.group, kind.plural) for kind in kinds for verb in READ]


def grant_tasks(snapshot: LiveState, cluster: Cluster, needs: Iterable[Need]) -> list[Object | None]:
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


def _lacks_namespace(snapshot: LiveState, cluster: Cluster, namespaces: list[str]) -> bool:
    if snapshot.is_hub(cluster) and snapshot.namespaces is not None:
        return any(name not in snapshot.namespaces for name in namespaces)
    symptoms = (symptom for app in snapshot.applications_on(cluster) for symptom in app.symptoms("namespace-missing"))
    return any(symptom.namespace in namespaces for symptom in symptoms)


def _grantee(snapshot: LiveState, cluster: Cluster) -> Object | None:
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
