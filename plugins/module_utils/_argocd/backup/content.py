"""What a backup holds of an instance, and of each object."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass

from ..._kube.errors import Forbidden
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Kind, Object, annotations_of, dig, labels_of, stated
from ..._kube.session import Session
from ..._operator.kinds import ARGOCD
from ..access.passwords import operator_secret
from ..kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD_SECRET,
    PART_OF,
    PROJECT,
    RBAC_MAP,
    REQUESTS,
    SECRET_TYPE,
    SETTINGS_MAP,
    SETTINGS_MAPS,
    SETTINGS_SECRETS,
)
from ..secret_names import MANAGED_BY
from ..source_namespaces import list_managed
from ..upstream.leftovers import INSTALLED

# Under an operator, argocd-notifications-cm is generated from this.
NOTIFICATIONS = Kind("argoproj.io/v1alpha1", "NotificationsConfiguration", "notificationsconfigurations")
KINDS = (ARGOCD, NOTIFICATIONS, CONFIG_MAP, SECRET, PROJECT, APPLICATION, APPLICATION_SET)

_EXPORTED_MAPS = (SETTINGS_MAP, RBAC_MAP, "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm")
_CERTIFICATES = ("argocd-server-tls", "argocd-repo-server-tls", "argocd-dex-server-tls")
_FINISHED = ("Succeeded", "Failed", "Error")


@dataclass(frozen=True)
class Packed:
    """One object, compressed, so that ten thousand of them take little memory."""

    # Sorts as the file lists them.
    key: tuple[int, str, str]
    # Whether `argocd admin import` can take it.
    importable: bool
    data: bytes

    @classmethod
    def of(cls, obj: Object) -> Packed:
        metadata = obj["metadata"]
        rank = [kind.name for kind in KINDS].index(obj["kind"])
        text = json.dumps(obj, ensure_ascii=False, sort_keys=True)
        data = zlib.compress(text.encode(errors="replace"), 1)
        return cls((rank, metadata.get("namespace", ""), metadata["name"]), _importable(obj), data)

    @property
    def kind(self) -> Kind:
        return KINDS[self.key[0]]

    @property
    def namespace(self) -> str | None:
        """None for the instance's own."""
        return self.key[1] or None

    @property
    def name(self) -> str:
        return self.key[2]

    def text(self) -> str:
        return zlib.decompress(self.data).decode()

    def unpacked(self) -> Object:
        return dict(json.loads(self.text()))


def portable(obj: Object, namespace: str | None) -> Object:
    """Without what ties an object to its cluster, or to the moment."""
    metadata = obj["metadata"]
    kept = {
        "name": metadata["name"],
        "namespace": None if metadata.get("namespace") == namespace else metadata.get("namespace"),
        "labels": metadata.get("labels"),
        "annotations": {key: value for key, value in annotations_of(obj).items() if key not in REQUESTS},
        "finalizers": None if obj["kind"] == ARGOCD.name else metadata.get("finalizers"),
    }
    content = {key: value for key, value in obj.items() if key not in ("operation", "status")}
    content["metadata"] = {key: value for key, value in kept.items() if value}
    return {**content, **stated(status=_lasting_status(obj) or None)}


def _lasting_status(obj: Object) -> Object:
    """What Argo CD cannot compute again: role tokens, the history for rollbacks, and what it last tried to sync."""
    if obj["kind"] == PROJECT.name:
        return stated(jwtTokensByRole=dig(obj, "status", "jwtTokensByRole"))
    if obj["kind"] != APPLICATION.name:
        return {}
    last = dig(obj, "status", "operationState") if dig(obj, "status", "operationState", "phase") in _FINISHED else None
    if isinstance(result := dig(last, "syncResult"), dict):
        result.pop("resources", None)
    return stated(history=dig(obj, "status", "history"), operationState=last)


def _importable(obj: Object) -> bool:
    """The command stops at any other kind, and at any other ConfigMap or Secret that exists already."""
    name = obj["metadata"]["name"]
    if obj["kind"] == CONFIG_MAP.name:
        return name in _EXPORTED_MAPS
    if obj["kind"] == SECRET.name:
        by_argocd = MANAGED_BY.items() <= annotations_of(obj).items()
        return name == ARGOCD_SECRET or SECRET_TYPE in labels_of(obj) or by_argocd
    return obj["kind"] in (PROJECT.name, APPLICATION.name, APPLICATION_SET.name)


def collect(session: Session, namespace: str, argocd: Object | None) -> list[Packed]:
    def pack(obj: Object) -> Packed:
        return Packed.of(portable(obj, namespace))

    # Applications are read first, so that the projects and credentials that they need are never older than they.
    packed = list_managed(session, APPLICATION, namespace, argocd, pack)
    packed += list_managed(session, APPLICATION_SET, namespace, argocd, pack)
    objects = session.client.list(PROJECT, namespace)
    for kind in (CONFIG_MAP, SECRET):
        objects += filter(None, session.client.list(kind, namespace, trim=lambda obj: _if_needed(obj, argocd)))
    if argocd:
        objects += [argocd, *_notifications(session, namespace)]
    return sorted([*packed, *map(pack, objects)], key=lambda item: item.key)


def _if_needed(obj: Object, argocd: Object | None) -> Object:
    name, labels = obj["metadata"]["name"], labels_of(obj)
    if _importable(obj) or name in (SETTINGS_MAPS if obj["kind"] == CONFIG_MAP.name else SETTINGS_SECRETS):
        return obj
    if argocd and obj["kind"] == SECRET.name and name == admin_secret_name(argocd):
        return obj
    # Settings may refer to any ConfigMap or Secret with this label. An install brings its own ones back.
    referable = PART_OF.items() <= labels.items() or name in _CERTIFICATES
    installed = INSTALLED.items() <= labels.items() or name.startswith("argocd-redis")
    issued = any(key.endswith("/originating-service-name") for key in annotations_of(obj))
    generated = issued or dig(obj, "metadata", "ownerReferences") or obj.get("type", "").endswith("account-token")
    return obj if referable and not installed and not generated else {}


def admin_secret_name(argocd: Object) -> str:
    return operator_secret(argocd["metadata"]["name"], "").name


def _notifications(session: Session, namespace: str) -> list[Object]:
    try:
        return session.client.list(NOTIFICATIONS, namespace)
    except Forbidden:
        session.warn(f"This user may not list {NOTIFICATIONS.plural}, so the backup lacks them.")
        return []
