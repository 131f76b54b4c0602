"""An installation as it was read. None stands for what the user may not read."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from sys import intern
from typing import NamedTuple

from ..._base.errors import InvalidInput
from ..._base.fields import Object, dig, maps_at, text_at, texts_at
from ..._base.times import parse_time
from ..._kube.client import fields_at
from ..._kube.goals import owner_of
from ..._kube.objects import LAST_APPLIED, Ref, annotations_of, decoded, finalizers_of, labels_of
from ..._model.application import TRACKING_ID, commits_of, resource_name, sources_of, without_secret_data
from ..._model.application_spec import check_complete
from ..._model.cluster import Cluster, parse_config
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    LOCAL_SERVER,
    PROJECT,
    SECRET_TYPE,
    SETTINGS_MAP,
    SNAPSHOT,
    is_paused,
)
from ..._model.releases import Release, release_of
from ..._model.settings import TRACKING_METHOD
from ..._model.symptoms import Symptom, symptoms_in
from ..._model.upgrade_notes import Use, use_of

_LONGEST_MESSAGE = 1200
_MOST_REPORTS = 20
# What a message of each type means if it is not a known one.
_FALLBACKS = {"InvalidSpecError": "application-invalid", "SyncError": "sync-failed", "DeletionError": "deletion-stuck"}


@dataclass
class LiveState:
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


class Deployed(NamedTuple):
    """One cluster-wide resource, or an Application's resources of one kind in one namespace."""

    group: str
    version: str
    kind: str
    namespace: str
    name: str
    differs: bool
    to_prune: bool


class Report(NamedTuple):
    """One of Argo CD's messages."""

    message: str
    symptoms: tuple[Symptom, ...]
    from_sync: bool


@dataclass(eq=False, slots=True)
class App:
    ref: Ref
    labels: dict[str, str] = field(default_factory=dict)
    finalizers: tuple[str, ...] = ()
    created: datetime | None = None
    deleted: datetime | None = None
    paused: bool = False
    # What would undo a direct edit.
    manager: str = ""
    # The rollout whose round has reached it.
    rollout: str = ""
    malformed: bool = False
    use: Use | None = None

    project: str = "default"
    urls: tuple[str, ...] = ()
    server: str = ""
    cluster_name: str = ""
    dest_namespace: str = ""
    sync_options: tuple[str, ...] = ()
    auto_sync: bool = False
    auto_prune: bool = False
    meant_manual: bool = False
    hides_source: bool = False
    gap: str = ""

    controller_namespace: str = ""
    has_status: bool = False
    reconciled: datetime | None = None
    sync: str = "Unknown"
    health: str = "Unknown"
    unhealthy: tuple[str, ...] = ()
    resources: tuple[Deployed, ...] = ()
    awaits_approval: bool = False
    reports: tuple[Report, ...] = ()

    busy: bool = False
    busy_since: datetime | None = None
    busy_with: str = ""

    def symptoms(self, finding_id: str) -> list[Symptom]:
        return [symptom for report in self.reports for symptom in report.symptoms if symptom.id == finding_id]

    def namespaces(self) -> list[str]:
        """Those that it is known to deploy to. Until Argo CD lists its resources, its destination is the best guess."""
        names = [resource.namespace for resource in self.resources] if self.resources else [self.dest_namespace]
        return [name for name in dict.fromkeys(names) if name]


def app_of(obj: Object) -> App:
    app = App(APPLICATION.ref_of(obj), labels_of(obj))
    try:
        _read_metadata(app, obj)
        _read_spec(app, obj["spec"])
        _read_status(app, obj)
        app.use = use_of(obj)
    except (AttributeError, LookupError, TypeError, ValueError):
        app.malformed = True
    return app


def last_applied(obj: Object) -> Object:
    """What kubectl, or a parent Application, last asked for."""
    try:
        applied = json.loads(annotations_of(obj).get(LAST_APPLIED) or "{}")
    except (ValueError, RecursionError):
        return {}
    return applied if isinstance(applied, dict) else {}


def _read_metadata(app: App, obj: Object) -> None:
    metadata, annotations = obj["metadata"], annotations_of(obj)
    app.finalizers = tuple(finalizers_of(obj))
    app.created = parse_time(metadata.get("creationTimestamp"))
    app.deleted = parse_time(metadata.get("deletionTimestamp"))
    app.paused = is_paused(obj)
    app.rollout = (owner_of(obj) or "") if SNAPSHOT in annotations else ""
    if parent := annotations.get(TRACKING_ID, "").partition(":")[0]:
        app.manager = f"the source of the Application {parent}"
    for owner in maps_at(metadata, "ownerReferences"):
        if owner["kind"] == APPLICATION_SET.name:
            app.manager = f"the ApplicationSet {owner['name']}"
    switch = ("spec", "syncPolicy", "automated")
    if dig(obj, *switch) is not None and dig(obj, *switch, "enabled") is None:
        app.meant_manual = dig(last_applied(obj), *switch, "enabled") is False


def _read_spec(app: App, spec: Object) -> None:
    app.project = intern(text_at(spec, "project") or "default")
    sources = [spec["sourceHydrator"].get("drySource")] if spec.get("sourceHydrator") else sources_of(spec)
    app.urls = tuple(intern(url) for source in sources if (url := text_at(source, "repoURL")))
    app.server = intern(text_at(spec, "destination", "server"))
    app.cluster_name = intern(text_at(spec, "destination", "name"))
    app.dest_namespace = intern(text_at(spec, "destination", "namespace"))
    app.sync_options = tuple(map(intern, texts_at(spec, "syncPolicy", "syncOptions")))
    automated = dig(spec, "syncPolicy", "automated")
    app.auto_sync = automated is not None and automated.get("enabled") is not False
    app.auto_prune = app.auto_sync and bool(automated.get("prune"))
    app.hides_source = bool(spec.get("sources") and dig(spec, "source", "repoURL"))
    try:
        check_complete(app.ref, spec)
    except InvalidInput as error:
        app.gap = str(error).partition(". ")[0]


def _read_status(app: App, obj: Object) -> None:
    status = obj.get("status") or {}
    resources = [item for item in maps_at(status, "resources") if not item.get("hook")]
    app.controller_namespace = intern(text_at(status, "controllerNamespace"))
    app.has_status = bool(dig(status, "sync", "status") or status.get("conditions"))
    app.reconciled = parse_time(status.get("reconciledAt"))
    app.sync = intern(text_at(status, "sync", "status") or "Unknown")
    app.health = intern(text_at(status, "health", "status") or "Unknown")
    app.resources = _deployed(resources)
    app.awaits_approval = any(item.get("requiresDeletionConfirmation") for item in resources)
    if app.health == "Degraded":
        degraded = [item for item in resources if dig(item, "health", "status") == "Degraded"]
        app.unhealthy = tuple(resource_name(item) for item in degraded[:5])
    app.reports = tuple(dict.fromkeys([*_conditions(status), *_operation(status)]))[:_MOST_REPORTS]
    state = status.get("operationState") or {}
    app.busy = obj.get("operation") is not None
    if app.busy and state.get("phase") in ("Running", "Terminating"):
        app.busy_since, app.busy_with = parse_time(state.get("startedAt")), shortened(text_at(state, "message"))


def _deployed(resources: list[Object]) -> tuple[Deployed, ...]:
    found: dict[tuple[object, ...], Deployed] = {}
    for item in resources:
        group, kind, namespace = item.get("group", ""), item.get("kind", ""), item.get("namespace", "")
        name, differs = item.get("name", ""), item.get("status") != "Synced"
        to_prune = bool(item.get("requiresPruning"))
        key = (group, kind, namespace, "" if namespace else name, to_prune)
        if key not in found or (differs and not found[key].differs):
            group, version, kind, namespace, name = map(intern, (group, item.get("version", ""), kind, namespace, name))
            found[key] = Deployed(group, version, kind, namespace, name, differs, to_prune)
    return tuple(found.values())


def _conditions(status: Object) -> Iterator[Report]:
    has_operation = bool(dig(status, "operationState", "message"))
    for condition in maps_at(status, "conditions"):
        kind = text_at(condition, "type")
        # It repeats the operation's message.
        if not (kind == "SyncError" and has_operation and "sync attempt" in text_at(condition, "message")):
            fallback = _FALLBACKS.get(kind, "application-error" if kind.endswith("Error") else "")
            yield _report(text_at(condition, "message"), fallback, kind == "SyncError")


def _operation(status: Object) -> Iterator[Report]:
    state = status.get("operationState") or {}
    has_failed = state.get("phase") in ("Failed", "Error")
    if not has_failed and state.get("phase") != "Running":
        return
    if has_failed and dig(status, "sync", "status") == "Synced":
        # What is in sync anyway failed at most in a hook, which counts only for the present revision.
        hooks = [item for item in maps_at(state, "syncResult", "resources") if item.get("hookType")]
        is_present = commits_of(state.get("syncResult")) == commits_of(status["sync"])
        if not (is_present and any(item.get("hookPhase") in ("Failed", "Error") for item in hooks)):
            return
    lines = [text_at(state, "message")]
    for item in maps_at(state, "syncResult", "resources"):
        is_failure = item.get("status") == "SyncFailed" or item.get("hookPhase") in ("Failed", "Error")
        if is_failure and text_at(item, "message") not in lines[0]:
            lines.append(f"{resource_name(item)}: {text_at(item, 'message')}")
    report = _report("\n".join(lines), "sync-failed" if has_failed else "", True)
    if report.symptoms:
        yield report


@lru_cache(maxsize=256)
def _report(message: str, fallback: str, from_sync: bool) -> Report:
    symptoms = symptoms_in(message) or ([Symptom(fallback)] if fallback else [])
    return Report(shortened(message), tuple(symptoms), from_sync)


def shortened(message: str) -> str:
    """Whole words from both ends, since half a secret could not be masked."""
    message = without_secret_data(message)
    if len(message) <= _LONGEST_MESSAGE:
        return message.strip()
    half = _LONGEST_MESSAGE // 2
    return f"{message[:half].rpartition(' ')[0]} … {message[-half:].partition(' ')[2]}"
