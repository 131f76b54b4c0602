"""The module subscription_env, and what `subscription` shares with it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object
from ..._instance.olm.environment import (
    CLUSTER_CONFIG,
    PROXY_VARIABLES,
    EnvEdit,
    cluster_config_namespaces,
    entries_of,
    env_edit,
    is_cluster_scoped,
    keeps_default_instance,
)
from ..._instance.olm.install_plans import Aim, Installation, reported_trouble
from ..._instance.operator.flavors import DEFAULT_INSTANCE, find_subscription, is_openshift
from ..._instance.operator.removal import check_default_instance_spared
from ..._kube.names import check_namespace
from ..._kube.objects import Params
from ..._kube.reconcile import edit
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.kinds import SUBSCRIPTION
from ..._task.options import Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class SubscriptionEnvOptions(Waiting, Stateful):
    env: Object | None = option("A value is text, a map with C(valueFrom), or V(null) to remove the variable.")
    cluster_config_namespaces: list[str] | None = option(
        "Namespaces to add to C(ARGOCD_CLUSTER_CONFIG_NAMESPACES), whose instances get cluster-wide rights.",
        "Red Hat's built-in entry C(openshift-gitops) stays unless it is removed by name.",
    )
    operator_namespace: str | None = option("Where to look for the Subscription. If omitted, the whole cluster.")
    confirm: str | None = option(
        "Must be V(openshift-gitops) for C(DISABLE_DEFAULT_ARGOCD_INSTANCE) to delete that instance."
    )
    wait: bool = option(
        "Wait until the operator runs with the variables, and has granted or revoked the cluster-wide rights.",
        default=True,
    )


def check_env_options(params: Params) -> EnvEdit:
    if params["operator_namespace"] is not None:
        check_namespace(params["operator_namespace"], "operator_namespace")
    return env_edit(params, remove=params["state"] == "absent")


def ensure_subscription_env(session: Session, params: Params) -> dict[str, Any]:
    changes = check_env_options(params)
    try:
        found = find_subscription(session, params["operator_namespace"])
    except Forbidden as error:
        raise Forbidden(f"{error} Setting 'operator_namespace' needs the right only there.") from None
    if found is None:
        return _without_subscription(session, changes, params["operator_namespace"])
    ref = SUBSCRIPTION.ref_of(found)

    def edited(subscription: Object | None) -> Object:
        if subscription is None:
            raise Failure(f"{ref} was deleted while the task ran. Install it again with gitops.argocd.subscription.")
        before = {"spec": dict(subscription["spec"])}
        changes.apply(subscription)
        check_default_instance_spared(session, before, subscription, params["confirm"])
        return subscription

    change = edit(session, ref, edited)
    warn_of_side_effects(session, change, changes)
    if params["wait"]:
        installation = Installation(session, ref, Aim(may_approve=False), change.before)
        wait_until(session, Deadline(params["wait_timeout"]), installation.pending)
    warn_of_trouble(session, found)
    return {"resource": change.after, "cluster_config_namespaces": cluster_config_namespaces(change.after or found)}


def warn_of_side_effects(session: Session, change: Change, changes: EnvEdit) -> None:
    after = change.after
    if after is None:
        return
    demoted = keeps_default_instance(after) and is_cluster_scoped(after, DEFAULT_INSTANCE) is False
    if demoted and changes.entries.get(CLUSTER_CONFIG):
        session.warn(
            f"{CLUSTER_CONFIG} leaves out {DEFAULT_INSTANCE}, so Red Hat's default instance has no cluster-wide "
            "rights. 'cluster_config_namespaces' adds to the list without dropping anything."
        )
    unset = [name for name in PROXY_VARIABLES if name not in entries_of(after)]
    if unset and any(changes.entries.get(name) for name in PROXY_VARIABLES) and is_openshift(session):
        session.warn(f"With any proxy variable set, OLM injects none of the cluster's own. Set {listing(unset)} too.")


def warn_of_trouble(session: Session, subscription: Object) -> None:
    if trouble := reported_trouble(subscription):
        session.warn(
            f"{SUBSCRIPTION.ref_of(subscription)} reports {trouble}. OLM keeps such a condition after its cause has "
            "gone; if it is current, upgrades are blocked."
        )


def _without_subscription(session: Session, changes: EnvEdit, namespace: str | None) -> dict[str, Any]:
    adds = any(changes.entries.values()) or bool(changes.add_namespaces)
    place = f"The namespace '{namespace}'" if namespace else str(session.client.endpoint)
    if adds:
        session.lacks(
            f"{place} has no Subscription of an Argo CD operator",
            "Install one with gitops.argocd.subscription; an upstream install has no operator.",
        )
    return {"changed": adds, "resource": None, "cluster_config_namespaces": list(changes.add_namespaces)}
