"""A rollout's Applications as the cluster holds them."""

from __future__ import annotations

from collections.abc import Iterable

from ..._kube.objects import Object, Ref, dig, stated
from ..._kube.ownership import OWNER
from ..._kube.session import Session
from ..kinds import APPLICATION
from ..sync.state import operation_of


def brief(application: Object) -> Object:
    """Keeps of the status only what says where the Application stands."""
    if status := application.get("status"):
        progress = status.get("operationState") or {}
        sync = status.get("sync") or {}
        application["status"] = {
            "history": [last_deployment(application)],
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


def last_deployment(application: Object) -> Object:
    """Its sources and commits. With 'revisionHistoryLimit: 0', only the last operation has them."""
    return dict((dig(application, "status", "history") or [_whole_sync(application)])[-1])


def _whole_sync(application: Object) -> Object:
    operation = operation_of(application)
    result = dig(application, "status", "operationState", "syncResult", default={})
    is_deployed = operation is not None and operation.succeeded and operation.whole
    return {key: result[key] for key in ("source", "sources", "revision", "revisions") if is_deployed and key in result}
