"""The module `subscription_env`: the operator's variables. `subscription` and `uninstall` edit them too."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object
from ..._base.problems import Problems
from ..._instance.olm.environment import (
    CLUSTER_CONFIG,
    PROXY_VARIABLES,
    EnvEdit,
    check_sources,
    cluster_config_namespaces,
    entries_of,
    env_edit,
    is_cluster_scoped,
    keeps_default_instance,
)
from ..._instance.olm.install_plans import Aim, reported_trouble
from ..._instance.olm.presence import check_no_extension
from ..._instance.olm.waiting import SubscriptionWait
from ..._instance.operator.flavors import DEFAULT_INSTANCE, find_subscription, is_openshift
from ..._instance.operator.removal import check_default_instance
from ..._kube.goals import Edit
from ..._kube.names import check_namespace
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.kinds import SUBSCRIPTION
from ..._task.options import Guarded, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class SubscriptionEnvOptions(Guarded, Waiting, Stateful):
    env: Object | None = option(
        "Variables for the operator. A value is text, a map with C(valueFrom), or V(null) to remove the variable. "
        "Those not named stay."
    )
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


def check_subscription_env(options: SubscriptionEnvOptions) -> EnvEdit:
    with Problems() as problems:
        if options.operator_namespace is not None:
            problems.check(check_namespace, options.operator_namespace, "operator_namespace")
        return env_edit(options.env, options.cluster_config_namespaces, remove=options.state == "absent")


def ensure_subscription_env(session: Session, options: SubscriptionEnvOptions) -> Object:
    deadline = Deadline(options.wait_timeout) if options.wait else None
    return edit_env(session, options.operator_namespace, check_subscription_env(options), options.confirm, deadline)


def edit_env(
    session: Session, namespace: str | None, changes: EnvEdit, confirm: str | None, deadline: Deadline | None
) -> Object:
    """Edits the Subscription in `namespace`, or else the cluster's only one."""
    try:
        found = find_subscription(session, namespace)
    except Forbidden as error:
        raise Forbidden(f"{error} Setting 'operator_namespace' needs the right only there.") from None
    if found is None:
        return _without_subscription(session, changes, namespace)
    ref = SUBSCRIPTION.ref_of(found)

    def edited(subscription: Object | None) -> Object:
        if subscription is None:
            raise Failure(f"{ref} was deleted while the task ran. Install it again with gitops.argocd.subscription.")
        before = {"spec": dict(subscription["spec"])}
        changes.apply(subscription)
        check_default_instance(session, before, subscription, confirm)
        check_sources(session, before, subscription)
        return subscription

    change = reconcile(session, Edit(ref, edited), {ref: found})
    warn_of_side_effects(session, change, changes)
    state = SubscriptionWait(session, ref, Aim(may_approve=False), change.before).run(deadline) if deadline else None
    warn_of_trouble(session, state.subscription if state else found)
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


def _without_subscription(session: Session, changes: EnvEdit, namespace: str | None) -> Object:
    check_no_extension(session)
    adds = any(changes.entries.values()) or bool(changes.add_namespaces)
    place = f"The namespace '{namespace}'" if namespace else str(session.client.endpoint)
    if adds:
        session.lacks(
            f"{place} has no Subscription of an Argo CD operator",
            "Install one with gitops.argocd.subscription; an upstream install has no operator.",
        )
    return {"changed": adds, "resource": None, "cluster_config_namespaces": list(changes.add_namespaces)}
