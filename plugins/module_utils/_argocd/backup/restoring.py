"""The module `restore`: a whole, checked backup into an instance, in an order that lets Argo CD prune nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..._kube.batch import read_all, reconcile_all
from ..._kube.errors import Failure, InvalidInput
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.namespaces import ensure_namespace
from ..._kube.objects import Object, Params, Ref, dig, labels_of, without_status
from ..._kube.secrets import decoded
from ..._kube.session import Session
from ..._kube.text import read_bytes
from ..._kube.waiting import Deadline
from ..._operator.argocds import find_argocd
from ..._operator.kinds import ARGOCD
from ..discovery import DEFAULT_NAMESPACE, find_namespace, require_instance
from ..kinds import APPLICATION, APPLICATION_SET, PROJECT, SECRET_TYPE, SETTINGS_MAP
from .content import KINDS, NOTIFICATIONS, Packed, admin_secret_name
from .encryption import check_protection, decrypt, is_encrypted
from .goals import Restored
from .layout import Backup, parse
from .operated import COMPUTED_MAPS, dictated_keys, restore_resource, restore_settings
from .saving import MAX_BYTES, counts

# So many objects are unpacked at a time.
_BATCH = 500


@dataclass(frozen=True)
class _Target:
    namespace: str
    # The ArgoCD resource that manages the namespace, or will.
    argocd: Object | None
    # The backup's own, if that is what the target gets.
    saved_argocd: Packed | None


def check_restore(params: Params) -> None:
    check_protection(params, "identity")


def restore(session: Session, params: Params) -> Object:
    backup = _read(session, params)
    namespace = find_namespace(session, params["namespace"]) or backup.namespace or DEFAULT_NAMESPACE
    target = _target(session, namespace, backup)
    goals = _goals(session, target, backup)
    _check_kinds(session, goals)
    stored = read_all(session, [goal.ref for goal in goals], _trim)
    deadline = Deadline(params["wait_timeout"])
    if not session.check_mode:
        # The server sees every shape of object before the first one is written.
        rehearsal = replace(session.branch(), runtime=replace(session.runtime, check_mode=True, warnings=[]))
        _write(rehearsal, target, backup, goals, stored, deadline)
    _write(session, target, backup, goals, stored, deadline)
    result: Object = {"namespace": namespace, "counts": counts(backup.objects)}
    changes = [change for change, cluster in session.changes if change.ref.kind in KINDS]
    for action in ("created", "updated"):
        objects = [str(change.ref) for change in changes if change.action == action]
        result.update({action: len(objects), f"{action}_objects": objects})
    return result


def _read(session: Session, params: Params) -> Backup:
    path = session.runtime.path(params["src"])
    data = read_bytes(path, MAX_BYTES)
    if params["plaintext"] and is_encrypted(data):
        raise InvalidInput(f"{path} is encrypted. Set 'passphrase' or 'identity' in place of 'plaintext'.")
    if not params["plaintext"]:
        if not is_encrypted(data):
            raise InvalidInput(
                f"{path} is not an age file, or is cut short. If it is plain text, set 'plaintext: true'."
            )
        data = decrypt(data, path, params, session.runtime)
    return parse(data, path)


def _target(session: Session, namespace: str, backup: Backup) -> _Target:
    saved = next((item for item in backup.objects if item.kind == ARGOCD), None)
    if argocd := find_argocd(session, namespace):
        return _Target(namespace, argocd, saved)
    if session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)):
        if saved:
            session.warn(f"No operator manages '{namespace}', so the backup's ArgoCD resource is left out.")
        return _Target(namespace, None, None)
    if saved and session.client.serves(ARGOCD):
        return _Target(namespace, saved.unpacked(), saved)
    require_instance(session, namespace)
    return _Target(namespace, None, None)


def _goals(session: Session, target: _Target, backup: Backup) -> list[Restored]:
    names = _secret_names(session, target, backup)
    spec = dig(target.saved_argocd.unpacked() if target.saved_argocd else target.argocd, "spec", default={})
    goals = {}
    for item in backup.objects:
        name = names.get(item.name, item.name) if item.kind == SECRET else item.name
        if name is None or _is_left_out(item, target, backup):
            continue
        ref = item.kind.ref(name, item.namespace or target.namespace)
        dictated = dictated_keys(ref, spec, spec_restored=bool(target.saved_argocd)) if target.argocd else ()
        if ref in goals:
            raise InvalidInput(f"Two objects of the backup would both become {ref}. Set another 'namespace'.")
        goals[ref] = Restored(ref, item, dictated)
    return list(goals.values())


def _is_left_out(item: Packed, target: _Target, backup: Backup) -> bool:
    if item.kind == ARGOCD or not target.argocd:
        return item.kind in (ARGOCD, NOTIFICATIONS)
    if item.kind == CONFIG_MAP and item.name == "argocd-notifications-cm":
        return any(other.kind == NOTIFICATIONS for other in backup.objects)
    if item.kind == SECRET:
        # The operator lists its own namespaces there.
        return item.name.endswith("-default-cluster-config")
    return item.kind == CONFIG_MAP and item.name in COMPUTED_MAPS


def _secret_names(session: Session, target: _Target, backup: Backup) -> dict[str, str | None]:
    """Secrets that have another name in the target, or none. Of two for one cluster, Argo CD would pick either."""
    saved = {item.name: item.unpacked() for item in backup.objects if item.kind == SECRET}
    others = session.client.list(SECRET, target.namespace, selector=SECRET_TYPE)
    known = {_subject(obj): obj["metadata"]["name"] for obj in others if obj["metadata"]["name"] not in saved}
    existing = {obj["metadata"]["name"] for obj in others}
    names: dict[str, str | None] = {}
    for name, secret in saved.items():
        if name not in existing and _subject(secret) in known:
            names[name] = known.pop(_subject(secret))
    for item in backup.objects:
        if item.kind == ARGOCD:
            names[admin_secret_name(item.unpacked())] = admin_secret_name(target.argocd) if target.argocd else None
    return names


def _subject(secret: Object) -> tuple[str | None, ...]:
    data, kind = decoded(secret), labels_of(secret).get(SECRET_TYPE)
    if kind == "cluster":
        return kind, data.get("server", "").rstrip("/")
    return kind, data.get("url"), data.get("project", "")


def _check_kinds(session: Session, goals: list[Restored]) -> None:
    for kind in {goal.ref.kind for goal in goals if goal.ref.kind.group}:
        if not session.check_mode and not session.client.serves(kind):
            raise Failure(f"The backup holds {kind.plural}, and the cluster has no such CRD. Install it first.")


def _trim(obj: Object) -> Object:
    return obj if obj["kind"] == PROJECT.name else without_status(obj)


def _write(
    session: Session,
    target: _Target,
    backup: Backup,
    goals: list[Restored],
    stored: Mapping[Ref, Object],
    deadline: Deadline,
) -> None:
    for namespace in sorted({target.namespace, *(goal.ref.namespace or target.namespace for goal in goals)}):
        ensure_namespace(session, namespace)
    if target.argocd:
        ref = ARGOCD.ref(target.argocd["metadata"]["name"], target.namespace)
        if target.saved_argocd:
            restore_resource(session, ref, target.saved_argocd, deadline)
        else:
            maps = {item.name: item.unpacked() for item in backup.objects if item.kind == CONFIG_MAP}
            restore_settings(session, ref, maps, deadline)
    # Settings say which resources are Argo CD's. A set that ran before all clusters were back would drop Applications.
    for kind in (NOTIFICATIONS, CONFIG_MAP, SECRET, PROJECT, APPLICATION, APPLICATION_SET):
        stage = [replace(goal, with_history=not session.check_mode) for goal in goals if goal.ref.kind == kind]
        for start in range(0, len(stage), _BATCH):
            reconcile_all(session, stage[start : start + _BATCH], known=stored, trim=_trim).raise_errors()
