"""What must be true of a cluster before OLM can install the operator. OLM itself would only wait."""

from __future__ import annotations

from .._kube.errors import Failure, Forbidden, listing
from .._kube.goals import Resource
from .._kube.kinds import DEPLOYMENT
from .._kube.namespaces import ensure_namespace
from .._kube.objects import Object, Ref, dig, finalizers_of, is_deleting, labels_of
from .._kube.reconcile import reconcile
from .._kube.session import Session
from .flavors import FLAVORS, find_subscription
from .kinds import ARGOCD, CLUSTER_SERVICE_VERSION, OPERATOR_GROUP, SUBSCRIPTION

_FINALIZER = "argoproj.io/finalizer"
_OPERATOR_NAMES = ("argocd-operator", "gitops-operator")


def operator_csvs(session: Session, namespace: str | None = None) -> list[Ref]:
    """The CSVs of either operator, without the copies that OLM puts in every namespace."""
    found = session.client.list(CLUSTER_SERVICE_VERSION, namespace, selector="!olm.copiedFrom", metadata_only=True)
    refs = [CLUSTER_SERVICE_VERSION.ref_of(csv) for csv in found if not is_deleting(csv)]
    return [ref for ref in refs if any(flavor.version_in(ref.name) for flavor in FLAVORS.values())]


def check_no_leftover(session: Session, namespace: str) -> None:
    try:
        leftovers = operator_csvs(session)
    except Forbidden:
        leftovers = operator_csvs(session, namespace)
    # Another job may have subscribed since this one looked.
    if leftovers and find_subscription(session, leftovers[0].namespace) is None:
        raise Failure(
            f"{listing(leftovers)} is left from a Subscription that was deleted, and OLM cannot install beside it. "
            "Delete it, which 'state: absent' does and which leaves Argo CD running, and run again."
        )


def check_operator_can_delete(session: Session, argocd: Object) -> None:
    """Only an operator clears the resource's finalizer, so without one its deletion would never end."""
    if _FINALIZER in finalizers_of(argocd) and _has_no_operator(session):
        session.lacks(
            f"{ARGOCD.ref_of(argocd)} is held by {_FINALIZER}, and the cluster has no Argo CD operator",
            "Nothing was removed. Install it again with gitops.argocd.subscription, or take that finalizer off, "
            "which leaves the instance's cluster-wide roles behind.",
        )


def _has_no_operator(session: Session) -> bool:
    """False in doubt. One that was installed without OLM is known by its Deployment's name or labels."""
    packages = [flavor.package for flavor in FLAVORS.values()]
    try:
        if operator_csvs(session) or any(
            item["spec"]["name"] in packages for item in session.client.list(SUBSCRIPTION)
        ):
            return False
        deployments = session.client.list(DEPLOYMENT, metadata_only=True)
    except Forbidden:
        return False
    marks = [mark for item in deployments for mark in (item["metadata"]["name"], *labels_of(item).values())]
    return not any(name in mark for mark in marks for name in _OPERATOR_NAMES)


def needs_operator_group(session: Session, namespace: str) -> bool:
    """Raises for groups under which the operator cannot run."""
    groups = session.client.list(OPERATOR_GROUP, namespace)
    if len(groups) > 1:
        names = listing(group["metadata"]["name"] for group in groups)
        raise Failure(
            f"The namespace '{namespace}' has several OperatorGroups ({names}), so OLM installs nothing there. "
            "Delete all but one."
        )
    if groups and is_targeted(groups[0]):
        raise Failure(
            f"{OPERATOR_GROUP.ref_of(groups[0])} targets only some namespaces, but the operator must watch all. "
            "Remove its targetNamespaces and selector, or choose another 'operator_namespace'."
        )
    return not groups


def create_operator_group(session: Session, namespace: str) -> None:
    """Always under the same name, so that jobs that run at once make one group."""
    ensure_namespace(session, namespace)
    reconcile(session, Resource(OPERATOR_GROUP.ref(namespace, namespace)))


def is_targeted(group: Object) -> bool:
    selector = dig(group, "spec", "selector", default={})
    return any(dig(group, "spec", "targetNamespaces", default=[])) or any(selector.values())
