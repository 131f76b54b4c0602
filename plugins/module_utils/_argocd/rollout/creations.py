"""What a wave's sync created, and what a revert may delete of that. Pure."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._kube.objects import Object, dig
from ..sync.operations import INITIATOR
from ..sync.state import resource_name
from .snapshots import Snapshot

# Deleting one of these loses data, or deletes all that it contains or deploys.
_HOLDS_DATA = frozenset(
    {
        ("", "Namespace"),
        ("", "PersistentVolume"),
        ("", "PersistentVolumeClaim"),
        ("apiextensions.k8s.io", "CustomResourceDefinition"),
        ("argoproj.io", "Application"),
        ("argoproj.io", "ApplicationSet"),
        ("objectbucket.io", "ObjectBucketClaim"),
        ("project.openshift.io", "Project"),
        ("project.openshift.io", "ProjectRequest"),
        ("snapshot.storage.k8s.io", "VolumeSnapshot"),
        ("snapshot.storage.k8s.io", "VolumeSnapshotContent"),
    }
)
# kubectl's words in a sync's result. A server-side apply has none, and a message about health replaces them.
_EXISTED = {"configured", "unchanged", "replaced", "reconciled"}


@dataclass(frozen=True, order=True)
class Applied:
    """A resource that a sync wrote."""

    group: str
    kind: str
    namespace: str
    name: str
    version: str

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    def selection(self) -> Object:
        return {"group": self.group, "kind": self.kind, "namespace": self.namespace, "name": self.name}


def applied_by_wave(application: Object, before: Snapshot) -> dict[Applied, bool | None]:
    """What the wave's last sync wrote and a revert may delete, and whether it created that. None if it does not say."""
    progress = dig(application, "status", "operationState", default={})
    initiator = dig(progress, "operation", "initiatedBy", default={})
    is_waves = initiator.get("username") == INITIATOR or initiator.get("automated")
    if not is_waves or progress.get("startedAt") == before.operated:
        return {}
    guarded = {_identity(item) for item in _resources(application) if item.get("requiresDeletionConfirmation")}
    # A retry finds what the first attempt created, and may not get as far.
    is_retry = bool(progress.get("retryCount"))
    results = dig(progress, "syncResult", "resources", default=[])
    # A result gives a namespace even to what has none.
    unscoped = {_identity(item) for item in _resources(application) if not item.get("namespace")}
    written = [
        {**item, "namespace": ""} if _identity({**item, "namespace": ""}) in unscoped else item
        for item in results
        if item.get("status") == "Synced" and not item.get("hookType")
    ]
    listed = [item for item in _resources(application) if is_retry and not item.get("hook")]
    found = {**dict.fromkeys(map(_applied, listed)), **{_applied(item): _is_new(item, is_retry) for item in written}}
    return {
        one: is_new
        for one, is_new in found.items()
        if (one.group, one.kind) not in _HOLDS_DATA and _identity(one.selection()) not in guarded
    }


def left_behind(application: Object | None) -> list[str]:
    """What the last sync found beside its commit's resources, and is still there."""
    present = set(map(_identity, _resources(application)))
    results = dig(application, "status", "operationState", "syncResult", "resources", default=[])
    return sorted(
        resource_name(item) for item in results if item.get("status") == "PruneSkipped" and _identity(item) in present
    )


def without_leftovers(application: Object) -> Object:
    """For judging health: a claim that stays, and that no pod uses any more, may be Pending for good."""
    own = [item for item in _resources(application) if not item.get("requiresPruning")]
    return {**application, "status": {**application.get("status", {}), "resources": own}}


def _is_new(result: Object, is_retry: bool) -> bool | None:
    message = str(result.get("message", ""))
    said = set(re.findall(rf"/{re.escape(result.get('name', ''))} (\w+)", message))
    # Roles and bindings are reconciled first, which creates them, and then applied.
    if "created" in said or "reconciliation required create" in message:
        return True
    return False if said & _EXISTED and not is_retry else None


def _resources(application: Object | None) -> list[Object]:
    return list(dig(application, "status", "resources", default=[]))


def _identity(item: Object) -> tuple[str, ...]:
    return tuple(item.get(key) or "" for key in ("group", "kind", "namespace", "name"))


def _applied(item: Object) -> Applied:
    return Applied(*(item.get(key) or "" for key in ("group", "kind", "namespace", "name", "version")))
