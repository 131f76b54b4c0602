"""Reading an installation, with a number of requests that does not depend on its size, pages aside."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from ..._base.errors import ApiError, Failure, Forbidden, Unauthorized, listing, suggestion
from ..._base.fields import Object, dig, maps_at, texts_at
from ..._base.times import parse_time
from ..._instance.operator.flavors import FLAVORS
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
from ..._kube.objects import Kind, containers_of, env_of, labels_of
from ..._kube.session import Session
from ..._model.cluster import cluster_of, with_in_cluster
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD,
    ARGOCD_EXPORT,
    CLUSTER_SERVICE_VERSION,
    OPERATOR_GROUP,
    PARAMETERS_MAP,
    PART_OF_SELECTOR,
    PROJECT,
    SECRET_TYPE,
    SETTINGS_MAPS,
    SUBSCRIPTION,
)
from ..._model.patterns import matches_namespace
from .findings import Findings
from .snapshot import App, LiveState, app_of

_NAMESPACES_FLAG = "--application-namespaces"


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


def read_state(
    session: Session, snapshot: LiveState, found: Findings, names: list[str] | None, selector: str | None
) -> None:
    """Fills `snapshot`. `names` and `selector` choose among the Applications."""
    reader = _Reader(session, snapshot.namespace, found)
    _read_instance(reader, snapshot)
    _read_secrets(reader, snapshot)
    _read_operator(reader, snapshot)
    _read_projects(reader, snapshot)
    _read_applications(reader, snapshot, names, selector)


def _home(obj: Object) -> str:
    return str(obj["metadata"]["namespace"])


def _by_name(objects: list[Object] | None) -> dict[str, Object] | None:
    return None if objects is None else {obj["metadata"]["name"]: obj for obj in objects if obj}


def _read_instance(reader: _Reader, snapshot: LiveState) -> None:
    namespace = snapshot.namespace
    snapshot.config_maps = _by_name(reader.list("Settings", CONFIG_MAP, namespace, trim=_only_settings))
    argocds, is_complete = reader.widely("ArgoCD resources", ARGOCD)
    snapshot.argocds = [obj for obj in argocds or () if _home(obj) == namespace]
    snapshot.instance_homes = {namespace, *map(_home, argocds or ())}
    snapshot.operated_homes = set(map(_home, argocds)) if is_complete else None
    lists = [
        reader.list("Workloads", kind, namespace, selector=PART_OF_SELECTOR) for kind in (STATEFUL_SET, DEPLOYMENT)
    ]
    snapshot.workloads = None if lists[0] is None else [obj for objects in lists for obj in objects or ()]
    namespaces = reader.list("Namespaces", NAMESPACE, None, metadata_only=True, trim=_only_labels)
    if namespaces is not None:
        snapshot.namespaces = {obj["metadata"]["name"]: labels_of(obj) for obj in namespaces}
    if snapshot.workloads and snapshot.data(PARAMETERS_MAP) and not snapshot.argocd:
        snapshot.pods = reader.list("Restarts", POD, namespace, metadata_only=True) or []
        snapshot.parameters_changed = _parameters_changed(reader) if snapshot.pods else None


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


def _read_secrets(reader: _Reader, snapshot: LiveState) -> None:
    check = "Clusters, repositories, accounts, and all rights"
    snapshot.secrets = _by_name(reader.list(check, SECRET, snapshot.namespace, trim=_without_releases))
    if snapshot.secrets is None:
        return
    clusters = []
    for secret in snapshot.secrets_of_type("cluster"):
        with reader.found.examining(SECRET.ref_of(secret)):
            clusters.append(cluster_of(secret))
    # Argo CD 2 resolves its own cluster whatever the setting says.
    is_enabled = snapshot.settings.get("cluster.inClusterEnabled") != "false" or snapshot.major_version == 2
    snapshot.clusters = with_in_cluster(clusters, enabled=is_enabled)
    filters = {"selector": SECRET_TYPE, "metadata_only": True, "trim": _only_labels}
    snapshot.other_secrets = reader.list("Secrets in other namespaces", SECRET, None, **filters) or []


def _read_operator(reader: _Reader, snapshot: LiveState) -> None:
    if not snapshot.argocd and snapshot.config_maps:
        return
    snapshot.exports = reader.list("Exports", ARGOCD_EXPORT, snapshot.namespace) or []
    subscriptions = reader.list("The operator's Subscription", SUBSCRIPTION, None)
    if subscriptions is not None:
        packages = [flavor.package for flavor in FLAVORS.values()]
        snapshot.subscriptions = [obj for obj in subscriptions if dig(obj, "spec", "name") in packages]
    csvs = reader.list("The operator", CLUSTER_SERVICE_VERSION, None, selector="!olm.copiedFrom", trim=_without_spec)
    if csvs is not None:
        snapshot.csvs = [obj for obj in csvs if _is_operator(obj["metadata"]["name"])]
    if snapshot.subscription:
        snapshot.operator_groups = reader.list("OperatorGroups", OPERATOR_GROUP, _home(snapshot.subscription))
    if snapshot.argocd and len(name := snapshot.argocd["metadata"]["name"]) < 64:
        filters = {"selector": f"app.kubernetes.io/managed-by={name}", "metadata_only": True}
        for kind in (CLUSTER_ROLE, CLUSTER_ROLE_BINDING):
            snapshot.labelled_roles += reader.list("Labels of cluster roles", kind, None, **filters) or []


def _is_operator(csv_name: str) -> bool:
    return any(flavor.version_in(csv_name) for flavor in FLAVORS.values())


def _without_spec(obj: Object) -> Object:
    return {**obj, "spec": None}


def _read_projects(reader: _Reader, snapshot: LiveState) -> None:
    snapshot.read_project_schema = lambda: reader.client.openapi(PROJECT)
    projects = reader.widely("Projects", PROJECT)[0]
    if projects is not None:
        snapshot.projects = _by_name([obj for obj in projects if _home(obj) == snapshot.namespace])
        # Every instance has this project.
        snapshot.instance_homes.update(_home(obj) for obj in projects if obj["metadata"]["name"] == "default")
        snapshot.other_projects = [obj for obj in projects if _home(obj) not in snapshot.instance_homes]
    sets = reader.list("ApplicationSets", APPLICATION_SET, snapshot.namespace, trim=_without_resources)
    snapshot.applicationsets = sets or []


def _without_resources(applicationset: Object) -> Object:
    return {**applicationset, "status": {"conditions": dig(applicationset, "status", "conditions")}}


def _read_applications(reader: _Reader, snapshot: LiveState, names: list[str] | None, selector: str | None) -> None:
    def kept(obj: Object) -> Object:
        home, controller = _home(obj), dig(obj, "status", "controllerNamespace", default=snapshot.namespace)
        is_foreign = home in snapshot.instance_homes or controller != snapshot.namespace
        return {} if is_foreign and home != snapshot.namespace else {"app": app_of(obj)}

    listed = reader.widely("Applications", APPLICATION, trim=kept)[0]
    if listed is None and snapshot.config_maps is None:
        raise Forbidden(
            f"This user may read neither Applications nor ConfigMaps in '{snapshot.namespace}' on "
            f"{reader.client.endpoint}, so there is nothing to diagnose. Grant 'list' on them, or log in."
        )
    apps: list[App] = [item["app"] for item in listed or () if item]
    patterns = _watched_namespaces(snapshot)
    homes = {app.ref.namespace or "" for app in apps}
    watched = {home for home in homes if any(matches_namespace(pattern, home) for pattern in patterns)}
    snapshot.all_applications = [app for app in apps if app.ref.namespace in watched]
    for app in _chosen(apps, names, selector) if listed is not None else ():
        (snapshot.applications if app.ref.namespace in watched else snapshot.strays).append(app)


def _watched_namespaces(snapshot: LiveState) -> list[str]:
    if snapshot.config_maps is None:
        return ["*"]
    texts = [snapshot.data(PARAMETERS_MAP).get("application.namespaces", "")] if not snapshot.argocd else []
    texts += texts_at(snapshot.argocd, "spec", "sourceNamespaces")
    texts.append(dig(env_of(snapshot.controller), "ARGOCD_APPLICATION_NAMESPACES", "value", default=""))
    for container in containers_of(snapshot.controller)[:1]:
        words = " ".join(texts_at(container, "command") + texts_at(container, "args")).replace("=", " ").split()
        texts += [words[index] for index in range(1, len(words)) if words[index - 1] == _NAMESPACES_FLAG]
    return [snapshot.namespace, *(pattern.strip() for text in texts for pattern in text.split(",") if pattern.strip())]


def _chosen(apps: list[App], names: list[str] | None, selector: str | None) -> list[App]:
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


def _names(app: App) -> tuple[str, str]:
    return app.ref.name, f"{app.ref.namespace}/{app.ref.name}"
