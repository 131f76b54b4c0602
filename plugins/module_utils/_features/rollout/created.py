"""Which resources a release created, and so may be deleted on the way back."""

from __future__ import annotations

import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass

from ..._base.errors import Failure, Forbidden
from ..._base.fields import Object, dig
from ..._instance.registry import destination
from ..._kube.objects import Kind
from ..._kube.session import Session
from ..._model.application import operation_of, resource_name
from ..._model.sync import INITIATOR
from .snapshots import Snapshot, operated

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

# A start and an end, which is None for "until now".
Period = tuple[str, "str | None"]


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


def applied_by_last_sync(application: Object, since: str) -> dict[Applied, bool | None]:
    """What a release's sync wrote that may be deleted, and whether it created that. None if it does not say.

    `since` is when the last operation before the release had started.
    """
    progress = dig(application, "status", "operationState", default={})
    initiator = dig(progress, "operation", "initiatedBy", default={})
    is_waves = initiator.get("username") == INITIATOR or initiator.get("automated")
    if not is_waves or progress.get("startedAt") == since:
        return {}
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
    listed = _listed(application) if is_retry else []
    found = {**dict.fromkeys(listed), **{_applied(item): _is_new(item, is_retry) for item in written}}
    return _deletable(application, found)


def _deletable(application: Object, found: dict[Applied, bool | None]) -> dict[Applied, bool | None]:
    guarded = {_identity(item) for item in _resources(application) if item.get("requiresDeletionConfirmation")}
    return {
        one: is_new
        for one, is_new in found.items()
        if (one.group, one.kind) not in _HOLDS_DATA and _identity(one.selection()) not in guarded
    }


def deployed_resources(application: Object) -> list[str]:
    """By its last sync where that tells, since the status may already list those of a later commit."""
    results = dig(application, "status", "operationState", "syncResult", "resources", default=[])
    is_whole = (operation := operation_of(application)) is not None and operation.succeeded and operation.whole
    # A result gives a namespace even to what has none.
    items = [*results, *({**item, "namespace": ""} for item in results)] if is_whole else _resources(application)
    listed = set(map(_identity, _resources(application)))
    return sorted({"/".join(_identity(item)) for item in items if _identity(item) in listed})


def kept_resources(application: Object | None) -> list[str]:
    """What the last sync found beside its commit's resources, and is still there."""
    present = set(map(_identity, _resources(application)))
    results = dig(application, "status", "operationState", "syncResult", "resources", default=[])
    return sorted(
        resource_name(item) for item in results if item.get("status") == "PruneSkipped" and _identity(item) in present
    )


def _is_new(result: Object, is_retry: bool) -> bool | None:
    message = str(result.get("message", ""))
    said = set(re.findall(rf"/{re.escape(result.get('name', ''))} (\w+)", message))
    # Roles and bindings are reconciled first, which creates them, and then applied.
    if "created" in said or "reconciliation required create" in message:
        return True
    return False if said & _EXISTED and not is_retry else None


def _resources(application: Object | None) -> list[Object]:
    return list(dig(application, "status", "resources", default=[]))


def _listed(application: Object) -> list[Applied]:
    return [_applied(item) for item in _resources(application) if not item.get("hook")]


def _identity(item: Object) -> tuple[str, ...]:
    return tuple(item.get(key) or "" for key in ("group", "kind", "namespace", "name"))


def _applied(item: Object) -> Applied:
    return Applied(*(item.get(key) or "" for key in ("group", "kind", "namespace", "name", "version")))


def created_by_wave(
    session: Session, namespace: str, application: Object, before: Snapshot, *, prune: bool
) -> set[Applied]:
    found = applied_by_last_sync(application, before.operated)
    created = _created(session, namespace, before.cluster, found, [_last_sync(application)], prune=prune)
    if found and (earlier := _unfinished_syncs(application, before)):
        # What those created, the last sync only found.
        others = _deletable(application, {one: None for one in (*found, *_listed(application)) if one not in created})
        created |= _created(session, namespace, before.cluster, others, earlier, prune=False)
    return created


def _last_sync(application: Object) -> Period:
    return operated(application), dig(application, "status", "operationState", "finishedAt")


def _earlier_syncs(application: Object, before: Snapshot) -> dict[Period, str | None]:
    """Those between the snapshot and the last, with who started each. The history lacks any that failed."""
    return {
        (entry["deployStartedAt"], entry["deployedAt"]): dig(entry, "initiatedBy", "username")
        for entry in dig(application, "status", "history", default=[])
        if before.operated < entry.get("deployStartedAt", "") < operated(application)
    }


def _unfinished_syncs(application: Object, before: Snapshot) -> list[Period]:
    """Those of earlier runs of the wave."""
    return [sync for sync, user in _earlier_syncs(application, before).items() if before.operated and user == INITIATOR]


def created_since(
    session: Session, namespace: str, application: Object, before: Snapshot, had: Container[str], *, prune: bool
) -> set[Applied]:
    """By any number of syncs since a release, which `had` these of `deployed_resources`."""
    if operated(application) <= before.operated:
        return set()
    said = applied_by_last_sync(application, before.operated)
    # While its cluster is down, the status lists nothing.
    known = _listed(application) or [one for one, is_new in said.items() if is_new]
    added = [one for one in known if "/".join(_identity(one.selection())) not in had]
    # What the last sync found there, an earlier one may have created.
    found = _deletable(application, {one: said.get(one) or None for one in added})
    syncs = [*_earlier_syncs(application, before), _last_sync(application)]
    return _created(session, namespace, before.cluster, found, syncs, prune=prune)


def _created(
    session: Session,
    namespace: str,
    cluster: str,
    found: dict[Applied, bool | None],
    syncs: list[Period],
    *,
    prune: bool,
) -> set[Applied]:
    """Where a sync's result does not say, the cluster is asked. What stays unknown counts only with `prune`.

    What came into being between two syncs is somebody else's.
    """
    if unknown := [one for one, is_new in found.items() if is_new is None]:
        with suppress(Failure), destination(session, namespace, cluster) as there:
            for one in unknown:
                if born := _creation_time(there, one):
                    found[one] = any(start <= born <= (end or born) for start, end in syncs)
    return {one for one, is_new in found.items() if is_new or (is_new is None and prune)}


def _creation_time(cluster: Session, one: Applied) -> str | None:
    served: list[Kind] = cluster.once((Kind, one.api_version), lambda: cluster.client.served(one.api_version))
    for kind in served:
        if kind.name == one.kind:
            with suppress(Forbidden):
                found = cluster.client.get(kind.ref(one.name, one.namespace if kind.namespaced else None))
                return dig(found, "metadata", "creationTimestamp") or None
    return None
