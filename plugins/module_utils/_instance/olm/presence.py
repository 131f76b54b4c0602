"""Whether the cluster has an Argo CD operator, however it came there, and why it does not run."""

from __future__ import annotations

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object, dig
from ..._kube.kinds import DEPLOYMENT
from ..._kube.objects import Kind, Ref, finalizers_of, is_deleting, labels_of
from ..._kube.session import Session
from ..._kube.workloads import stuck_pod
from ..._model.kinds import ARGOCD, CLUSTER_SERVICE_VERSION, SUBSCRIPTION
from ..operator.flavors import BY_PACKAGE, FLAVORS, find_subscription
from .install_plans import read_olm_state

EXTENSION = Kind("olm.operatorframework.io/v1", "ClusterExtension", "clusterextensions", namespaced=False)

_FINALIZER = "argoproj.io/finalizer"
_OPERATOR_NAMES = ("argocd-operator", "gitops-operator")


def operator_csvs(session: Session, namespace: str | None = None) -> list[Ref]:
    """The CSVs of either operator, without the copies that OLM puts in every namespace."""
    found = session.client.list(CLUSTER_SERVICE_VERSION, namespace, selector="!olm.copiedFrom", metadata_only=True)
    refs = [CLUSTER_SERVICE_VERSION.ref_of(csv) for csv in found if not is_deleting(csv)]
    return [ref for ref in refs if any(flavor.version_in(ref.name) for flavor in FLAVORS.values())]


def find_extension(session: Session) -> Object | None:
    """The operator as OLM v1 installs it."""
    try:
        found = session.client.list(EXTENSION)
    except Forbidden:
        return None
    return next((item for item in found if _package_of(item) in BY_PACKAGE), None)


def _package_of(extension: Object) -> str:
    return str(dig(extension, "spec", "source", "catalog", "packageName"))


def describe_extension(extension: Object) -> Object:
    return {
        "flavor": BY_PACKAGE[_package_of(extension)].name,
        "namespace": dig(extension, "spec", "namespace"),
        "channel": next(iter(dig(extension, "spec", "source", "catalog", "channels", default=[])), None),
        "version": dig(extension, "status", "install", "bundle", "version"),
    }


def check_no_extension(session: Session) -> None:
    if extension := find_extension(session):
        raise Failure(
            f"OLM v1 has installed {_package_of(extension)} as {EXTENSION.ref_of(extension)}, so the operator has no "
            "Subscription and must not get one. Change it in that ClusterExtension, and leave out this task; "
            "gitops.argocd.instance works without it."
        )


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
    try:
        if operator_csvs(session) or any(
            item["spec"]["name"] in BY_PACKAGE for item in session.client.list(SUBSCRIPTION)
        ):
            return False
        deployments = session.client.list(DEPLOYMENT, metadata_only=True)
    except Forbidden:
        return False
    marks = [mark for item in deployments for mark in (item["metadata"]["name"], *labels_of(item).values())]
    return not any(name in mark for mark in marks for name in _OPERATOR_NAMES) and not find_extension(session)


def why_no_operator_runs(session: Session) -> str | None:
    """The cause and the next step. None if one runs, is on its way, or cannot be seen."""
    try:
        subscription = find_subscription(session)
        if subscription is None:
            absent = "The cluster has no Argo CD operator. Install one with gitops.argocd.subscription"
            return absent if _has_no_operator(session) else None
        state = read_olm_state(session, subscription)
        if state.csv is None:
            waits = f"{SUBSCRIPTION.ref_of(subscription)} waits for approval. Finish it with gitops.argocd.subscription"
            return state.lost_csv or (waits if state.proposed else None)
        for ref in state.deployments:
            deployment = session.client.get(ref)
            if deployment is None or dig(deployment, "status", "availableReplicas"):
                continue
            if dig(deployment, "spec", "replicas") == 0:
                return f"The operator's {ref} is scaled to 0. Scale it up"
            if stuck := stuck_pod(session, deployment):
                return f"The operator does not run: {stuck}. Fix that"
    except Forbidden:
        return None
    return None
