"""The life of an operation: start, retries, termination and history, and when auto-sync asks for one."""

from __future__ import annotations

import time
from datetime import datetime, timezone

from ..api import Json
from ..values import TIME, dig, now
from . import projects, syncing, windows
from .comparison import Comparison, Subject
from .objects import ConditionError, is_confirmed, listed, per_source, seconds, sources_of, typed

FINISHED = ("Succeeded", "Failed", "Error")


def advance(subject: Subject) -> Json | None:
    """The merge patch for the operation's next step, or None while it waits to retry."""
    app = subject.app
    state = dig(app, "status", "operationState")
    if not state or state.get("phase") in FINISHED:
        # Like the real controller, this merges into an earlier state that the client left behind.
        operation = {"initiatedBy": {}, "retry": {}, **typed(app["operation"])}
        started = {"operation": operation, "phase": "Running", "startedAt": now(), "finishedAt": None}
        return {"status": {"operationState": started}}
    if state["phase"] == "Running" and state.get("finishedAt"):
        if time.time() < _retry_at(state):
            return None
        retrying = {
            "finishedAt": None,
            "syncResult": None,
            "message": f"Retrying operation. Attempt #{_retries(state)}",
        }
        return {"status": {"operationState": retrying}}
    return _conclude(app, state, _attempt(subject, state))


def _attempt(subject: Subject, state: Json) -> Json:
    app, sync = subject.app, state["operation"].get("sync")
    if sync is None:
        return {"phase": "Error", "message": "invalid operation request: no operation specified"}
    try:
        project = projects.project_of(app, subject.settings)
    except ConditionError as error:
        return {"phase": "Error", "message": f"Failed to load application project: {error}"}
    spec = typed(app["spec"])
    sources = listed(sync, "source") or sources_of(spec)
    result = {"revision": "", "source": {"repoURL": ""}, **per_source(spec, "source", sources)}
    if not windows.can_sync(project, app, manual=not dig(state, "operation", "initiatedBy", "automated")):
        return {"phase": state["phase"], "message": "Sync operation blocked by sync window", "syncResult": result}

    requested = listed(state.get("syncResult") or {}, "revision") or listed(sync, "revision")
    comparison = subject.compare(sources, requested)
    revisions = requested if comparison.error else comparison.revisions
    result |= per_source(spec, "revision", revisions) if revisions else {}
    invalid = [one for one in app["status"].get("conditions", []) if one["type"] == "InvalidSpecError"]
    if invalid or comparison.error:
        message = f"InvalidSpecError: {invalid[0]['message']}" if invalid else f"ComparisonError: {comparison.error}"
        return {"phase": "Error", "message": message, "syncResult": result}
    if state["phase"] == "Terminating":
        return {"phase": "Failed", "message": "Operation terminated", "syncResult": result}
    confirmed = is_confirmed(app, state["startedAt"])
    phase, message, results = syncing.attempt(subject, project, sync, comparison.resources, confirmed)
    return {"phase": phase, "message": message, "syncResult": {**result, "resources": results or None}}


def _conclude(app: Json, state: Json, update: Json) -> Json:
    if update["phase"] not in FINISHED:
        return {"status": {"operationState": update}}
    update["finishedAt"] = now()
    retries, limit = _retries(state), dig(state, "operation", "retry", "limit") or 0
    if update["phase"] != "Succeeded" and state["phase"] != "Terminating" and (retries < limit or limit < 0):
        update.update(phase="Running", retryCount=retries + 1)
        moment = time.strftime("%I:%M%p", time.gmtime(_retry_at({**state, **update}))).lstrip("0")
        update["message"] += f". Retrying attempt #{retries + 1} at {moment}."
        return {"status": {"operationState": update}}
    if update["phase"] != "Succeeded" and retries:
        update["message"] += f" (retried {retries} times)."
    status: Json = {"operationState": update}
    sync = state["operation"].get("sync", {})
    if update["phase"] == "Succeeded" and not sync.get("dryRun") and not sync.get("resources"):
        status["history"] = _history(app, state, update["syncResult"])
    return {"operation": None, "status": status}


def _history(app: Json, state: Json, result: Json) -> list[Json]:
    history = app["status"].get("history") or []
    entry = {
        **{key: value for key, value in result.items() if key != "resources" and value},
        "id": history[-1]["id"] + 1 if history else 0,
        "deployStartedAt": state["startedAt"],
        "deployedAt": now(),
        "initiatedBy": state["operation"].get("initiatedBy", {}),
    }
    limit = app["spec"].get("revisionHistoryLimit", 10)
    return [*history, entry][-limit:] if limit > 0 else []


def _retries(state: Json) -> int:
    return int(state.get("retryCount", 0))


def _retry_at(state: Json) -> float:
    backoff = dig(state, "operation", "retry", "backoff") or {}
    pause = seconds(backoff.get("duration", "5s")) * backoff.get("factor", 2) ** _retries(state)
    failed_at = datetime.strptime(state["finishedAt"], TIME).replace(tzinfo=timezone.utc).timestamp()
    return failed_at + float(min(pause, seconds(backoff.get("maxDuration", "3m"))))


def auto_sync(app: Json, project: Json, comparison: Comparison) -> Json | None:
    """The operation that auto-sync starts after this comparison, if any."""
    spec = typed(app["spec"])
    policy = spec.get("syncPolicy", {})
    automated = policy.get("automated")
    if automated is None or automated.get("enabled") is False or app.get("operation") or comparison.error:
        return None
    differing = [one for one in comparison.resources if one.counts and not one.synced]
    drifted = [one for one in differing if one.target or automated.get("prune")]
    if not drifted or app["metadata"].get("deletionTimestamp") or not windows.can_sync(project, app, manual=False):
        return None

    sync = {**per_source(spec, "revision", comparison.revisions), **per_source(spec, "source", sources_of(spec))}
    revisions = f"[{' '.join(comparison.revisions)}]"
    last = dig(app, "status", "operationState") or {}
    if all(dig(last, "syncResult", key) == value for key, value in sync.items()):
        if last["phase"] != "Succeeded":
            raise ConditionError("SyncError", f"Failed last sync attempt to {revisions}: {last.get('message')}")
        if not automated.get("selfHeal"):
            return None
        sync["resources"] = [{"group": one.ref.group, "kind": one.ref.kind, "name": one.ref.name} for one in drifted]
    if not automated.get("allowEmpty") and not any(resource.target for resource in comparison.resources):
        message = f"Skipping sync attempt to {revisions}: auto-sync will wipe out all resources"
        raise ConditionError("SyncError", message)
    sync |= {"prune": automated.get("prune"), "syncOptions": policy.get("syncOptions")}
    return dict(typed({"sync": sync, "initiatedBy": {"automated": True}, "retry": policy.get("retry", {"limit": 5})}))
