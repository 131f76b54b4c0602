"""Whether an instance's workloads show its spec. The status has no observedGeneration, so it cannot tell."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .._kube.kinds import DEPLOYMENT, STATEFUL_SET
from .._kube.objects import Kind, Object, Ref, dig
from .._kube.reconcile import remove
from .._kube.session import Session
from .spec_form import normal_spec, quantities
from .workloads import containers_of, covers, env_of, has_entry, list_workloads, rollout_pending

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
        Component(DEPLOYMENT, "dex-server", section("sso", "dex"), str(dig(spec, "sso", "provider")).lower() == "dex"),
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
    reasons = [rollout_pending(ref, workload) for ref, workload in rollouts]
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
