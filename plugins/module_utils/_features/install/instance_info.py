"""The module instance_info."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._base.fields import Object, dig
from ..._instance.olm.environment import is_cluster_scoped
from ..._instance.operator.flavors import flavor_of, visible_subscription
from ..._kube.kinds import CONFIG_MAP
from ..._kube.names import parse_selector
from ..._kube.objects import Params, containers_of, labels_of
from ..._kube.session import Session
from ..._kube.waiting import reconcile_error
from ..._kube.workloads import list_workloads
from ..._model.kinds import ARGOCD, PART_OF_SELECTOR, SETTINGS_MAP
from ..._model.settings import TRACKING_METHOD
from ..._task.options import Options, option

_UPSTREAM_NAME = "argocd"


@dataclass(frozen=True, kw_only=True, repr=False)
class InstanceInfoOptions(Options):
    namespace: str | None = option(
        "Only the instance in this namespace. Falls back to E(ARGOCD_NAMESPACE), then to the whole cluster."
    )
    name: str | None = option("Only instances of this name. An upstream install is called C(argocd).")
    selector: str | None = option(
        "A label selector for the ArgoCD resource, or for the argocd-cm of an upstream install."
    )


def check_instance_info(params: Params) -> None:
    if params["selector"] is not None:
        parse_selector(params["selector"])


def list_instances(session: Session, params: Params) -> dict[str, Any]:
    """Without a namespace, every instance of the cluster."""
    namespace = params["namespace"] or session.env.get("ARGOCD_NAMESPACE") or None
    argocds = session.client.list(ARGOCD, namespace)
    maps = {
        item["metadata"]["namespace"]: item for item in session.client.list(CONFIG_MAP, namespace, name=SETTINGS_MAP)
    }
    subscription = visible_subscription(session) if argocds else None

    operated = {argocd["metadata"]["namespace"] for argocd in argocds}
    holders = [*argocds, *(item for home, item in maps.items() if home not in operated)]
    if params["selector"] is not None:
        holders = [item for item in holders if parse_selector(params["selector"]).matches(labels_of(item))]
    instances = [
        _describe(session, holder, maps.get(holder["metadata"]["namespace"]), subscription)
        for holder in holders
        if params["name"] in (None, _name(holder))
    ]
    return {"instances": sorted(instances, key=lambda item: (item["namespace"], item["name"]))}


def _name(holder: Object) -> str:
    return str(holder["metadata"]["name"]) if holder["kind"] == ARGOCD.name else _UPSTREAM_NAME


def _describe(session: Session, holder: Object, settings_map: Object | None, subscription: Object | None) -> Object:
    namespace, settings = holder["metadata"]["namespace"], dig(settings_map, "data", default={})
    workloads = list_workloads(session, namespace, PART_OF_SELECTOR).values()
    ready = {item["metadata"]["name"]: _is_ready(item) for item in workloads}
    controllers = [item for item in workloads if item["metadata"]["name"].endswith("application-controller")]
    instance = {
        "name": _name(holder),
        "namespace": namespace,
        "method": "upstream",
        "phase": "Available" if ready and all(ready.values()) else "Pending",
        "error": None,
        "url": settings.get("url"),
        "image": containers_of(controllers[0])[0]["image"] if controllers else None,
        "tracking_method": settings.get(TRACKING_METHOD),
        "workloads": ready,
        "settings": settings,
        "operator": None,
        "cluster_scoped": None,
        "resource": None,
    }
    if holder["kind"] == ARGOCD.name:
        phase = dig(holder, "status", "phase", default="Pending")
        instance.update(method="operator", phase=phase, error=reconcile_error(holder), resource=holder)
        if subscription:
            instance.update(operator=_operator(subscription), cluster_scoped=is_cluster_scoped(subscription, namespace))
    return instance


def _is_ready(workload: Object) -> bool:
    return bool(dig(workload, "status", "readyReplicas", default=0) >= dig(workload, "spec", "replicas", default=1))


def _operator(subscription: Object) -> Object:
    flavor = flavor_of(subscription)
    return {
        "flavor": flavor.name,
        "namespace": subscription["metadata"]["namespace"],
        "channel": subscription["spec"].get("channel"),
        "version": flavor.version_in(dig(subscription, "status", "installedCSV")),
    }
