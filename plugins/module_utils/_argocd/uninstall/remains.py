"""The workloads, rights, projects, credentials and settings of an instance whose Applications are gone."""

from __future__ import annotations

from collections.abc import Iterable

from ..._kube import kinds
from ..._kube.batch import reconcile_all
from ..._kube.goals import Edit, absent
from ..._kube.objects import Kind, Ref, labels_of
from ..._kube.reconcile import remove
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._operator.exports import KEY_LABEL
from ..._operator.workloads import WORKLOADS
from ..access.grants import GRANT, Grant
from ..kinds import PART_OF_SELECTOR, PROJECT, ROLLOUT, SECRET_TYPE, SETTINGS_MAP, SETTINGS_MAPS, SETTINGS_SECRETS
from ..upstream.leftovers import OURS, STATELESS, labelled, release_cluster_roles
from .applications import without_finalizers

# Argo CD creates these without a label.
_GENERATED_SECRETS = ("argocd-initial-admin-secret", "argocd-redis")


def end_pods(session: Session, namespace: str, deadline: Deadline) -> None:
    """Before the rest, since a server that starts creates the default project and its Secret again."""
    workloads = _members(session, WORKLOADS, namespace)
    for ref in workloads:
        remove(session, ref, propagation="Foreground")
    wait_gone(session, deadline, workloads)


def remove_remains(session: Session, namespace: str, deadline: Deadline) -> None:
    for selector in (OURS, PART_OF_SELECTOR):
        release_cluster_roles(session, namespace, selector)
    _remove_grants(session, namespace)
    projects = {PROJECT.ref_of(obj): obj for obj in session.client.list(PROJECT, namespace)}
    if not session.check_mode:
        reconcile_all(session, [Edit(ref, without_finalizers) for ref in projects], known=projects).raise_errors()

    others = [kind for kind in STATELESS if kind not in WORKLOADS]
    refs = _members(session, (*others, kinds.ROUTE, kinds.INGRESS, kinds.CONFIG_MAP, kinds.SECRET), namespace)
    refs |= {*projects, *labelled(session, [kinds.SECRET], namespace, SECRET_TYPE)}
    refs |= set(labelled(session, [kinds.LEASE], namespace, ROLLOUT))
    refs |= {kinds.SECRET.ref(name, namespace) for name in (*SETTINGS_SECRETS, *_GENERATED_SECRETS)}
    refs |= {kinds.CONFIG_MAP.ref(name, namespace) for name in SETTINGS_MAPS}
    # While this one exists, a second run finds the instance.
    last = kinds.CONFIG_MAP.ref(SETTINGS_MAP, namespace)
    outcome = reconcile_all(session, [absent(ref) for ref in sorted(refs - {last}, key=str)], [absent(last)])
    outcome.raise_errors()
    wait_gone(session, deadline, [ref for ref, change in outcome.changes.items() if change.before])


def _remove_grants(session: Session, namespace: str) -> None:
    """What `controller_rbac` gave. Whoever created the controller's account again would get it."""
    rbac = (kinds.CLUSTER_ROLE_BINDING, kinds.ROLE_BINDING, kinds.CLUSTER_ROLE, kinds.ROLE)
    for ref, obj in labelled(session, rbac, None, GRANT).items():
        grant = Grant(labels_of(obj)[GRANT], namespace)
        if ref.name in (grant.rules_name, grant.admin_name):
            remove(session, ref)


def _members(session: Session, wanted: Iterable[Kind], namespace: str) -> set[Ref]:
    """By label, so that an install by kubectl goes too."""
    selectors = (OURS, f"{PART_OF_SELECTOR},!{KEY_LABEL}")
    return {ref for selector in selectors for ref in labelled(session, wanted, namespace, selector)}
