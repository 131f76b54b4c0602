"""The Deployments and StatefulSets of an instance."""

from __future__ import annotations

from ..api import Json
from ..values import at
from .instance import Instance

_IMAGE, _VERSION = "argocd.example.com/argocd", "v3.3.10"
_PROXY = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_LIMITS = {
    "--status-processors": ("processors.status", 20),
    "--operation-processors": ("processors.operation", 10),
    "--kubectl-parallelism-limit": ("parallelismLimit", 10),
}


def reconcile_workloads(instance: Instance) -> dict[str, str]:
    """Returns each component's field of the status."""
    spec = instance.spec
    ha = spec("ha.enabled", False)
    redis = spec("redis.enabled", True) and not spec("redis.remote")
    shards = spec("controller.sharding.enabled") and spec("controller.sharding.replicas")
    if spec("controller.sharding.dynamicScalingEnabled"):
        shards = spec("controller.sharding.minShards")
    servers = None if spec("server.autoscale.enabled") else spec("server.replicas")
    has_sets = spec("applicationSet") is not None and spec("applicationSet.enabled", True)
    has_repo = spec("repo.enabled", True) and not spec("repo.remote")

    def keep(kind: str, suffix: str, section: str, wanted: bool, replicas: int | None = None) -> str:
        if section in ("applicationSet", "notifications") and spec(section) is None:
            # The real operator skips these without their section, so a Deployment may stay behind.
            return "Unknown"
        return _state(instance.keep(_workload(instance, kind, suffix, section, replicas), wanted))

    single_redis = keep("Deployment", "redis", "redis", redis and not ha)
    ha_redis = keep("StatefulSet", "redis-ha-server", "ha", redis and ha, 3)
    keep("Deployment", "redis-ha-haproxy", "ha", redis and ha, 3)
    keep("Deployment", "notifications-controller", "notifications", spec("notifications.enabled", False))
    return {
        "applicationController": keep(
            "StatefulSet", "application-controller", "controller", spec("controller.enabled", True), shards or 1
        ),
        "server": keep("Deployment", "server", "server", spec("server.enabled", True), servers),
        "repo": keep("Deployment", "repo-server", "repo", has_repo, spec("repo.replicas")),
        "redis": ha_redis if ha else single_redis,
        "sso": keep("Deployment", "dex-server", "sso.dex", spec("sso.provider") == "dex"),
        "applicationSetController": keep("Deployment", "applicationset-controller", "applicationSet", has_sets),
    }


def _state(workload: Json | None) -> str:
    if workload is None:
        return "Unknown"
    # Old pods count, as in the real operator.
    return "Running" if at(workload, "status.readyReplicas", 0) == workload["spec"]["replicas"] else "Pending"


def _workload(instance: Instance, kind: str, suffix: str, section: str, replicas: int | None) -> Json:
    name, own = f"{instance.name}-{suffix}", instance.spec(section, {})
    selector = {"app.kubernetes.io/name": name}
    pod = {
        "containers": [_container(instance, suffix, section), *own.get("sidecarContainers", [])],
        "nodeSelector": instance.spec("nodePlacement.nodeSelector", {}),
        **{key: own[key] for key in ("initContainers", "volumes") if key in own},
    }
    metadata = {"labels": {**own.get("labels", {}), **selector}, "annotations": own.get("annotations", {})}
    spec = {
        "replicas": 1 if replicas is None else replicas,
        "selector": {"matchLabels": selector},
        "template": {"metadata": metadata, "spec": pod},
    }
    workload = instance.child(f"apps/v1/{kind}", name, spec=spec)
    workload["metadata"]["labels"]["app.kubernetes.io/component"] = (
        "controller" if section == "notifications" else suffix
    )
    return workload


def _format_field(section: str) -> str:
    return "logformat" if section in ("applicationSet", "notifications") else "logFormat"


def _container(instance: Instance, suffix: str, section: str) -> Json:
    own = instance.spec(section, {})
    shared = {} if section in ("redis", "ha", "sso.dex") else instance.resource.get("spec", {})
    image = own.get("image") or shared.get("image") or _IMAGE
    version = own.get("version") or shared.get("version") or _VERSION
    env = {name: {"name": name, "value": instance.env[name]} for name in _PROXY if name in instance.env}
    env.update({entry["name"]: entry for entry in own.get("env", [])})
    extra = own.get("extraCommandArgs") or own.get("extraRepoCommandArgs") or []
    if own.get("insecure"):
        extra = [*extra, "--insecure"]
    flags = {"--loglevel": own.get("logLevel", "info"), "--logformat": own.get(_format_field(section), "text")}
    if section == "controller":
        flags |= {flag: str(at(own, field) or default) for flag, (field, default) in _LIMITS.items()}
        if instance.spec("cmdParams", {}).get("controller.resource.health.persist", "true") == "true":
            extra = ["--persist-resource-health", *extra]
    return {
        "name": f"argocd-{suffix}",
        "image": f"{image}{'@' if ':' in version else ':'}{version}",
        "command": [f"argocd-{suffix}", *(word for pair in flags.items() for word in pair), *extra],
        "env": list(env.values()),
        "resources": own.get("resources", {}),
    }
