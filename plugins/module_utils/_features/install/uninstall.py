"""The module `uninstall`: each part goes while what it needs for that is still there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..._base.errors import Forbidden, InvalidInput, listing
from ..._base.fields import Object
from ..._instance.controller import GRANT, Grant
from ..._instance.discovery import find_namespace
from ..._instance.installation import Installation, instance_workloads, list_installations
from ..._instance.manifests import OURS, STATELESS, labelled, release_cluster_roles
from ..._instance.olm.environment import (
    DISABLE_DEFAULT,
    EnvEdit,
    cluster_config_namespaces,
    env_edit,
    keeps_default_instance,
)
from ..._instance.olm.presence import EXTENSION, find_extension, operator_csvs
from ..._instance.operator.exports import KEY_LABEL
from ..._instance.operator.flavors import DEFAULT_INSTANCE, visible_subscription
from ..._instance.operator.removal import remove_operator
from ..._instance.source_namespaces import list_managed
from ..._kube.batch import reconcile_all
from ..._kube.goals import Edit, absent
from ..._kube.kinds import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    INGRESS,
    LEASE,
    ROLE,
    ROLE_BINDING,
    ROUTE,
    SECRET,
)
from ..._kube.names import check_namespace
from ..._kube.objects import Kind, Ref, labels_of
from ..._kube.reconcile import remove
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._kube.workloads import WORKLOADS
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD,
    PART_OF_SELECTOR,
    PROJECT,
    ROLLOUT,
    SECRET_TYPE,
    SETTINGS_MAP,
    SETTINGS_MAPS,
    SETTINGS_SECRETS,
)
from ..._task.options import Guarded, Namespaced, Waiting, option
from .cleanup import Cleanup, without_finalizers
from .subscription_env import edit_env

# Argo CD creates these without a label.
_GENERATED_SECRETS = ("argocd-initial-admin-secret", "argocd-redis")


@dataclass(frozen=True, kw_only=True, repr=False)
class UninstallOptions(Guarded, Waiting, Namespaced):
    confirm: str | None = option(
        "The instance's namespace, as the confirmation. Required, here or in each item of O(each)."
    )
    cascade: bool | None = option(
        "V(false) leaves all that the Applications deployed running. V(true) deletes it, for every Application.",
        "If omitted, it is as V(false), but the task refuses Applications that have the resources finalizer.",
    )
    confirm_deletion: bool = option(
        "With O(cascade=true), confirm the deletions that C(Delete=confirm) holds. Otherwise it fails first.",
        default=False,
    )
    keep_operator: bool = option("Whether to keep the operator even if no instance is left.", default=False)


def check_uninstall(options: UninstallOptions) -> None:
    if options.confirm is None:
        raise InvalidInput("This deletes Argo CD with its settings and credentials. Set 'confirm' to its namespace.")
    check_namespace(options.confirm, "confirm")
    _check_confirmed(options.namespace or options.confirm, options)


def uninstall(session: Session, options: UninstallOptions) -> Object:
    namespace = find_namespace(session, options.namespace) or options.confirm or ""
    _check_confirmed(namespace, options)
    deadline = Deadline(options.wait_timeout)
    installations = list_installations(session, namespace)
    subscription = visible_subscription(session)
    for one in installations:
        one.check_removable(session)
    installation = installations[0]
    _check_owners(session, installation)
    # What the instance deploys itself loses its owner on the way.
    session = replace(session, guard=None)

    cleanup = Cleanup(session, installation, options.cascade, deadline, options.confirm_deletion)
    cleanup.run()
    extras = session.branch()
    try:
        installation.remove_extras(extras, deadline)
    finally:
        session.changes.extend(extras.changes)
    # Or check mode would find them again by their labels.
    session.predict(change for change, cluster in extras.changes)
    if subscription and namespace == DEFAULT_INSTANCE and keeps_default_instance(subscription):
        _edit_subscription(session, subscription, deadline, env_edit({DISABLE_DEFAULT: "true"}, None))
    # Read again: the operator may have created or deleted its default instance meanwhile.
    refs = [ARGOCD.ref_of(argocd) for argocd in session.client.list(ARGOCD, namespace)]
    for ref in refs:
        remove(session, ref)
    wait_gone(session, deadline, refs)
    _end_pods(session, namespace, deadline)
    if not session.check_mode:
        # A sync that was under way may have created Applications until now, and no controller is left for them.
        replace(cleanup, cascade=False).run()
    _remove_rest(session, namespace, deadline)

    removed = not options.keep_operator and _remove_idle_operator(session, installation, deadline)
    if subscription and not removed and _was_added(subscription, namespace):
        # Whoever created the next instance there would get the whole cluster.
        _edit_subscription(session, subscription, deadline, EnvEdit(remove_namespaces=[namespace]))
    return {"namespace": namespace, "operator_removed": removed}


def _check_confirmed(namespace: str, options: UninstallOptions) -> None:
    if options.confirm != namespace:
        raise InvalidInput(
            f"'confirm' is '{options.confirm}', but the instance's namespace is '{namespace}'. "
            "Nothing was removed. Check 'namespace' and the context."
        )


def _check_owners(session: Session, installation: Installation) -> None:
    """Another Argo CD that deploys this one, or its Applications, would bring that back."""
    if not session.guard:
        return
    namespace = installation.namespace
    parts = dict(instance_workloads(session, namespace))
    parts |= {ARGOCD.ref_of(argocd): argocd for argocd in session.client.list(ARGOCD, namespace)}
    for kind in (APPLICATION, APPLICATION_SET):
        found = list_managed(session, kind, installation, lambda obj: {"metadata": obj["metadata"]})
        parts |= {kind.ref_of(obj): obj for obj in found}
    session.guard.check_deletions(session, parts)


def _was_added(subscription: Object, namespace: str) -> bool:
    """To the cluster-scoped namespaces. Red Hat's own is there by default."""
    listed = cluster_config_namespaces(subscription) or []
    return namespace in listed and namespace != DEFAULT_INSTANCE and "*" not in listed


def _edit_subscription(session: Session, subscription: Object, deadline: Deadline, changes: EnvEdit) -> None:
    edit_env(session, subscription["metadata"]["namespace"], changes, DEFAULT_INSTANCE, deadline)


def _remove_idle_operator(session: Session, installation: Installation, deadline: Deadline) -> bool:
    try:
        installed = visible_subscription(session) or operator_csvs(session)
        found = map(ARGOCD.ref_of, session.client.list(ARGOCD, metadata_only=True))
    except Forbidden:
        if installation.needs_operator:
            session.warn("The operator stays, since this user may not see whether other instances need it.")
        return False
    others = [ref for ref in found if ref.namespace != installation.namespace]
    if others and installation.needs_operator:
        session.warn(f"The operator stays, since {listing(others)} needs it.")
    elif not installed and installation.needs_operator and (extension := find_extension(session)):
        ref = EXTENSION.ref_of(extension)
        session.warn(f"The operator stays, since OLM v1 installed it. Deleting {ref} removes it with its CRDs.")
    if installed and not others:
        remove_operator(session, deadline)
    return bool(installed) and not others


def _end_pods(session: Session, namespace: str, deadline: Deadline) -> None:
    """Before the rest, since a server that starts creates the default project and its Secret again."""
    workloads = _members(session, WORKLOADS, namespace)
    for ref in workloads:
        remove(session, ref, propagation="Foreground")
    wait_gone(session, deadline, workloads)


def _remove_rest(session: Session, namespace: str, deadline: Deadline) -> None:
    for selector in (OURS, PART_OF_SELECTOR):
        release_cluster_roles(session, namespace, selector)
    _remove_grants(session, namespace)
    projects = {PROJECT.ref_of(obj): obj for obj in session.client.list(PROJECT, namespace)}
    if not session.check_mode:
        reconcile_all(session, [Edit(ref, without_finalizers) for ref in projects], known=projects).raise_errors()

    others = [kind for kind in STATELESS if kind not in WORKLOADS]
    refs = _members(session, (*others, ROUTE, INGRESS, CONFIG_MAP, SECRET), namespace)
    refs |= {*projects, *labelled(session, [SECRET], namespace, SECRET_TYPE)}
    refs |= set(labelled(session, [LEASE], namespace, ROLLOUT))
    refs |= {SECRET.ref(name, namespace) for name in (*SETTINGS_SECRETS, *_GENERATED_SECRETS)}
    refs |= {CONFIG_MAP.ref(name, namespace) for name in SETTINGS_MAPS}
    # While this one exists, a second run finds the instance.
    last = CONFIG_MAP.ref(SETTINGS_MAP, namespace)
    result = reconcile_all(session, [absent(ref) for ref in sorted(refs - {last}, key=str)], [absent(last)])
    result.raise_errors()
    wait_gone(session, deadline, [ref for ref, change in result.changes.items() if change.before])


def _remove_grants(session: Session, namespace: str) -> None:
    """What `controller_rbac` gave. Whoever created the controller's account again would get it."""
    rbac = (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE)
    for ref, obj in labelled(session, rbac, None, GRANT).items():
        grant = Grant(labels_of(obj)[GRANT], namespace)
        if ref.name in (grant.rules_name, grant.admin_name):
            remove(session, ref)


def _members(session: Session, wanted: Iterable[Kind], namespace: str) -> set[Ref]:
    """By label, so that an install by kubectl goes too."""
    selectors = (OURS, f"{PART_OF_SELECTOR},!{KEY_LABEL}")
    return {ref for selector in selectors for ref in labelled(session, wanted, namespace, selector)}
