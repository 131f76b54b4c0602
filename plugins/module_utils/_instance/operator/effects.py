"""Whether an instance's workloads, Route, Ingresses and autoscaler show its spec. The status does not say."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..._base.errors import listing
from ..._base.fields import Object, dig
from ..._kube.kinds import DEPLOYMENT, INGRESS, ROUTE, STATEFUL_SET
from ..._kube.objects import Kind, Ref, annotations_of, containers_of, env_of, labels_of
from ..._kube.reconcile import remove
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, reconcile_error
from ..._kube.workloads import admission_pending, covers, has_entry, list_workloads, rollout_pending
from ..._model.argocd_resource import normal_spec, quantities
from ..._model.kinds import RBAC_MAP, SETTINGS_MAP
from ..._model.operator_settings import expected_rbac, lagging_keys, lagging_rbac
from ..._model.settings import runs_dex
from ..installation import read_data, read_settings
from .waiting import wait_for_operator

# How long a workload may take to follow a field that cannot be compared. Stating a default updates nothing.
_UPDATE_SECONDS = 10

# With a longer name, the operator shortens the names of what it creates.
MAX_NAME = 37

# The operator's own values win over these in `env`.
_OPERATOR_VARIABLES = (
    "HOME",
    "NAMESPACE",
    "REDIS_PASSWORD",
    "ARGOCD_CONTROLLER_REPLICAS",
    "ARGOCD_CONTROLLER_RESOURCE_HEALTH_PERSIST",
    "ARGOCD_EXEC_TIMEOUT",
    "ARGOCD_RECONCILIATION_TIMEOUT",
)
# It sets these by itself too, so one may remain after it left `env`.
_INHERITED_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", *_OPERATOR_VARIABLES)
# The operator no longer looks at these once their section has left the spec, and may leave them running.
_LEFT_BEHIND = ("applicationset-controller", "notifications-controller")
_NOT_IN_PODS = ("autoscale", "enabled", "grpc", "host", "ingress", "respectRBAC", "route", "service", "webhookServer")

_AUTOSCALER = Kind("autoscaling/v1", "HorizontalPodAutoscaler", "horizontalpodautoscalers")


def wait_for_instance(
    session: Session, change: Change, deadline: Deadline, workloads: Mapping[Ref, Object]
) -> tuple[Object | None, dict[str, str] | None]:
    """Returns the resource and the settings as last seen. `workloads` are the instance's from before the change."""
    grace = Deadline(_UPDATE_SECONDS)
    ref, before = change.ref, dig(change.before, "spec", default={})
    settings = None

    def pending(argocd: Object) -> str | None:
        nonlocal settings
        if not argocd.get("status"):
            return f"the operator to take up {ref}. Check that it is running"
        spec = argocd.get("spec") or {}
        settings = read_settings(session, ref.namespace or "")
        if lagging := lagging_keys(before, spec, settings):
            return f"the operator to bring {listing(lagging)} to {SETTINGS_MAP}"
        if expected_rbac(spec) and (lagging := lagging_rbac(spec, read_data(session, RBAC_MAP, ref.namespace or ""))):
            return f"the operator to bring {listing(lagging)} to {RBAC_MAP}"
        return (
            exposure_pending(session, ref, before, spec)
            or workloads_pending(session, ref, before, spec, {} if grace.passed else workloads)
            or _status_pending(ref, argocd)
            or _url_pending(argocd, settings)
        )

    return wait_for_operator(session, deadline, change, pending), settings


def _status_pending(ref: Ref, argocd: Object) -> str | None:
    phase = dig(argocd, "status", "phase", default="not reported")
    if phase == "Available" and not reconcile_error(argocd):
        return None
    return f"{ref} to become Available. It is {phase}"


def _url_pending(argocd: Object, settings: dict[str, str]) -> str | None:
    """Logins are redirected to this URL, and the operator learns a Route's host only on a later pass."""
    server = dig(argocd, "spec", "server", default={})
    host = server.get("host") or (dig(server, "route", "enabled") and dig(argocd, "status", "host"))
    if not host or "url" in dig(argocd, "spec", "extraConfig", default={}) or settings.get("url") == f"https://{host}":
        return None
    return f"the operator to set the URL https://{host} in {SETTINGS_MAP}"


@dataclass(frozen=True)
class Component:
    kind: Kind
    suffix: str
    # Its part of the spec.
    fields: Object
    enabled: bool
    replicas: int | None = None


def components(spec: Object) -> list[Component]:
    def section(*path: str) -> Object:
        return dict(dig(spec, *path, default={}))

    def argocd_section(name: str) -> Object:
        """Argo CD's own programs share the instance's image."""
        own = section(name)
        return {**own, **{key: own.get(key) or spec.get(key) for key in ("image", "version")}}

    def runs(name: str) -> bool:
        return bool(dig(spec, name, "enabled", default=True)) and not dig(spec, name, "remote")

    ha = bool(dig(spec, "ha", "enabled"))
    ha_fields = {"resources": dig(spec, "ha", "resources")}
    sharding = section("controller", "sharding")
    shards = (sharding.get("enabled") and sharding.get("replicas")) or 1
    servers = None if dig(spec, "server", "autoscale", "enabled") else dig(spec, "server", "replicas")
    has_sets = spec.get("applicationSet") is not None and runs("applicationSet")
    notifies = bool(dig(spec, "notifications", "enabled"))
    return [
        Component(
            STATEFUL_SET,
            "application-controller",
            argocd_section("controller"),
            runs("controller"),
            None if sharding.get("dynamicScalingEnabled") else shards,
        ),
        Component(DEPLOYMENT, "server", argocd_section("server"), runs("server"), servers),
        Component(DEPLOYMENT, "repo-server", argocd_section("repo"), runs("repo"), dig(spec, "repo", "replicas")),
        Component(DEPLOYMENT, "redis", section("redis"), runs("redis") and not ha),
        Component(STATEFUL_SET, "redis-ha-server", ha_fields, runs("redis") and ha),
        Component(DEPLOYMENT, "redis-ha-haproxy", ha_fields, runs("redis") and ha),
        Component(DEPLOYMENT, "dex-server", section("sso", "dex"), runs_dex(spec)),
        Component(DEPLOYMENT, "applicationset-controller", argocd_section("applicationSet"), has_sets),
        # The operator runs this one with the instance's image, whatever its section says.
        Component(DEPLOYMENT, "notifications-controller", _without_image(section("notifications")), notifies),
    ]


def read_workloads(session: Session, instance: Ref) -> dict[Ref, Object]:
    return list_workloads(session, instance.namespace, f"app.kubernetes.io/managed-by={instance.name}")


def workloads_pending(
    session: Session,
    instance: Ref,
    before: Object,
    spec: Object,
    earlier: Mapping[Ref, Object],
    only: Collection[str] = (),
) -> str | None:
    """A workload in `earlier` whose section has changed must also have been updated since it was read."""
    if len(instance.name) > MAX_NAME:
        return None
    stored = read_workloads(session, instance)
    rollouts = []
    for old, component in zip(components(before), components(spec), strict=True):
        if only and component.suffix not in only:
            continue
        ref = component.kind.ref(f"{instance.name}-{component.suffix}", instance.namespace)
        workload = stored.get(ref)
        if not component.enabled:
            if workload and old.enabled:
                if component.suffix in _LEFT_BEHIND:
                    remove(session, ref)
                return f"the operator to delete {ref}"
        elif workload is None:
            return f"the operator to create {ref}"
        elif field := _lagging(component, workload) or _lingering(old.fields, component.fields, workload):
            return f"the operator to bring '{field}' to {ref}"
        elif _pod_fields(before, old) != _pod_fields(spec, component) and _is_untouched(workload, earlier.get(ref)):
            return f"the operator to update {ref}"
        else:
            rollouts.append((ref, workload))
    reasons = [rollout_pending(session, ref, workload) for ref, workload in rollouts]
    return next(filter(None, reasons), None)


def _pod_fields(spec: Object, component: Component) -> Object:
    own = {name: value for name, value in component.fields.items() if name not in _NOT_IN_PODS}
    return normal_spec({**own, **{name: spec.get(name) for name in ("nodePlacement", "imagePullPolicy")}})


def _is_untouched(workload: Object, earlier: Object | None) -> bool:
    return bool(earlier and earlier["metadata"]["generation"] == workload["metadata"]["generation"])


def _without_image(fields: Object) -> Object:
    return {key: value for key, value in fields.items() if key not in ("image", "version")}


def _lagging(component: Component, workload: Object) -> str | None:
    if component.replicas is not None and dig(workload, "spec", "replicas") != component.replicas:
        return "replicas"
    return next((name for name, value in component.fields.items() if value and not _shows(workload, name, value)), None)


def _lingering(old: Object, fields: Object, workload: Object) -> str | None:
    """A field that left the spec and is still there."""
    names = [entry["name"] for entry in fields.get("env") or []]
    for entry in old.get("env") or []:
        if entry["name"] not in (*names, *_INHERITED_VARIABLES) and has_entry(env_of(workload), entry):
            return "env"
    for name in ("annotations", "labels", "sidecarContainers"):
        if old.get(name) and not fields.get(name) and _shows(workload, name, old[name]):
            return name
    return None


def _shows(workload: Object, name: str, value: Any) -> bool:
    """True also for a field whose effect cannot be seen from here."""
    template = workload["spec"]["template"]
    container = containers_of(workload)[0]
    command = [*(container.get("command") or []), *(container.get("args") or [])]
    if name == "image":
        return bool(container["image"].startswith(value))
    if name == "version":
        return bool(container["image"].endswith(value))
    if name == "env":
        last = {entry["name"]: entry for entry in value if entry["name"] not in _OPERATOR_VARIABLES}
        return all(has_entry(env_of(workload), entry) for entry in last.values())
    if name == "resources":
        stored = container.get("resources") or {}
        return all(
            quantities(stored.get(key) or {}) == quantities(value.get(key) or {}) for key in ("limits", "requests")
        )
    if name in ("annotations", "labels"):
        return covers(template["metadata"].get(name), value)
    if name in ("extraCommandArgs", "extraRepoCommandArgs"):
        return all(argument in command for argument in value)
    if name == "logLevel" and value.lower() in ("debug", "info", "warn", "error"):
        return value.lower() in [word.lower() for word in command]
    if name in ("sidecarContainers", "initContainers", "volumes"):
        stored_items = template["spec"].get("containers" if name == "sidecarContainers" else name) or []
        return {item.get("name") for item in value} <= {item["name"] for item in stored_items}
    return True


def exposure_pending(session: Session, instance: Ref, before: Object, spec: Object) -> str | None:
    if len(instance.name) > MAX_NAME:
        return None
    server, old = dig(spec, "server", default={}), dig(before, "server", default={})
    parts = (
        (ROUTE, "server", ("route",), _route_pending),
        (INGRESS, "server", ("ingress",), _ingress_pending),
        (INGRESS, "grpc", ("grpc", "ingress"), _grpc_pending),
        (_AUTOSCALER, "server", ("autoscale",), _autoscaler_pending),
    )
    for kind, suffix, path, pending in parts:
        enabled = dig(server, *path, "enabled")
        if not (enabled or dig(old, *path, "enabled")):
            continue
        ref = kind.ref(f"{instance.name}-{suffix}", instance.namespace)
        stored = session.client.get(ref)
        if stored is None:
            if enabled and session.client.serves(kind):
                return f"the operator to create {ref}"
        elif not enabled:
            return f"the operator to delete {ref}"
        elif reason := pending(session, ref, stored, server):
            return reason
    return None


def _route_pending(session: Session, ref: Ref, route: Object, server: Object) -> str | None:
    fields = server["route"]
    tls = {key: value for key, value in dig(fields, "tls", default={}).items() if key != "externalCertificate"}
    if server.get("insecure") and not tls:
        tls = {"termination": "edge"}
    host = dig(route, "spec", "host")
    shown = covers(annotations_of(route), fields.get("annotations") or {})
    shown = shown and covers(labels_of(route), fields.get("labels") or {})
    if not (shown and covers(dig(route, "spec", "tls"), tls)) or server.get("host") not in (None, "", host):
        return f"the operator to update {ref}"
    return admission_pending(ref, route)


def _ingress_shows(ingress: Object, fields: Object, host: str | None) -> bool:
    rule: Object = next(iter(dig(ingress, "spec", "rules", default=[])), {})
    paths = [path.get("path") for path in dig(rule, "http", "paths", default=[])]
    stated = {key: fields[key] for key in ("ingressClassName", "tls") if fields.get(key)}
    in_place = host in (None, "", rule.get("host")) and fields.get("path") in (None, "", *paths)
    return (
        in_place
        and covers(ingress["spec"], stated)
        and covers(annotations_of(ingress), fields.get("annotations") or {})
    )


def _ingress_pending(session: Session, ref: Ref, ingress: Object, server: Object) -> str | None:
    return None if _ingress_shows(ingress, server["ingress"], server.get("host")) else f"the operator to update {ref}"


def _grpc_pending(session: Session, ref: Ref, ingress: Object, server: Object) -> str | None:
    if _ingress_shows(ingress, server["grpc"]["ingress"], server["grpc"].get("host")):
        return None
    # The operator creates this Ingress but never updates it.
    remove(session, ref)
    return f"the operator to create {ref} anew"


def _autoscaler_pending(session: Session, ref: Ref, autoscaler: Object, server: Object) -> str | None:
    stated = dig(server, "autoscale", "hpa", default={})
    return None if covers(autoscaler["spec"], stated) else f"the operator to update {ref}"
