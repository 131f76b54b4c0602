"""What an Application was before a wave touched it. It is kept on the Application, so that it outlasts a kill."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from ..._apps.rollout_history import application_at, key_of
from ..._base.errors import Conflict, Failure, Forbidden, being_deleted
from ..._base.fields import Object, clone, dig
from ..._base.files import short_digest
from ..._kube.batch import read_all
from ..._kube.goals import OWNER, Resource, owner_of
from ..._kube.kinds import SECRET
from ..._kube.merge import read_record, write_record
from ..._kube.objects import Ref, annotations_of, finalizers_of, is_deleting, labels_of
from ..._kube.reconcile import edit, remove
from ..._kube.session import Session
from ..._model.application import (
    DELETION_APPROVED,
    application_of,
    as_deployment,
    commits_of,
    last_deployment,
    sources_digest,
    sources_of,
    with_short_status,
)
from ..._model.kinds import APPLICATION, REQUESTS, SNAPSHOT
from ..._model.normalisation import normal_application_spec
from ..._model.sync import INITIATOR
from .layout import Target, refs_of, repository_of, source_keys
from .ledger import Ledger

# Well above what etcd stores, since JSON's escapes lengthen text.
_MAX_BYTES = 2**24
# Kubernetes allows 256 KiB for all annotations. Argo CD needs a little for its own.
_ANNOTATION_BYTES = 254 * 1024

_KEY = "snapshot"


@dataclass(frozen=True)
class Snapshot:
    round: str
    wave: str
    cluster: str
    # None if the Application did not exist, or with `overflow`.
    spec: Object | None = None
    # The spec's part of the record of stated fields.
    fields: Object = field(default_factory=dict)
    # Empty if it is not known what it ran.
    commits: list[str] = field(default_factory=list)
    # When its last operation had started.
    operated: str = ""
    # Whether a wave has changed the spec since.
    rewritten: bool = True
    # `spec` and `fields` are too large for an annotation, and are in a Secret.
    overflow: bool = False

    @property
    def existed(self) -> bool:
        return self.spec is not None or self.overflow


@dataclass(frozen=True)
class LedgerSnapshot(Snapshot):
    """Of an Application that cannot carry one: its owner would wipe it, or the wave deletes it."""

    # To create a retired one again. Without it the spec is not ours to write, and `spec` has only the sources.
    metadata: Object | None = None


def _pack(snapshot: Snapshot) -> str:
    return base64.b64encode(zlib.compress(json.dumps(asdict(snapshot)).encode())).decode()


def _unpack(text: str | None) -> Snapshot | None:
    """What is damaged counts as none."""
    if not text:
        return None
    try:
        return Snapshot(**json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES)))
    except (TypeError, ValueError, zlib.error):
        return None


def snapshot_of(application: Object | None) -> Snapshot | None:
    return _unpack(annotations_of(application).get(SNAPSHOT))


def snapshots_of_wave(stored: dict[Ref, Object], round_id: str, wave: str) -> dict[Ref, Snapshot]:
    found = {ref: snapshot_of(application) for ref, application in stored.items()}
    return {ref: one for ref, one in found.items() if one and (one.round, one.wave) == (round_id, wave)}


def with_snapshot(
    application: Resource, blank: Snapshot, matched: Mapping[str, str], set_aside: Callable[[Object, str], None]
) -> Resource:
    """The snapshot goes into the same write as the new spec, so there is never one without the other.

    `matched` has the commits of the wave's last finished round. `set_aside` first stores what is too large.
    """

    def keep(current: Object | None, wanted: Object) -> None:
        earlier = snapshot_of(current)
        if earlier and _carries_over(earlier, current, blank):
            snapshot = replace(earlier, round=blank.round, wave=blank.wave, cluster=blank.cluster)
        else:
            snapshot = _taken(current, blank, matched if owner_of(current) == owner_of(wanted) else {})
        if current and normal_application_spec(current["spec"]) != normal_application_spec(wanted["spec"]):
            snapshot = replace(snapshot, rewritten=True)
        annotations = wanted["metadata"].setdefault("annotations", {})
        if snapshot != earlier:
            annotations[SNAPSHOT] = _pack(snapshot)
        if current and snapshot.spec is not None and _size(annotations) > _ANNOTATION_BYTES:
            set_aside(current, annotations[SNAPSHOT])
            annotations[SNAPSHOT] = _pack(replace(snapshot, spec=None, fields={}, overflow=True))

    return replace(application, adjust=(*application.adjust, keep))


def read_snapshots(ledger: Ledger) -> dict[Ref, LedgerSnapshot]:
    return {application_at(key): LedgerSnapshot(**one) for key, one in ledger.read(ledger.history.snapshots).items()}


def keep_snapshots(ledger: Ledger, snapshots: Mapping[Ref, LedgerSnapshot]) -> None:
    """These become all that the ledger has, once it is saved."""
    ledger.history.snapshots = ledger.write({key_of(ref): vars(one) for ref, one in snapshots.items()})


def of_existing(
    current: Object, blank: Snapshot, earlier: Snapshot | None, matched: Mapping[str, str]
) -> LedgerSnapshot:
    """Its owner may have changed the spec already, so what it runs is what was last deployed."""
    if earlier and _carries_over(earlier, current, blank):
        rewritten = sources_digest(earlier.spec or {}) != sources_digest(current["spec"])
        place = {"round": blank.round, "wave": blank.wave, "cluster": blank.cluster}
        return LedgerSnapshot(**{**vars(earlier), **place, "rewritten": rewritten})
    last = last_deployment(current)
    holder, commits = (last, commits_of(last)) if commits_of(last) else (current["spec"], _live(current, matched))
    return LedgerSnapshot(
        blank.round,
        blank.wave,
        blank.cluster,
        spec=as_deployment(holder, commits),
        commits=list(commits),
        operated=operated(current),
        rewritten=sources_digest(holder) != sources_digest(current["spec"]),
    )


def of_retired(current: Object, blank: Snapshot) -> LedgerSnapshot:
    return LedgerSnapshot(**{**vars(_taken(current, blank, {})), "rewritten": True}, metadata=own_metadata(current))


def own_metadata(application: Object) -> Object:
    """What it takes to create it again, without requests to Argo CD that were pending."""
    passing = (SNAPSHOT, DELETION_APPROVED, *REQUESTS)
    annotations = {key: value for key, value in annotations_of(application).items() if key not in passing}
    return {"labels": labels_of(application), "annotations": annotations, "finalizers": finalizers_of(application)}


def without_snapshot(application: Object | None) -> Object | None:
    if application is None or SNAPSHOT not in annotations_of(application):
        return application
    annotations = {key: value for key, value in annotations_of(application).items() if key != SNAPSHOT}
    return {**application, "metadata": {**application["metadata"], "annotations": annotations}}


def restored(ref: Ref, snapshot: Snapshot, application: Object | None) -> Object | None:
    if application is None and isinstance(snapshot, LedgerSnapshot) and snapshot.metadata:
        application = {**ref.blank(), "metadata": {**ref.blank()["metadata"], **clone(snapshot.metadata)}}
    if is_deleting(application):
        raise being_deleted(ref)
    if application is not None:
        application["spec"] = clone(snapshot.spec)
        record = {key: value for key, value in read_record(application).items() if value}
        if record.get("spec", {}) != snapshot.fields:
            write_record(application, {**record, "spec": snapshot.fields})
    return application


def _size(annotations: Mapping[str, str]) -> int:
    return sum(len(key) + len(value.encode()) for key, value in annotations.items())


def _taken(current: Object | None, blank: Snapshot, matched: Mapping[str, str]) -> Snapshot:
    if current is None:
        return blank
    return replace(
        blank,
        spec=current["spec"],
        fields=read_record(current).get("spec", {}),
        commits=_live(current, matched),
        operated=operated(current),
        rewritten=False,
    )


def _live(application: Object, matched: Mapping[str, str]) -> list[str]:
    """The comparison comes after the records: it may already be of the commit that the wave brings."""
    spec, last, state = application["spec"], last_deployment(application), application_of(application)
    if sources_digest(last) == state.sources_digest:
        return list(commits_of(last))
    if all(key in matched for key in source_keys(spec)):
        return [matched[key] for key in source_keys(spec)]
    if state.sync == "Synced":
        return list(state.commits)
    is_same_repository = list(map(repository_of, sources_of(last))) == list(map(repository_of, sources_of(spec)))
    return list(commits_of(last)) if is_same_repository else []


def operated(application: Object | None) -> str:
    return str(dig(application, "status", "operationState", "startedAt", default=""))


def _carries_over(earlier: Snapshot, current: Object | None, blank: Snapshot) -> bool:
    """What an unfinished wave left is not a state to go back to, unless a person has synced it since."""
    return earlier.round == blank.round or not _synced_by_hand(current, earlier)


def _synced_by_hand(application: Object | None, since: Snapshot) -> bool:
    user = dig(application, "status", "operationState", "operation", "initiatedBy", "username")
    return user not in (None, INITIATOR) and operated(application) != since.operated


def set_aside(session: Session, application: Object, packed: str) -> None:
    """In check mode it only proves that the user may."""
    ref, metadata = _secret_ref(APPLICATION.ref_of(application)), application["metadata"]
    owner = {"apiVersion": APPLICATION.api_version, "kind": APPLICATION.name, "name": metadata["name"]}

    def fill(stored: Object | None) -> Object:
        secret = stored or ref.blank()
        # So it goes with the Application.
        secret["metadata"]["ownerReferences"] = [{**owner, "uid": metadata["uid"]}]
        return {**secret, "data": {_KEY: packed}}

    try:
        if not session.check_mode:
            edit(session.branch(), ref, fill)
        elif not session.client.get(ref):
            with suppress(Conflict):
                session.client.create(ref, fill(None), dry_run=True)
    except Forbidden as error:
        raise Failure(
            f"The spec of {APPLICATION.ref_of(application)} is too large for an annotation, so 'on_failure: revert' "
            f"keeps it in a Secret. That takes get, create, update and delete on secrets there. {error}"
        ) from None


def whole(session: Session, application: Ref, snapshot: Snapshot) -> Snapshot:
    if not snapshot.overflow:
        return snapshot
    ref = _secret_ref(application)
    if found := _unpack(dig(session.client.get(ref), "data", _KEY)):
        return found
    raise Failure(f"{application}: its earlier spec was in {ref}, which is gone. Roll the earlier release out again.")


def discard(session: Session, application: Ref) -> None:
    remove(session.branch(), _secret_ref(application))


def _secret_ref(application: Ref) -> Ref:
    return SECRET.ref(f"gitops-argocd-snapshot-{short_digest(application.name)}", application.namespace)


def read_applications(session: Session, targets: list[Target]) -> dict[Ref, Object]:
    return read_all(session, refs_of(targets), with_short_status)


def owned_applications(session: Session, rollout: str, namespaces: Iterable[str | None]) -> dict[Ref, Object]:
    return {
        APPLICATION.ref_of(application): application
        for namespace in dict.fromkeys(namespaces)
        for application in session.client.list(
            APPLICATION, namespace, selector=f"{OWNER}={rollout}", trim=with_short_status
        )
    }
