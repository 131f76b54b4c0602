"""An instance as it was read, with a number of requests that does not depend on its size, pages aside."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from ..._apps.owners import find_owners
from ..._base.errors import ApiError, Failure, Forbidden, Unauthorized, listing, suggestion
from ..._base.fields import Object, dig, grouped, maps_at
from ..._base.times import parse_time
from ..._instance.installation import Installation, installation_of, split_patterns
from ..._instance.operator.flavors import FLAVORS
from ..._kube.client import fields_at
from ..._kube.kinds import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    DEPLOYMENT,
    NAMESPACE,
    POD,
    SECRET,
    STATEFUL_SET,
)
from ..._kube.names import parse_selector
from ..._kube.objects import Kind, Ref, containers_of, decoded, env_of, labels_of
from ..._kube.session import Session
from ..._model.cluster import Claims, Cluster, claims_of, cluster_of, parse_config, with_in_cluster
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD,
    ARGOCD_EXPORT,
    CLUSTER_SERVICE_VERSION,
    LOCAL_SERVER,
    OPERATOR_GROUP,
    PARAMETERS_MAP,
    PART_OF_SELECTOR,
    PROJECT,
    SECRET_TYPE,
    SETTINGS_MAP,
    SETTINGS_MAPS,
    SUBSCRIPTION,
)
from ..._model.ownership import ForeignOwner
from ..._model.patterns import matches_namespace
from ..._model.releases import Release, flag_values, release_of
from ..._model.settings import TRACKING_METHOD
from .application import Examined, examine
from .findings import Findings


@dataclass
class LiveState:
    """None stands for what the user may not read."""

    namespace: str
    hub_server: str
    now: datetime
    stated_release: Release | None = None

    # In the instance's namespace.
    config_maps: dict[str, Object] | None = None
    secrets: dict[str, Object] | None = field(default=None, repr=False)
    clusters: list[Cluster] | None = None
    projects: dict[str, Object] | None = None
    applicationsets: list[Object] = field(default_factory=list)
    workloads: list[Object] | None = None
    pods: list[Object] = field(default_factory=list)
    parameters_changed: datetime | None = None
    argocds: list[Object] = field(default_factory=list)
    exports: list[Object] = field(default_factory=list)
    # The holders of settings that Helm or Git manages.
    owned_settings: dict[Ref, tuple[Object, ForeignOwner]] = field(default_factory=dict, repr=False)

    # Those that the task chose, all of the instance's, and chosen ones that it does not watch.
    applications: list[Examined] = field(default_factory=list)
    all_applications: list[Examined] = field(default_factory=list)
    strays: list[Examined] = field(default_factory=list)

    # In the whole cluster. Namespaces come with their labels.
    namespaces: dict[str, dict[str, str]] | None = None
    instance_homes: set[str] = field(default_factory=set)
    operated_homes: set[str] | None = None
    other_projects: list[Object] = field(default_factory=list)
    other_secrets: list[Object] = field(default_factory=list)
    subscriptions: list[Object] | None = None
    csvs: list[Object] | None = None
    operator_groups: list[Object] | None = None
    labelled_roles: list[Object] = field(default_factory=list)
    # Read only when a fix depends on it.
    read_project_schema: Callable[[], Object] = dict

    def data(self, config_map: str) -> dict[str, str]:
        return dict(dig(self.config_maps, config_map, "data", default={}))

    @cached_property
    def settings(self) -> dict[str, str]:
        return self.data(SETTINGS_MAP)

    @cached_property
    def installation(self) -> Installation:
        signs = [*(self.workloads or ()), *filter(None, [dig(self.config_maps, SETTINGS_MAP)])]
        return installation_of(self.namespace, next(iter(self.argocds), None), signs)

    @property
    def subscription(self) -> Object | None:
        return self.subscriptions[0] if self.subscriptions and len(self.subscriptions) == 1 else None

    @cached_property
    def controller(self) -> Object | None:
        return next((obj for obj in self.workloads or () if _is_controller(obj)), None)

    @cached_property
    def release(self) -> Release | None:
        """An image that is named by its digest does not tell."""
        release = self.stated_release or release_of(self.controller)
        # Red Hat tags its images with the operator's version.
        return release if release and release >= (2,) else None

    @property
    def major_version(self) -> int | None:
        return self.release[0] if self.release else None

    @property
    def tracks_by_label(self) -> bool:
        method = self.settings.get(TRACKING_METHOD)
        return method == "label" if method else self.major_version == 2

    @cached_property
    def permits_by_name(self) -> bool:
        """Whether a project can permit one cluster-wide object, and not only its whole kind."""
        path = ("spec", "clusterResourceWhitelist")
        return self.major_version != 2 and "name" in fields_at(PROJECT, path, self.read_project_schema())

    def secrets_of_type(self, *types: str) -> list[Object]:
        return [secret for secret in (self.secrets or {}).values() if labels_of(secret).get(SECRET_TYPE) in types]

    def config_of(self, cluster: Cluster) -> Object:
        """It holds the credentials."""
        return parse_config(decoded(dig(self.secrets, cluster.secret_name or "")).get("config", ""))[0]

    def claims_on(self, cluster: Cluster) -> Claims:
        return claims_of(self.config_of(cluster).get("bearerToken")) if cluster.auth == "token" else Claims()

    def missing_namespaces(self, cluster: Cluster | None, names: Iterable[str]) -> list[str] | None:
        """Those of `names` that do not exist there. Only the hub's are known."""
        if cluster is None or not self.is_hub(cluster) or self.namespaces is None:
            return None
        return [name for name in names if name not in self.namespaces]

    def follows_labels(self, cluster: Cluster) -> bool:
        """Whether the installation decides the cluster's namespaces, from their labels."""
        return self.installation.manages_namespaces and cluster.server == LOCAL_SERVER

    def is_hub(self, cluster: Cluster) -> bool:
        return cluster.server in (LOCAL_SERVER, self.hub_server)

    @cached_property
    def by_server(self) -> dict[str, list[Cluster]]:
        return dict(grouped((one for one in self.clusters or () if not one.hidden), lambda cluster: cluster.server))

    @cached_property
    def by_name(self) -> dict[str, list[Cluster]]:
        return dict(grouped((one for one in self.clusters or () if not one.hidden), lambda cluster: cluster.name))

    def destination(self, app: Examined) -> Cluster | None:
        """None where Argo CD finds none either."""
        if app.server and app.cluster_name:
            return None
        if app.server:
            server = app.server if self.major_version == 2 else app.server.rstrip("/")
            return next(iter(self.by_server.get(server, ())), None)
        named = self.by_name.get(app.cluster_name, ()) if app.cluster_name else ()
        return self.by_server[named[0].server][0] if len(named) == 1 else None

    @cached_property
    def fleet(self) -> dict[str, list[Examined]]:
        """The chosen Applications, by the server that they deploy to."""
        deployed = defaultdict(list)
        for app in self.applications:
            if cluster := self.destination(app):
                deployed[cluster.server].append(app)
        return dict(deployed)

    @property
    def used_clusters(self) -> list[Cluster]:
        return [self.by_server[server][0] for server in self.fleet]

    def applications_on(self, cluster: Cluster) -> list[Examined]:
        return self.fleet.get(cluster.server, [])


def _is_controller(workload: Object) -> bool:
    component = labels_of(workload).get("app.kubernetes.io/component")
    return component == "application-controller" or workload["metadata"]["name"].endswith("-application-controller")


def cluster_label(cluster: Cluster) -> str:
    return f"Cluster {cluster.title}"


def read_state(
    session: Session, live: LiveState, found: Findings, names: list[str] | None, selector: str | None
) -> None:
    """Fills `live`. `names` and `selector` choose among the Applications."""
    reader = _Reader(session, live.namespace, found)
    _read_instance(reader, live)
    _read_secrets(reader, live)
    _read_operator(reader, live)
    _read_projects(reader, live)
    _read_applications(reader, live, names, selector)
    holders = {CONFIG_MAP.ref_of(obj): obj for obj in (live.config_maps or {}).values()}
    holders |= {ARGOCD.ref_of(obj): obj for obj in live.argocds}
    with found.examining(f"Namespace {live.namespace}"):
        owners = find_owners(session, live.namespace, holders)
        live.owned_settings = {ref: (holders[ref], owner) for ref, owner in owners.items()}


class _Reader:
    def __init__(self, session: Session, namespace: str, found: Findings) -> None:
        self.client, self.namespace, self.found = session.client, namespace, found

    def list(self, check: str, kind: Kind, namespace: str | None, **filters: Any) -> list[Object] | None:
        try:
            return self.client.list(kind, namespace, **filters)
        except Unauthorized:
            raise
        except ApiError as error:
            where = f"in the namespace {namespace}" if namespace else "in the whole cluster"
            refusal = f"This user may not list {kind.plural} {where}."
            self.found.skip(check, refusal if isinstance(error, Forbidden) else error)
            return None

    def widely(self, check: str, kind: Kind, **filters: Any) -> tuple[Any, bool]:
        """In all namespaces or else in the instance's, and whether it was in all."""
        everywhere = self.list(f"{check} in other namespaces", kind, None, **filters)
        if everywhere is not None:
            return everywhere, True
        return self.list(check, kind, self.namespace, **filters), False


def _home(obj: Object) -> str:
    return str(obj["metadata"]["namespace"])


def _by_name(objects: list[Object] | None) -> dict[str, Object] | None:
    return None if objects is None else {obj["metadata"]["name"]: obj for obj in objects if obj}


def _read_instance(reader: _Reader, live: LiveState) -> None:
    namespace = live.namespace
    live.config_maps = _by_name(reader.list("Settings", CONFIG_MAP, namespace, trim=_only_settings))
    argocds, is_complete = reader.widely("ArgoCD resources", ARGOCD)
    live.argocds = [obj for obj in argocds or () if _home(obj) == namespace]
    live.instance_homes = {namespace, *map(_home, argocds or ())}
    live.operated_homes = set(map(_home, argocds)) if is_complete else None
    stateful_sets = reader.list("Workloads", STATEFUL_SET, namespace, selector=PART_OF_SELECTOR)
    deployments = reader.list("Workloads", DEPLOYMENT, namespace, selector=PART_OF_SELECTOR)
    live.workloads = None if stateful_sets is None else stateful_sets + (deployments or [])
    namespaces = reader.list("Namespaces", NAMESPACE, None, metadata_only=True, trim=_only_labels)
    if namespaces is not None:
        live.namespaces = {obj["metadata"]["name"]: labels_of(obj) for obj in namespaces}
    if live.workloads and live.data(PARAMETERS_MAP) and not live.installation.reverts_edits:
        live.pods = reader.list("Restarts", POD, namespace, metadata_only=True) or []
        live.parameters_changed = _parameters_changed(reader) if live.pods else None


def _parameters_changed(reader: _Reader) -> datetime | None:
    """The client's own reads drop managedFields, which hold the only record of the time."""
    ref = CONFIG_MAP.ref(PARAMETERS_MAP, reader.namespace)
    try:
        writers = maps_at(reader.client.call("GET", ref.path, f"read {ref}"), "metadata", "managedFields")
    except ApiError as error:
        reader.found.skip("Restarts", error)
        return None
    times = [parse_time(writer.get("time")) for writer in writers if dig(writer, "fieldsV1", "f:data")]
    return max(filter(None, times), default=None)


def _only_settings(config_map: Object) -> Object:
    return config_map if config_map["metadata"]["name"] in SETTINGS_MAPS else {}


def _only_labels(obj: Object) -> Object:
    kept = {key: obj["metadata"].get(key) for key in ("name", "namespace", "labels")}
    return {"kind": obj["kind"], "metadata": kept}


def _without_releases(secret: Object) -> Object:
    return {} if secret.get("type") == "helm.sh/release.v1" else secret


def _read_secrets(reader: _Reader, live: LiveState) -> None:
    check = "Clusters, repositories, accounts, and all rights"
    live.secrets = _by_name(reader.list(check, SECRET, live.namespace, trim=_without_releases))
    if live.secrets is None:
        return
    clusters = []
    for secret in live.secrets_of_type("cluster"):
        with reader.found.examining(SECRET.ref_of(secret)):
            clusters.append(cluster_of(secret))
    # Argo CD 2 resolves its own cluster whatever the setting says.
    is_enabled = live.settings.get("cluster.inClusterEnabled") != "false" or live.major_version == 2
    live.clusters = with_in_cluster(clusters, enabled=is_enabled)
    filters = {"selector": SECRET_TYPE, "metadata_only": True, "trim": _only_labels}
    live.other_secrets = reader.list("Secrets in other namespaces", SECRET, None, **filters) or []


def _read_operator(reader: _Reader, live: LiveState) -> None:
    if not live.argocds and live.config_maps:
        return
    live.exports = reader.list("Exports", ARGOCD_EXPORT, live.namespace) or []
    subscriptions = reader.list("The operator's Subscription", SUBSCRIPTION, None)
    if subscriptions is not None:
        packages = [flavor.package for flavor in FLAVORS.values()]
        live.subscriptions = [obj for obj in subscriptions if dig(obj, "spec", "name") in packages]
    csvs = reader.list("The operator", CLUSTER_SERVICE_VERSION, None, selector="!olm.copiedFrom", trim=_without_spec)
    if csvs is not None:
        live.csvs = [obj for obj in csvs if any(one.version_in(obj["metadata"]["name"]) for one in FLAVORS.values())]
    if live.subscription:
        live.operator_groups = reader.list("OperatorGroups", OPERATOR_GROUP, _home(live.subscription))
    if (name := live.installation.name) and len(name) < 64:
        filters = {"selector": f"app.kubernetes.io/managed-by={name}", "metadata_only": True}
        for kind in (CLUSTER_ROLE, CLUSTER_ROLE_BINDING):
            live.labelled_roles += reader.list("Labels of cluster roles", kind, None, **filters) or []


def _without_spec(obj: Object) -> Object:
    return {**obj, "spec": None}


def _read_projects(reader: _Reader, live: LiveState) -> None:
    live.read_project_schema = lambda: reader.client.openapi(PROJECT)
    projects = reader.widely("Projects", PROJECT)[0]
    if projects is not None:
        live.projects = _by_name([obj for obj in projects if _home(obj) == live.namespace])
        # Every instance has this project.
        live.instance_homes.update(_home(obj) for obj in projects if obj["metadata"]["name"] == "default")
        live.other_projects = [obj for obj in projects if _home(obj) not in live.instance_homes]
    sets = reader.list("ApplicationSets", APPLICATION_SET, live.namespace, trim=_without_resources)
    live.applicationsets = sets or []


def _without_resources(applicationset: Object) -> Object:
    return {**applicationset, "status": {"conditions": dig(applicationset, "status", "conditions")}}


def _read_applications(reader: _Reader, live: LiveState, names: list[str] | None, selector: str | None) -> None:
    def kept(obj: Object) -> Object:
        home, controller = _home(obj), dig(obj, "status", "controllerNamespace", default=live.namespace)
        is_foreign = home in live.instance_homes or controller != live.namespace
        return {} if is_foreign and home != live.namespace else {"app": examine(obj)}

    listed = reader.widely("Applications", APPLICATION, trim=kept)[0]
    if listed is None and live.config_maps is None:
        raise Forbidden(
            f"This user may read neither Applications nor ConfigMaps in '{live.namespace}' on "
            f"{reader.client.endpoint}, so there is nothing to diagnose. Grant 'list' on them, or log in."
        )
    apps: list[Examined] = [item["app"] for item in listed or () if item]
    patterns = _watched_namespaces(live)
    homes = {app.ref.namespace or "" for app in apps}
    watched = {home for home in homes if any(matches_namespace(pattern, home) for pattern in patterns)}
    live.all_applications = [app for app in apps if app.ref.namespace in watched]
    for app in _chosen(apps, names, selector) if listed is not None else ():
        (live.applications if app.ref.namespace in watched else live.strays).append(app)


def _watched_namespaces(live: LiveState) -> list[str]:
    if live.config_maps is None:
        return ["*"]
    texts = live.installation.source_namespaces(APPLICATION, lambda: live.data(PARAMETERS_MAP))
    texts.append(dig(env_of(live.controller), "ARGOCD_APPLICATION_NAMESPACES", "value", default=""))
    for container in containers_of(live.controller)[:1]:
        texts += flag_values(container, "--application-namespaces")
    return [live.namespace, *split_patterns(",".join(texts))]


def _chosen(apps: list[Examined], names: list[str] | None, selector: str | None) -> list[Examined]:
    if names is not None:
        wanted = dict.fromkeys(names)
        known = {name for app in apps for name in _names(app)}
        if missing := [name for name in wanted if name not in known]:
            hint = suggestion(missing[0], {app.ref.name for app in apps})
            raise Failure(f"The instance has no Application {listing(missing)}. {hint}".strip())
        apps = [app for app in apps if any(name in wanted for name in _names(app))]
    if selector is not None:
        parsed = parse_selector(selector)
        apps = [app for app in apps if parsed.matches(app.labels)]
        if not apps:
            raise Failure(f"No Application matches the selector '{selector}'. Check it.")
    return apps


def _names(app: Examined) -> tuple[str, str]:
    return app.ref.name, f"{app.ref.namespace}/{app.ref.name}"
