"""What an Application was before a wave touched it. It is kept on the Application, so that it outlasts a kill."""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import asdict, dataclass, field, replace

from ..._kube.fields import read_record, write_record
from ..._kube.goals import Resource
from ..._kube.objects import Object, Ref, annotations_of, clone, dig
from ..application_checks import sources_of
from ..kinds import SNAPSHOT
from ..sync.operations import INITIATOR
from ..sync.state import commits_of, sources_digest
from .stored import repository_of

# etcd stores no larger object.
_MAX_BYTES = 2**21


@dataclass(frozen=True)
class Snapshot:
    round: str
    wave: str
    cluster: str
    # None if the Application did not exist.
    spec: Object | None = None
    # The spec's part of the record of stated fields.
    fields: Object = field(default_factory=dict)
    # Empty if it had deployed nothing.
    commits: list[str] = field(default_factory=list)
    # When its last operation had started.
    operated: str = ""


def snapshot_of(application: Object | None) -> Snapshot | None:
    text = annotations_of(application).get(SNAPSHOT)
    if not text:
        return None
    try:
        return Snapshot(**json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES)))
    except (TypeError, ValueError, zlib.error):
        return None


def snapshots_of_wave(stored: dict[Ref, Object], round_id: str, wave: str) -> dict[Ref, Snapshot]:
    found = {ref: snapshot_of(application) for ref, application in stored.items()}
    return {ref: one for ref, one in found.items() if one and (one.round, one.wave) == (round_id, wave)}


def with_snapshot(application: Resource, blank: Snapshot) -> Resource:
    """The snapshot goes into the same write as the new spec, so there is never one without the other."""

    def keep(current: Object | None, wanted: Object) -> None:
        earlier = snapshot_of(current)
        if earlier and (earlier.round == blank.round or not _synced_by_hand(current, earlier)):
            # What an unfinished wave left is not a state to go back to.
            snapshot = replace(earlier, round=blank.round, wave=blank.wave, cluster=blank.cluster)
        else:
            snapshot = _taken(current, blank)
        if snapshot != earlier:
            packed = base64.b64encode(zlib.compress(json.dumps(asdict(snapshot)).encode()))
            wanted["metadata"].setdefault("annotations", {})[SNAPSHOT] = packed.decode()

    return replace(application, adjust=(*application.adjust, keep))


def without_snapshot(application: Object | None) -> Object | None:
    if application is None or SNAPSHOT not in annotations_of(application):
        return application
    annotations = {key: value for key, value in annotations_of(application).items() if key != SNAPSHOT}
    return {**application, "metadata": {**application["metadata"], "annotations": annotations}}


def restored(snapshot: Snapshot, application: Object | None) -> Object | None:
    if application is not None:
        application["spec"] = clone(snapshot.spec)
        record = {key: value for key, value in read_record(application).items() if value}
        if record.get("spec", {}) != snapshot.fields:
            write_record(application, {**record, "spec": snapshot.fields})
    return application


def _taken(current: Object | None, blank: Snapshot) -> Snapshot:
    if current is None:
        return blank
    fields = read_record(current).get("spec", {})
    return replace(blank, spec=current["spec"], fields=fields, commits=_live(current), operated=_operated(current))


def _live(application: Object) -> list[str]:
    spec = application["spec"]
    last = (dig(application, "status", "history") or [{}])[-1]
    if sources_digest(last) == sources_digest(spec):
        return list(commits_of(last))
    if dig(application, "status", "sync", "status") == "Synced":
        return list(commits_of(application["status"]["sync"]))
    is_same_repository = list(map(repository_of, sources_of(last))) == list(map(repository_of, sources_of(spec)))
    return list(commits_of(last)) if is_same_repository else []


def _operated(application: Object | None) -> str:
    return str(dig(application, "status", "operationState", "startedAt", default=""))


def _synced_by_hand(application: Object | None, since: Snapshot) -> bool:
    user = dig(application, "status", "operationState", "operation", "initiatedBy", "username")
    return user not in (None, INITIATOR) and _operated(application) != since.operated
