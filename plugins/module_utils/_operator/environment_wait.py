"""Waiting until the operator runs with its Subscription's environment. The CSV says Succeeded all along."""

from __future__ import annotations

from .._kube.errors import Forbidden
from .._kube.kinds import CLUSTER_ROLE, DEPLOYMENT
from .._kube.objects import Object, dig
from .._kube.session import Session
from .environment import disables_default_instance, entries_of, is_cluster_scoped
from .flavors import DEFAULT_REF, RED_HAT, flavor_of
from .kinds import ARGOCD
from .workloads import env_of, has_entry, rollout_pending


def environment_pending(session: Session, before: Object | None, subscription: Object, csv: Object) -> str | None:
    """`before` is the Subscription as the task found it."""
    for declared in dig(csv, "spec", "install", "spec", "deployments", default=[]):
        ref = DEPLOYMENT.ref(declared["name"], csv["metadata"]["namespace"])
        deployment = session.client.get(ref)
        lagging = _lagging(entries_of(before), entries_of(subscription), env_of(declared), env_of(deployment))
        if deployment and lagging:
            return f"OLM to bring {lagging[0]} to {ref}"
        if reason := rollout_pending(ref, deployment):
            return reason
    try:
        return _instances_pending(session, before, subscription)
    except Forbidden:
        return None


def _lagging(
    old: dict[str, Object], wanted: dict[str, Object], built_in: dict[str, Object], running: dict[str, Object]
) -> list[str]:
    lagging = [name for name, entry in wanted.items() if not has_entry(running, entry)]
    removed = [entry for name, entry in old.items() if name not in wanted and not has_entry(built_in, entry)]
    return lagging + [entry["name"] for entry in removed if has_entry(running, entry)]


def _instances_pending(session: Session, before: Object | None, subscription: Object) -> str | None:
    """A new operator pod is ready well before it leads, so look at what it does to the instances."""
    if before is None or entries_of(before) == entries_of(subscription):
        return None
    for argocd in session.client.list(ARGOCD):
        ref = ARGOCD.ref_of(argocd)
        is_default = flavor_of(subscription) == RED_HAT and ref == DEFAULT_REF
        if is_default and disables_default_instance(subscription):
            return f"the operator to delete {ref}"
        namespace = argocd["metadata"]["namespace"]
        scoped = is_cluster_scoped(subscription, namespace)
        if scoped in (None, is_cluster_scoped(before, namespace)) or not _gets_cluster_role(argocd):
            continue
        role = CLUSTER_ROLE.ref(f"{ref.name}-{namespace}-argocd-application-controller")
        if (session.client.get(role) is not None) != scoped:
            return f"the operator to {'create' if scoped else 'delete'} {role}"
    return None


def _gets_cluster_role(argocd: Object) -> bool:
    spec = argocd.get("spec") or {}
    reconciled = dig(argocd, "status", "phase") != "Failed"
    has_controller = dig(spec, "controller", "enabled", default=True)
    return bool(reconciled and has_controller and not spec.get("defaultClusterScopedRoleDisabled"))
