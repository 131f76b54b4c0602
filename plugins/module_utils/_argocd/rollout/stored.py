"""A rollout's Applications as the cluster holds them, and the sources whose commits a round pins."""

from __future__ import annotations

from collections.abc import Iterable

from ..._kube.objects import Object, Ref, dig, stated
from ..._kube.ownership import OWNER
from ..._kube.session import Session
from ..application_checks import sources_of
from ..kinds import APPLICATION
from .definition import digest


def brief(application: Object) -> Object:
    """Keeps of the status only what says where the Application stands."""
    if status := application.get("status"):
        progress = status.get("operationState") or {}
        sync = status.get("sync") or {}
        application["status"] = {
            "history": (status.get("history") or [])[-1:],
            "health": {"status": dig(status, "health", "status")},
            "sync": {key: sync.get(key) for key in ("status", "revision", "revisions")},
            "operationState": stated(
                startedAt=progress.get("startedAt"),
                operation={"initiatedBy": dig(progress, "operation", "initiatedBy")},
            ),
        }
    return application


def owned_applications(session: Session, rollout: str, namespaces: Iterable[str | None]) -> dict[Ref, Object]:
    return {
        APPLICATION.ref_of(application): application
        for namespace in dict.fromkeys(namespaces)
        for application in session.client.list(APPLICATION, namespace, selector=f"{OWNER}={rollout}", trim=brief)
    }


def repository_of(source: Object) -> tuple[str, str]:
    url = str(source.get("repoURL") or "").strip().lower().rstrip("/").removesuffix(".git")
    return url, source.get("chart") or ""


def source_keys(spec: Object | None) -> tuple[str, ...]:
    """One for each source. Sources with the same repository and revision share a key, and so a commit."""
    return tuple(digest([*repository_of(item), item.get("targetRevision") or "HEAD"]) for item in sources_of(spec))
