"""The module `application_info`."""

from __future__ import annotations

from ..._apps.selection import SelectionOptions
from ..._base.fields import Object, dig
from ..._instance.discovery import find_namespace
from ..._kube.objects import labels_of
from ..._kube.session import Session
from ..._model.application import Operation, application_of, commits_of, without_secret_data
from ..._model.kinds import APPLICATION
from ..._model.status import deployed_of


def describe_applications(session: Session, options: SelectionOptions) -> Object:
    namespace = options.app_namespace or find_namespace(session, options.namespace)
    if namespace is None:
        return {"applications": []}
    filters = {"name": options.name, "selector": options.selector}
    return {"applications": session.client.list(APPLICATION, namespace, trim=summary_of, **filters)}


def summary_of(app: Object) -> Object:
    state = application_of(app, history=True)
    deployed = deployed_of(app, state)
    conditions = dig(app, "status", "conditions", default=[])
    return {
        "name": state.ref.name,
        "namespace": state.ref.namespace,
        "project": state.project,
        "labels": labels_of(app),
        "spec": app.get("spec") or {},
        "sync": state.sync,
        "health": state.health,
        "stale": not state.compared,
        "deleting": state.deleting,
        "reconciled_at": dig(app, "status", "reconciledAt"),
        "revision": next(iter(deployed.commits), None),
        "revisions": list(deployed.commits),
        "partial_revisions": list(deployed.partly),
        "compared_revision": next(iter(state.commits), None),
        "compared_revisions": list(state.commits),
        "conditions": [
            {"type": item.get("type"), "message": without_secret_data(item.get("message", ""))} for item in conditions
        ],
        "operation": state.operation and _operation_summary(state.operation),
        "history": [
            {"id": entry.get("id", 0), "revisions": list(commits_of(entry)), "deployed_at": entry.get("deployedAt")}
            for entry in state.history
        ],
    }


def _operation_summary(operation: Operation) -> Object:
    return {
        "phase": operation.phase or "Pending",
        "message": operation.message,
        "initiated_by": operation.initiator,
        "started_at": operation.started_at or None,
        "revisions": list(operation.commits),
        "failures": list(operation.failures),
    }
