"""One pass of the stand-in over one Application."""

from __future__ import annotations

import time
from dataclasses import dataclass

from ..api import NETWORK_ERRORS, Api, ApiError, Json
from ..values import dig, now
from . import operations, projects
from .comparison import Subject, conditions_after, health_status, status_after
from .destinations import LiveStateError
from .objects import (
    FINALIZER,
    REFRESH,
    ConditionError,
    is_confirmed,
    listed,
    merge_patch,
    normalisation,
    sources_of,
    typed,
)

RESYNC_SECONDS = 120
POLL_SECONDS = 0.5


@dataclass
class Memory:
    """What the stand-in keeps about an Application between passes."""

    compared: Json | None = None
    resync_at: float = 0
    drifted: bool = False


class Pass:
    def __init__(self, api: Api, subject: Subject, memory: Memory) -> None:
        self._api = api
        self._subject = subject
        self._memory = memory

    @property
    def app(self) -> Json:
        return self._subject.app

    def run(self) -> float:
        """Return the seconds until the next pass, unless an event comes first."""
        if self.app["metadata"].get("deletionTimestamp") and not self.app.get("operation"):
            self._finalize()
            return POLL_SECONDS
        requested = self.app.get("operation")
        self._refresh_if_due()
        if requested and (patch := operations.advance(self._subject)):
            self._write(patch)
            if not self.app.get("operation"):
                # Until the next pass, sync and health still describe the time before this operation.
                self._memory.resync_at = 0
        return POLL_SECONDS if self.app.get("operation") else max(self._memory.resync_at - time.monotonic(), 0.1)

    def _refresh_if_due(self) -> None:
        memory = self._memory
        asked = dig(self.app, "metadata", "annotations", REFRESH) is not None
        latest = asked or memory.compared != self._compared() or time.monotonic() >= memory.resync_at
        if latest or memory.drifted:
            memory.compared, memory.drifted = None, False
            self._refresh(latest)
            memory.compared = self._compared()
        else:
            self._check_project()
        if latest:
            memory.resync_at = time.monotonic() + RESYNC_SECONDS

    def _compared(self) -> Json:
        """The part of the spec whose change causes a comparison. A new project alone causes none."""
        spec: Json = self.app["spec"]
        if dig(self.app, "status", "health", "status") == "Unknown":
            return spec
        automated = dig(spec, "syncPolicy", "automated")
        return {**spec, "project": None, "syncPolicy": automated}

    def _check_project(self) -> None:
        """A missing project is reported at once, beside a sync status and health that stay as they were."""
        try:
            projects.project_of(self.app, self._subject.settings)
        except ConditionError as error:
            before = dig(self.app, "status", "conditions") or []
            others = [(one["type"], one["message"]) for one in before if one["type"] != error.condition]
            self._write_status({}, [*others, (error.condition, str(error))])

    def _refresh(self, latest: bool) -> None:
        subject = self._subject
        try:
            project = projects.project_of(self.app, subject.settings)
            projects.validate(self.app["spec"], project, subject.settings)
        except ConditionError as error:
            status = {"sync": self._unknown_sync(), "health": health_status(self.app, "Unknown")}
            self._write_status(status, [(error.condition, str(error))])
            return
        if tidying := normalisation(self.app["spec"]):
            self._write({"spec": tidying})

        revisions = [] if latest else listed(dig(self.app, "status", "sync") or {}, "revision")
        comparison = subject.compare(sources_of(self.app["spec"]), revisions)
        conditions = conditions_after(subject, comparison)
        try:
            if operation := operations.auto_sync(self.app, project, comparison):
                spec = merge_patch(self.app["spec"], typed(self.app["spec"]))
                # A merge patch cannot carry a null inside Helm values, so such a spec is left as it is.
                keep = any(dig(source, "helm", "valuesObject") for source in sources_of(self.app["spec"]))
                self._write({"operation": operation, "status": {"operationState": None}, "spec": {} if keep else spec})
        except ConditionError as error:
            conditions.append((error.condition, str(error)))
        self._write_status(
            {**status_after(subject, comparison), **({"reconciledAt": now()} if latest else {})}, conditions
        )

    def _unknown_sync(self) -> Json:
        return {**(dig(self.app, "status", "sync") or {}), "status": "Unknown"}

    def _finalize(self) -> None:
        finalizers = self.app["metadata"].get("finalizers", [])
        others = [finalizer for finalizer in finalizers if finalizer.partition("/")[0] != FINALIZER]
        if others == finalizers:
            return
        try:
            projects.project_of(self.app, self._subject.settings)
            if self._delete_resources():
                self._write({"metadata": {"finalizers": others}})
        except (ConditionError, LiveStateError, *NETWORK_ERRORS) as error:
            self._write_status({}, [("DeletionError", str(error))])

    def _delete_resources(self) -> bool:
        """Whether nothing is left. With its cluster gone, what the Application deployed is orphaned."""
        try:
            api = self._subject.destination().api
        except ConditionError:
            return True
        try:
            owned = [one for one in self._subject.read([]) if one.ref.kind != "CustomResourceDefinition"]
            doomed = [resource.ref for resource in owned if not resource.has_option("Delete=false")]
            is_guarded = any(resource.has_option("Delete=confirm") for resource in owned)
            if is_guarded and not is_confirmed(self.app, self.app["metadata"]["deletionTimestamp"]):
                return False
            for ref in doomed:
                api.delete(ref.full_kind, ref.name, ref.namespace)
        except ApiError as error:
            raise LiveStateError(error) from error
        return not doomed

    def _write_status(self, fields: Json, conditions: list[tuple[str, str]]) -> None:
        before = self.app.get("status", {})
        known = {(one["type"], one["message"]): one for one in before.get("conditions", [])}
        fresh = [{"type": kind, "message": message, "lastTransitionTime": now()} for kind, message in conditions]
        fields["conditions"] = [known.get((one["type"], one["message"]), one) for one in fresh] or None
        patch: Json = {"status": {key: merge_patch(before.get(key), value) for key, value in fields.items()}}
        annotations = self.app["metadata"].get("annotations", {})
        if REFRESH in annotations:
            patch["metadata"] = {"annotations": {REFRESH: None} if len(annotations) > 1 else None}
        if "metadata" in patch or any(before.get(key) != value for key, value in fields.items()):
            self._write(patch)

    def _write(self, patch: Json) -> None:
        metadata = self.app["metadata"]
        patch.setdefault("metadata", {})["resourceVersion"] = metadata["resourceVersion"]
        self._subject.app = self._api.patch("Application", metadata["name"], metadata["namespace"], patch)
