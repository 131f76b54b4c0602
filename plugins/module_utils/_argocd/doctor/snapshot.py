"""An installation as it was read. None stands for what the user may not read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from ..._kube.objects import Object, dig, labels_of
from ..._kube.schema import fields_at
from ..._kube.secrets import decoded
from ..clusters.config import parse_config
from ..clusters.registry import Cluster
from ..config.checks import TRACKING_METHOD
from ..kinds import LOCAL_SERVER, PROJECT, SECRET_TYPE, SETTINGS_MAP
from ..releases import Release, release_of
from .applications import App


@dataclass
class Snapshot:
    namespace: str
    hub_server: str
    now: datetime
    # Seconds before its end from which a token or certificate is reported.
    notice: int | None = None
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

    # Those that the task chose, all of the instance's, and chosen ones that it does not watch.
    applications: list[App] = field(default_factory=list)
    all_applications: list[App] = field(default_factory=list)
    strays: list[App] = field(default_factory=list)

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

    @property
    def argocd(self) -> Object | None:
        return self.argocds[0] if self.argocds else None

    @property
    def subscription(self) -> Object | None:
        return self.subscriptions[0] if self.subscriptions and len(self.subscriptions) == 1 else None

    @cached_property
    def controller(self) -> Object | None:
        return next((obj for obj in self.workloads or () if is_controller(obj)), None)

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

    def is_operated(self, cluster: Cluster) -> bool:
        """Whether the operator decides the cluster's namespaces."""
        return self.argocd is not None and cluster.server == LOCAL_SERVER

    def is_hub(self, cluster: Cluster) -> bool:
        return cluster.server in (LOCAL_SERVER, self.hub_server)

    @cached_property
    def by_server(self) -> dict[str, list[Cluster]]:
        return self._visible_by("server")

    @cached_property
    def by_name(self) -> dict[str, list[Cluster]]:
        return self._visible_by("name")

    def _visible_by(self, key: str) -> dict[str, list[Cluster]]:
        index = defaultdict(list)
        for cluster in self.clusters or ():
            if not cluster.hidden:
                index[getattr(cluster, key)].append(cluster)
        return dict(index)

    def destination(self, app: App) -> Cluster | None:
        """None where Argo CD finds none either."""
        if app.server and app.cluster_name:
            return None
        if app.server:
            server = app.server if self.major_version == 2 else app.server.rstrip("/")
            return next(iter(self.by_server.get(server, ())), None)
        named = self.by_name.get(app.cluster_name, ()) if app.cluster_name else ()
        return self.by_server[named[0].server][0] if len(named) == 1 else None

    @cached_property
    def fleet(self) -> list[tuple[Cluster, list[App]]]:
        """Each cluster that a chosen Application deploys to, with those Applications."""
        deployed = defaultdict(list)
        for app in self.applications:
            if cluster := self.destination(app):
                deployed[cluster.server].append(app)
        return [(self.by_server[server][0], apps) for server, apps in deployed.items()]

    def applications_on(self, cluster: Cluster) -> list[App]:
        return self._by_destination.get(cluster.server, [])

    @cached_property
    def _by_destination(self) -> dict[str, list[App]]:
        return {cluster.server: apps for cluster, apps in self.fleet}


def is_controller(workload: Object) -> bool:
    component = labels_of(workload).get("app.kubernetes.io/component")
    return component == "application-controller" or workload["metadata"]["name"].endswith("-application-controller")


def cluster_label(cluster: Cluster) -> str:
    return f"Cluster {cluster.title}"
