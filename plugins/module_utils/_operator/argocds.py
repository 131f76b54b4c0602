"""Finding the ArgoCD resource that manages a namespace."""

from __future__ import annotations

from .._kube.errors import Failure, listing, suggestion
from .._kube.objects import Object
from .._kube.session import Session
from .kinds import ARGOCD


def find_argocd(session: Session, namespace: str, name: str | None = None) -> Object | None:
    """None where no operator manages Argo CD, as in an upstream install."""
    found = {obj["metadata"]["name"]: obj for obj in session.client.list(ARGOCD, namespace)}
    if name and found and name not in found:
        raise Failure(f"{ARGOCD.ref(name, namespace)} does not exist. {suggestion(name, found)}")
    if not name and len(found) > 1:
        raise Failure(
            f"The namespace '{namespace}' holds several ArgoCD resources ({listing(found)}), which overwrite each "
            "other's settings. Delete all but one."
        )
    return found.get(name) if name else next(iter(found.values()), None)
