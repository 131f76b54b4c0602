"""Which namespace holds the Argo CD instance."""

from __future__ import annotations

from .._kube.errors import Failure, Forbidden, listing
from .._kube.kinds import CONFIG_MAP
from .._kube.names import check_namespace
from .._kube.objects import Params
from .._kube.session import Session
from .._operator.kinds import ARGOCD
from .kinds import SETTINGS_MAP

DEFAULT_NAMESPACE = "argocd"
_INSTALL_ADVICE = "Install one with the role gitops.argocd.install, or check 'namespace'."


def instance_namespaces(session: Session) -> list[str]:
    """Every namespace with an ArgoCD resource or an argocd-cm."""
    try:
        found = session.client.list(ARGOCD, metadata_only=True)
        found += session.client.list(CONFIG_MAP, name=SETTINGS_MAP, metadata_only=True)
    except Forbidden:
        raise Forbidden(
            f"This user may not search {session.client.endpoint} for Argo CD. Set 'namespace' or ARGOCD_NAMESPACE."
        ) from None
    return sorted({obj["metadata"]["namespace"] for obj in found})


def find_namespace(session: Session, stated: str | None) -> str | None:
    """The stated namespace, else ARGOCD_NAMESPACE, else the cluster's only instance. None if it has none."""
    if stated:
        return stated
    if from_env := session.env.get("ARGOCD_NAMESPACE"):
        return check_namespace(from_env, "ARGOCD_NAMESPACE")
    found = session.once(instance_namespaces, lambda: instance_namespaces(session))
    if len(found) > 1:
        raise Failure(
            f"{session.client.endpoint} has Argo CD in several namespaces: {listing(found)}. Set 'namespace'."
        )
    return found[0] if found else None


def instance_namespace(session: Session, params: Params) -> str:
    """As `find_namespace`, but only a removal or check mode gets by without an instance."""
    if namespace := find_namespace(session, params.get("namespace")):
        return namespace
    if params.get("state") != "absent":
        problem = f"{session.client.endpoint} has no Argo CD instance"
        if not session.check_mode:
            raise Failure(f"{problem}. Install one with the role gitops.argocd.install, or check the context.")
        session.warn(f"{problem} yet. This prediction assumes one in the namespace '{DEFAULT_NAMESPACE}'.")
    return DEFAULT_NAMESPACE


def require_instance(session: Session, namespace: str, advice: str = _INSTALL_ADVICE) -> None:
    """For a namespace without an ArgoCD resource. Check mode only warns."""
    if session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)) is None:
        session.lacks(f"The namespace '{namespace}' has no Argo CD instance", advice)
