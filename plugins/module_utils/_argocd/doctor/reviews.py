"""Asking each cluster what Argo CD may do there. A review stores nothing."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

from ..._kube.client import Client
from ..._kube.endpoint import Endpoint, Identity, server_url
from ..._kube.errors import ApiError, Failure, Forbidden, Unauthorized
from ..._kube.objects import Kind, Object, Ref, dig
from ..._kube.parallel import attempt_all, run_all
from ..._kube.session import Session
from ..access.controller import controller_account
from ..clusters.config import TLS
from ..clusters.registry import Cluster
from ..kinds import LOCAL_SERVER
from ..shapes import maps_at
from .applications import App, Deployed
from .findings import Findings
from .needs import CLUSTER_PROBE, Demand, Need, listing_needs, sync_needs
from .snapshot import Snapshot, cluster_label

_REVIEWS = "/apis/authorization.k8s.io/v1"
_GROUP_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?[a-z0-9]+")
_EVERYTHING = Need("*", "*", "*")
# Each talks to another server, and may be waiting for one that is down.
_WORKERS = 16
_TIMEOUT = 10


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


def review_all(session: Session, snapshot: Snapshot, found: Findings, *, contact: bool) -> Reviews:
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


def _review_controller(session: Session, snapshot: Snapshot, cluster: Cluster, apps: list[App]) -> Review:
    if snapshot.controller is None:
        raise Failure("No application controller was found, so its ServiceAccount is not known.")
    try:
        return _review(_Asker(session.client, controller_account(session, snapshot.namespace)), snapshot, cluster, apps)
    except Forbidden:
        raise Failure("This user may not create subjectaccessreviews, which store nothing.") from None


def _review_registered(session: Session, snapshot: Snapshot, cluster: Cluster, apps: list[App]) -> Review:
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


def _review(asker: _Asker, snapshot: Snapshot, cluster: Cluster, apps: list[App]) -> Review:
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
