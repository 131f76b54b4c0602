"""The module `uninstall`: each part goes while what it needs for that is still there."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..._kube.errors import Failure, Forbidden, InvalidInput, listing
from ..._kube.kinds import CONFIG_MAP
from ..._kube.names import check_namespace
from ..._kube.objects import Object, Params, dig
from ..._kube.reconcile import remove
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._operator.environment import DISABLE_DEFAULT, cluster_config_namespaces, keeps_default_instance
from ..._operator.exports import remove_export
from ..._operator.flavors import DEFAULT_INSTANCE, visible_subscription
from ..._operator.kinds import ARGOCD, ARGOCD_EXPORT
from ..._operator.prerequisites import check_operator_can_delete, operator_csvs
from ..._operator.removal import remove_operator
from ..discovery import find_namespace
from ..kinds import APPLICATION, SETTINGS_MAP
from ..subscriptions.env import ensure_subscription_env
from .applications import Evacuation
from .remains import end_pods, remove_remains


def check_uninstall(params: Params) -> None:
    if params["confirm"] is None:
        raise InvalidInput("This deletes Argo CD with its settings and credentials. Set 'confirm' to its namespace.")
    check_namespace(params["confirm"], "confirm")
    _check_confirmed(params["namespace"] or params["confirm"], params)


def uninstall(session: Session, params: Params) -> Object:
    namespace = find_namespace(session, params["namespace"]) or params["confirm"]
    _check_confirmed(namespace, params)
    deadline = Deadline(params["wait_timeout"])
    instances = session.client.list(ARGOCD, namespace)
    subscription = visible_subscription(session)
    for argocd in instances:
        check_operator_can_delete(session, argocd)
    if not instances:
        _check_not_anothers(session, namespace)

    evacuation = Evacuation(
        session, namespace, next(iter(instances), None), params["cascade"], deadline, params["confirm_deletion"]
    )
    evacuation.run()
    for export in session.client.list(ARGOCD_EXPORT, namespace) if instances else ():
        remove_export(session, export, deadline)
    if subscription and namespace == DEFAULT_INSTANCE and keeps_default_instance(subscription):
        _edit_subscription(session, subscription, deadline, state="present", env={DISABLE_DEFAULT: "true"})
    # Read again: the operator may have created or deleted its default instance meanwhile.
    refs = [ARGOCD.ref_of(argocd) for argocd in session.client.list(ARGOCD, namespace)]
    for ref in refs:
        remove(session, ref)
    wait_gone(session, deadline, refs)
    end_pods(session, namespace, deadline)
    if not session.check_mode:
        # A sync that was under way may have created Applications until now, and no controller is left for them.
        replace(evacuation, cascade=False).run()
    remove_remains(session, namespace, deadline)

    removed = not params["keep_operator"] and _remove_idle_operator(session, namespace, deadline, bool(instances))
    if subscription and not removed and _was_added(subscription, namespace):
        # Whoever created the next instance there would get the whole cluster.
        _edit_subscription(session, subscription, deadline, state="absent", cluster_config_namespaces=[namespace])
    return {"namespace": namespace, "operator_removed": removed}


def _check_confirmed(namespace: str, params: Params) -> None:
    if params["confirm"] != namespace:
        raise InvalidInput(
            f"'confirm' is '{params['confirm']}', but the instance's namespace is '{namespace}'. "
            "Nothing was removed. Check 'namespace' and the context."
        )


def _check_not_anothers(session: Session, namespace: str) -> None:
    """A namespace that only holds Applications for an instance elsewhere must not be emptied in its place."""
    if session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)):
        return

    def controller(application: Object) -> Object:
        return {"home": dig(application, "status", "controllerNamespace", default=namespace)}

    homes = {item["home"] for item in session.client.list(APPLICATION, namespace, trim=controller)}
    if others := sorted(homes - {namespace}):
        raise Failure(
            f"The namespace '{namespace}' has no Argo CD instance. Its Applications belong to the instance in "
            f"'{others[0]}', so nothing was removed. Check 'namespace', or delete them with gitops.argocd.application."
        )


def _was_added(subscription: Object, namespace: str) -> bool:
    """To the cluster-scoped namespaces. Red Hat's own is there by default."""
    listed = cluster_config_namespaces(subscription) or []
    return namespace in listed and namespace != DEFAULT_INSTANCE and "*" not in listed


def _edit_subscription(session: Session, subscription: Object, deadline: Deadline, **options: Any) -> None:
    params = {
        "operator_namespace": subscription["metadata"]["namespace"],
        "env": None,
        "cluster_config_namespaces": None,
        "confirm": DEFAULT_INSTANCE,
        "wait": True,
        "wait_timeout": round(deadline.remaining),
    }
    ensure_subscription_env(session, {**params, **options})


def _remove_idle_operator(session: Session, namespace: str, deadline: Deadline, was_operated: bool) -> bool:
    try:
        installed = visible_subscription(session) or operator_csvs(session)
        found = map(ARGOCD.ref_of, session.client.list(ARGOCD, metadata_only=True))
    except Forbidden:
        if was_operated:
            session.warn("The operator stays, since this user may not see whether other instances need it.")
        return False
    others = [ref for ref in found if ref.namespace != namespace]
    if others and was_operated:
        session.warn(f"The operator stays, since {listing(others)} needs it.")
    if installed and not others:
        remove_operator(session, deadline)
    return bool(installed) and not others
