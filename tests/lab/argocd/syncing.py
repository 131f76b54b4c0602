"""One attempt at a sync: checks, then the waves in order."""

from __future__ import annotations

from typing import NamedTuple

from ..api import ApiError, Json
from ..values import dig
from . import projects
from .comparison import Subject
from .destinations import Destination
from .resources import Resource


class Outcome(NamedTuple):
    phase: str
    message: str
    results: list[Json]


def attempt(subject: Subject, project: Json, sync: Json, resources: list[Resource], confirmed: bool) -> Outcome:
    destination = subject.destination()
    resources = [resource for resource in resources if _selected(resource, sync.get("resources"))]
    runs_hooks = not sync.get("resources") and dig(sync, "syncStrategy", "apply") is None
    resources = [one for one in resources if not one.hook or (runs_hooks and one.target)]
    for resource in resources if not confirmed else ():
        if resource.target is None and resource.has_option("Prune=confirm"):
            ref = resource.ref
            return Outcome("Running", f"waiting for pruning confirmation of {ref.group}/{ref.kind}/{ref.name}", [])
    checked = [(resource, _refusal(resource, project, destination)) for resource in resources]
    if refused := [_result(resource, "SyncFailed", reason) for resource, reason in checked if reason]:
        return Outcome("Failed", "one or more synchronization tasks are not valid", refused)
    if "CreateNamespace=true" in sync.get("syncOptions", []) and not sync.get("dryRun"):
        try:
            _create_namespace(destination, subject.app["spec"]["destination"].get("namespace"))
        except ApiError as error:
            return Outcome("Failed", f"one or more objects failed to apply, reason: {error}", [])

    results: list[Json] = []
    waves = sorted({resource.wave for resource in resources})
    for wave in waves:
        tasks = sorted((one for one in resources if one.wave == wave), key=lambda one: one.ref.kind != "Namespace")
        results += [_run(resource, destination, sync) for resource in tasks]
        if reasons := [result["message"] for result in results if result["status"] == "SyncFailed"]:
            return Outcome("Failed", f"one or more objects failed to apply, reason: {','.join(reasons)}", results)
        if wave != waves[-1] and not sync.get("dryRun") and (outcome := _await_health(tasks, results)):
            return outcome
    return Outcome("Succeeded", "successfully synced (all tasks run)", results)


def _selected(resource: Resource, selection: list[Json] | None) -> bool:
    ref = resource.ref
    return not selection or any(
        (one.get("group", ""), one["kind"], one["name"]) == (ref.group, ref.kind, ref.name)
        and one.get("namespace", "") in ("", ref.namespace)
        for one in selection
    )


def _refusal(resource: Resource, project: Json, destination: Destination) -> str | None:
    ref = resource.ref
    if not resource.served:
        return (
            f"The Kubernetes API could not find {ref.group}/{ref.kind} for requested resource {ref.namespace}/"
            f'{ref.name}. Make sure the "{ref.kind}" CRD is installed on the destination cluster.'
        )
    if not projects.permits_kind(project, ref.group, ref.kind, bool(ref.namespace)):
        return f"resource {ref.group}:{ref.kind} is not permitted in project {project['name']}"
    if ref.namespace and not projects.permits_destination(project, destination.secret, ref.namespace):
        return f"namespace {ref.namespace} is not permitted in project '{project['name']}'"
    return None


def _create_namespace(destination: Destination, name: str | None) -> None:
    if name and destination.api.get("Namespace", name) is None:
        try:
            destination.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        except ApiError as error:
            if error.status != 409:
                raise


def _run(resource: Resource, destination: Destination, sync: Json) -> Json:
    ref = resource.ref
    try:
        if resource.target is not None:
            word = "configured (dry run)" if sync.get("dryRun") else resource.apply(destination.api)
            return _result(resource, "Synced", f"{f'{ref.kind.lower()}.{ref.group}'.rstrip('.')}/{ref.name} {word}")
        if not sync.get("prune"):
            return _result(resource, "PruneSkipped", "ignored (requires pruning)")
        if resource.has_option("Prune=false"):
            return _result(resource, "PruneSkipped", "ignored (no prune)")
        if not sync.get("dryRun"):
            destination.api.delete(ref.full_kind, ref.name, ref.namespace)
        return _result(resource, "Pruned", "pruned")
    except ApiError as error:
        return _result(resource, "SyncFailed", str(error))


def _await_health(tasks: list[Resource], results: list[Json]) -> Outcome | None:
    for resource, result in zip(tasks, results[-len(tasks) :], strict=True):
        health, ref = resource.health() or {}, resource.ref
        if dig(health, "status") == "Degraded":
            result.update(hookPhase="Failed", message=health["message"])
            return Outcome("Failed", "one or more synchronization tasks completed unsuccessfully", results)
        if dig(health, "status") in ("Progressing", "Suspended"):
            return Outcome("Running", f"waiting for healthy state of {ref.group}/{ref.kind}/{ref.name}", results)
    return None


def _result(resource: Resource, status: str, message: str) -> Json:
    phase = {"Synced": "Running", "SyncFailed": "Failed"}.get(status, "Succeeded")
    result = {**resource.ref.fields(), "status": status, "message": message, "hookPhase": phase, "syncPhase": "Sync"}
    return {**result, "hookType": resource.hook} if resource.hook else result
