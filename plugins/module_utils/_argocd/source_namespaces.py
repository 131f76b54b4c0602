"""An instance's Applications and ApplicationSets, also those that live in other namespaces."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from .._kube.errors import Forbidden
from .._kube.kinds import CONFIG_MAP
from .._kube.objects import Kind, Object, dig
from .._kube.session import Session
from .discovery import instance_namespaces
from .kinds import APPLICATION, PARAMETERS_MAP
from .patterns import matches_namespace

T = TypeVar("T")


def list_managed(
    session: Session, kind: Kind, namespace: str, argocd: Object | None, keep: Callable[[Object], T]
) -> list[T]:
    """`keep` of each object, taken page by page so that a long list fits in memory."""
    patterns = _patterns(session, kind, namespace, argocd)
    try:
        instances = instance_namespaces(session) if patterns else []

        def kept(obj: Object) -> Object:
            home = obj["metadata"]["namespace"]
            # A wide pattern also matches what another instance handles.
            controller = dig(obj, "status", "controllerNamespace")
            foreign = home in instances or controller not in (None, namespace)
            served = any(matches_namespace(one, home, in_doubt=controller == namespace) for one in patterns)
            ours = home == namespace or (served and not foreign)
            return {"kept": keep(obj)} if ours else {}

        return [item["kept"] for item in session.client.list(kind, None if patterns else namespace, trim=kept) if item]
    except Forbidden:
        if not patterns:
            raise
        raise Forbidden(
            f"The instance in '{namespace}' also handles {kind.plural} in other namespaces, and this user may not "
            f"search for them. Grant 'list' on {kind.plural}, configmaps and argocds in the whole cluster."
        ) from None


def _patterns(session: Session, kind: Kind, namespace: str, argocd: Object | None) -> list[str]:
    if argocd:
        section = ("spec",) if kind == APPLICATION else ("spec", "applicationSet")
        return list(dig(argocd, *section, "sourceNamespaces", default=[]))
    key = "application.namespaces" if kind == APPLICATION else "applicationsetcontroller.namespaces"
    text = dig(session.client.get(CONFIG_MAP.ref(PARAMETERS_MAP, namespace)), "data", key, default="")
    return [pattern.strip() for pattern in text.split(",") if pattern.strip()]
