"""The module `instance_info`: the instances of a cluster, however they were installed."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.fields import Object, dig
from ..._instance.installation import Installation, installation_of, instance_workloads
from ..._kube.kinds import CONFIG_MAP
from ..._kube.names import parse_selector
from ..._kube.objects import containers_of, labels_of
from ..._kube.session import Session
from ..._model.kinds import ARGOCD, SETTINGS_MAP
from ..._model.settings import TRACKING_METHOD
from ..._task.options import Options, option

_UPSTREAM_NAME = "argocd"


@dataclass(frozen=True, kw_only=True, repr=False)
class InstanceInfoOptions(Options):
    namespace: str | None = option(
        "Only the instance in this namespace. Falls back to E(ARGOCD_NAMESPACE), then to the whole cluster."
    )
    name: str | None = option("Only instances of this name. One without an operator is called C(argocd).")
    selector: str | None = option(
        "A label selector for the ArgoCD resource, or for the argocd-cm of an instance without one."
    )


def check_instance_info(options: InstanceInfoOptions) -> None:
    if options.selector is not None:
        parse_selector(options.selector)


def list_instances(session: Session, options: InstanceInfoOptions) -> Object:
    """Without a namespace, every instance of the cluster."""
    namespace = options.namespace or session.env.get("ARGOCD_NAMESPACE") or None
    argocds = session.client.list(ARGOCD, namespace)
    maps = {
        item["metadata"]["namespace"]: item for item in session.client.list(CONFIG_MAP, namespace, name=SETTINGS_MAP)
    }
    installations = [installation_of(argocd["metadata"]["namespace"], argocd) for argocd in argocds]
    taken = {one.namespace for one in installations}
    installations += [installation_of(home, None) for home in maps if home not in taken]
    if options.selector is not None:
        selector = parse_selector(options.selector)
        installations = [
            one for one in installations if selector.matches(labels_of(one.resource or maps[one.namespace]))
        ]
    instances = [
        _describe(session, one, dig(maps, one.namespace, "data", default={}))
        for one in installations
        if options.name in (None, one.name or _UPSTREAM_NAME)
    ]
    return {"instances": sorted(instances, key=lambda item: (item["namespace"], item["name"]))}


def _describe(session: Session, installation: Installation, settings: Object) -> Object:
    installation = installation.identified(session)
    workloads = instance_workloads(session, installation.namespace).values()
    ready = {item["metadata"]["name"]: _is_ready(item) for item in workloads}
    controllers = [item for item in workloads if item["metadata"]["name"].endswith("application-controller")]
    return {
        "name": installation.name or _UPSTREAM_NAME,
        "namespace": installation.namespace,
        "method": installation.method,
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
        "release": None,
        "chart": None,
        **installation.describe(session),
    }


def _is_ready(workload: Object) -> bool:
    return bool(dig(workload, "status", "readyReplicas", default=0) >= dig(workload, "spec", "replicas", default=1))
