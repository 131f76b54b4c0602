"""What the doctor reads of an Application beyond its outline, and Argo CD's messages about it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from ..._base.errors import InvalidInput
from ..._base.fields import Object, dig, maps_at, text_at, texts_at
from ..._base.times import parse_time
from ..._kube.goals import owner_of
from ..._kube.objects import annotations_of, labels_of, last_applied
from ..._model.application import TRACKING_ID, Application, commits_of, resource_name, without_secret_data
from ..._model.application_spec import check_complete
from ..._model.kinds import SNAPSHOT
from ..._model.symptoms import Symptom, symptoms_in
from ..._model.upgrade_notes import Use, use_of

_LONGEST_MESSAGE = 1200
_MOST_REPORTS = 20
# What a message of each type means if it is not a known one.
_FALLBACKS = {"InvalidSpecError": "application-invalid", "SyncError": "sync-failed", "DeletionError": "deletion-stuck"}

# A fleet's Applications repeat most of their values, so they keep one copy. The second takes JSON text.
_shared = lru_cache(maxsize=1024)(lambda value: value)
_shared_json = lru_cache(maxsize=1024)(json.loads)


class Deployed(NamedTuple):
    """One cluster-wide resource, or an Application's resources of one kind in one namespace."""

    group: str
    version: str
    kind: str
    namespace: str
    name: str
    differs: bool
    to_prune: bool


class Report(NamedTuple):
    """One of Argo CD's messages."""

    message: str
    symptoms: tuple[Symptom, ...]
    from_sync: bool


@dataclass(eq=False, slots=True)
class Examined(Application):
    labels: dict[str, str] = field(default_factory=dict)
    created: datetime | None = None
    # What would undo a direct edit.
    manager: str = ""
    # The rollout whose round has reached it.
    rollout: str = ""
    malformed: bool = False
    use: Use | None = None

    sync_options: tuple[str, ...] = ()
    auto_prune: bool = False
    meant_manual: bool = False
    hides_source: bool = False
    gap: str = ""

    has_status: bool = False
    reconciled: datetime | None = None
    degraded: tuple[str, ...] = ()
    resources: tuple[Deployed, ...] = ()
    awaits_approval: bool = False
    reports: tuple[Report, ...] = ()
    busy_since: datetime | None = None
    busy_with: str = ""

    def symptoms(self, finding_id: str) -> list[Symptom]:
        return [symptom for report in self.reports for symptom in report.symptoms if symptom.id == finding_id]

    def namespaces(self) -> list[str]:
        """Those that it is known to deploy to. Until Argo CD lists its resources, its destination is the best guess."""
        names = [resource.namespace for resource in self.resources] if self.resources else [self.dest_namespace]
        return [name for name in dict.fromkeys(names) if name]


def examine(obj: Object) -> Examined:
    app = Examined.outline(obj)
    app.labels, app.policy = _shared_json(json.dumps(labels_of(obj))), _shared_json(json.dumps(app.policy))
    app.owners = tuple(_shared_json(json.dumps(owner)) for owner in app.owners)
    app.destination = {key: intern(text_at(app.destination, key)) for key in ("server", "name", "namespace")}
    try:
        _read_metadata(app, obj)
        _read_spec(app, obj["spec"])
        _read_status(app, obj.get("status") or {})
        app.use = use_of(obj)
    except (AttributeError, LookupError, TypeError, ValueError):
        app.malformed = True
    app.finalizers, app.urls, app.sync_options = _shared((app.finalizers, app.urls, app.sync_options))
    return app


def _read_metadata(app: Examined, obj: Object) -> None:
    annotations = annotations_of(obj)
    app.created = parse_time(obj["metadata"].get("creationTimestamp"))
    app.rollout = (owner_of(obj) or "") if SNAPSHOT in annotations else ""
    if parent := annotations.get(TRACKING_ID, "").partition(":")[0]:
        app.manager = f"the source of the Application {parent}"
    for name in app.applicationsets:
        app.manager = intern(f"the ApplicationSet {name}")
    switch = ("spec", "syncPolicy", "automated")
    if dig(obj, *switch) is not None and dig(obj, *switch, "enabled") is None:
        app.meant_manual = dig(last_applied(obj), *switch, "enabled") is False


def _read_spec(app: Examined, spec: Object) -> None:
    if hydrator := spec.get("sourceHydrator"):
        app.urls = tuple(filter(None, [intern(text_at(hydrator, "drySource", "repoURL"))]))
    app.sync_options = tuple(map(intern, texts_at(spec, "syncPolicy", "syncOptions")))
    app.auto_prune = app.auto_sync and bool(spec["syncPolicy"]["automated"].get("prune"))
    app.hides_source = bool(spec.get("sources") and dig(spec, "source", "repoURL"))
    try:
        check_complete(app.ref, spec)
    except InvalidInput as error:
        app.gap = str(error).partition(". ")[0]


def _read_status(app: Examined, status: Object) -> None:
    resources = [item for item in maps_at(status, "resources") if not item.get("hook")]
    app.has_status = bool(dig(status, "sync", "status") or status.get("conditions"))
    app.reconciled = parse_time(status.get("reconciledAt"))
    app.resources = _shared(_deployed(resources))
    app.awaits_approval = any(item.get("requiresDeletionConfirmation") for item in resources)
    if app.health == "Degraded":
        degraded = [item for item in resources if dig(item, "health", "status") == "Degraded"]
        app.degraded = tuple(resource_name(item) for item in degraded[:5])
    app.reports = tuple(dict.fromkeys([*_conditions(status), *_operation(status)]))[:_MOST_REPORTS]
    state = status.get("operationState") or {}
    if app.busy and state.get("phase") in ("Running", "Terminating"):
        app.busy_since, app.busy_with = parse_time(state.get("startedAt")), shortened(text_at(state, "message"))


def _deployed(resources: list[Object]) -> tuple[Deployed, ...]:
    found: dict[tuple[object, ...], Deployed] = {}
    for item in resources:
        group, kind, namespace = item.get("group", ""), item.get("kind", ""), item.get("namespace", "")
        name, differs = item.get("name", ""), item.get("status") != "Synced"
        to_prune = bool(item.get("requiresPruning"))
        key = (group, kind, namespace, "" if namespace else name, to_prune)
        if key not in found or (differs and not found[key].differs):
            group, version, kind, namespace, name = map(intern, (group, item.get("version", ""), kind, namespace, name))
            found[key] = Deployed(group, version, kind, namespace, name, differs, to_prune)
    return tuple(found.values())


def _conditions(status: Object) -> Iterator[Report]:
    has_operation = bool(dig(status, "operationState", "message"))
    for condition in maps_at(status, "conditions"):
        kind = text_at(condition, "type")
        # It repeats the operation's message.
        if not (kind == "SyncError" and has_operation and "sync attempt" in text_at(condition, "message")):
            fallback = _FALLBACKS.get(kind, "application-error" if kind.endswith("Error") else "")
            yield _report(text_at(condition, "message"), fallback, kind == "SyncError")


def _operation(status: Object) -> Iterator[Report]:
    state = status.get("operationState") or {}
    has_failed = state.get("phase") in ("Failed", "Error")
    if not has_failed and state.get("phase") != "Running":
        return
    if has_failed and dig(status, "sync", "status") == "Synced":
        # What is in sync anyway failed at most in a hook, which counts only for the present revision.
        hooks = [item for item in maps_at(state, "syncResult", "resources") if item.get("hookType")]
        is_present = commits_of(state.get("syncResult")) == commits_of(status["sync"])
        if not (is_present and any(item.get("hookPhase") in ("Failed", "Error") for item in hooks)):
            return
    lines = [text_at(state, "message")]
    for item in maps_at(state, "syncResult", "resources"):
        is_failure = item.get("status") == "SyncFailed" or item.get("hookPhase") in ("Failed", "Error")
        if is_failure and text_at(item, "message") not in lines[0]:
            lines.append(f"{resource_name(item)}: {text_at(item, 'message')}")
    report = _report("\n".join(lines), "sync-failed" if has_failed else "", True)
    if report.symptoms:
        yield report


@lru_cache(maxsize=256)
def _report(message: str, fallback: str, from_sync: bool) -> Report:
    symptoms = symptoms_in(message) or ([Symptom(fallback)] if fallback else [])
    return Report(shortened(message), tuple(symptoms), from_sync)


def shortened(message: str) -> str:
    """Whole words from both ends, since half a secret could not be masked."""
    message = without_secret_data(message)
    if len(message) <= _LONGEST_MESSAGE:
        return message.strip()
    half = _LONGEST_MESSAGE // 2
    return f"{message[:half].rpartition(' ')[0]} … {message[-half:].partition(' ')[2]}"
