"""What a cluster says about itself, as annotations for its Secret."""

from __future__ import annotations

from contextlib import suppress

from ..._kube.errors import Forbidden
from ..._kube.kinds import INFRASTRUCTURE
from ..._kube.objects import Kind, dig
from ..._kube.session import Session
from .identity import CLUSTER_ID, cluster_id
from .registry import FACTS

_CLUSTER_VERSION = Kind("config.openshift.io/v1", "ClusterVersion", "clusterversions", namespaced=False)
_INGRESS = Kind("config.openshift.io/v1", "Ingress", "ingresses", namespaced=False)


def read_facts(target: Session) -> dict[str, str | None]:
    """Null for a fact that the cluster does not have. One that the user may not read is left out, so it stays."""
    client = target.client
    facts: dict[str, str | None] = dict.fromkeys(FACTS)
    facts["version"] = facts["kubernetes_version"] = client.call("GET", "/version", "read the version").get(
        "gitVersion"
    )
    if client.served(INFRASTRUCTURE.api_version):
        facts = {"kubernetes_version": facts["version"], **_openshift_facts(target, facts["version"])}
    annotations = {FACTS[fact]: value or None for fact, value in facts.items()}
    return {**annotations, CLUSTER_ID: cluster_id(target)} if cluster_id(target) else annotations


def _openshift_facts(target: Session, kubernetes_version: str | None) -> dict[str, str | None]:
    facts = {}
    with suppress(Forbidden):
        status = dig(target.client.get(INFRASTRUCTURE.ref("cluster")), "status")
        facts["infra_id"] = dig(status, "infrastructureName")
        facts["platform"] = dig(status, "platformStatus", "type") or dig(status, "platform")
    with suppress(Forbidden):
        release = target.client.get(_CLUSTER_VERSION.ref("version"))
        facts["version"] = dig(release, "status", "desired", "version", default=kubernetes_version)
    with suppress(Forbidden):
        spec = dig(target.client.get(_INGRESS.ref("cluster")), "spec")
        facts["apps_domain"] = dig(spec, "appsDomain") or dig(spec, "domain")
    return facts
