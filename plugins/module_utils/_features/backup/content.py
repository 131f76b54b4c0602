"""What a backup holds of an instance, and of each object."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._base.documents import load_one
from ..._base.errors import InvalidInput
from ..._base.fields import Object, dig, stated
from ..._instance.installation import Installation
from ..._instance.source_namespaces import list_managed
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import PREFIX, Kind, annotations_of, labels_of
from ..._kube.session import Session
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD,
    ARGOCD_SECRET,
    MANAGED_BY,
    NOTIFICATIONS,
    PART_OF,
    PROJECT,
    RBAC_MAP,
    REQUESTS,
    SECRET_TYPE,
    SETTINGS_MAP,
    SETTINGS_MAPS,
    SETTINGS_SECRETS,
)

KINDS = (ARGOCD, NOTIFICATIONS, CONFIG_MAP, SECRET, PROJECT, APPLICATION, APPLICATION_SET)
# On argocd-secret, while a restore fills a new instance.
RESTORING = f"{PREFIX}restoring"
# In argocd-secret. Every token of an account or a role is signed with it.
SIGNING_KEY = "server.secretkey"
# A generator that always fails. While a set has it, its controller changes no Application, whatever its policy.
PAUSE: Object = {"matrix": {"generators": []}}

_EXPORTED_MAPS = (SETTINGS_MAP, RBAC_MAP, "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm")
_FINISHED = ("Succeeded", "Failed", "Error")

# Kubernetes, the operator and Argo CD name such fields alike: secretName, configMapKeyRef, sshPrivateKeySecret.
_FIELDS = {SECRET: re.compile("secret|externalcertificate"), CONFIG_MAP: re.compile("configmap")}
_IN_TEXT = re.compile(r"\$([a-z0-9][a-z0-9.-]{0,252}):([\w.-]+)")
# Before Argo CD 3, these settings held logins.
_LISTS = ("repositories", "repository.credentials", "helm.repositories")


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
    return resumed({**content, **stated(status=_lasting_status(obj) or None)})


def resumed(obj: Object) -> Object:
    """Without the pause that a restore puts on an ApplicationSet."""
    generators = dig(obj, "spec", "generators")
    if not isinstance(generators, list) or PAUSE not in generators:
        return obj
    return {**obj, "spec": {**obj["spec"], "generators": [item for item in generators if item != PAUSE]}}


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


def collect(session: Session, installation: Installation) -> list[Packed]:
    namespace = installation.namespace

    def pack(obj: Object) -> Packed:
        return Packed.of(portable(obj, namespace))

    # Applications are read first, so that the projects and credentials that they need are never older than they.
    packed = list_managed(session, APPLICATION, installation, pack)
    sets = list_managed(session, APPLICATION_SET, installation, pack)
    objects = [*session.client.list(PROJECT, namespace), *installation.definitions(session)]
    specs = installation.pod_specs(session)
    named = set(named_in([*specs, *(dig(item.unpacked(), "spec") for item in sets if not item.namespace)]))

    for kind in (CONFIG_MAP, SECRET):
        needed = session.client.list(kind, namespace, trim=partial(_if_needed, kind, installation, named))
        objects += filter(None, needed)
        for obj in needed if kind == CONFIG_MAP else ():
            named.update(_named_in_settings(obj.get("data") or {}))
    return sorted([*packed, *sets, *map(pack, objects)], key=lambda item: item.key)


def _if_needed(kind: Kind, installation: Installation, named: set[tuple[Kind, str]], obj: Object) -> Object:
    name = obj["metadata"]["name"]
    if _importable(obj) or name in (SETTINGS_MAPS if kind == CONFIG_MAP else SETTINGS_SECRETS):
        return obj
    if kind.ref(name, installation.namespace) == installation.admin_secret:
        return obj
    if is_generated(obj) or installation.renews(obj) or name == "argocd-redis":
        return {}
    # Also if another program fills it in: after a loss, Argo CD may have to deploy that program first.
    if (kind, name) in named:
        return obj
    is_certificate = kind == SECRET and name in installation.certificate_names
    referable = PART_OF.items() <= labels_of(obj).items() or is_certificate
    is_foreign = dig(obj, "metadata", "ownerReferences") or name.startswith("argocd-redis")
    return obj if referable and not is_foreign else {}


def is_generated(obj: Object) -> bool:
    """By the cluster or the operator, which make it again."""
    owners = [owner["kind"] for owner in dig(obj, "metadata", "ownerReferences", default=[])]
    issued = any(key.endswith(("/originating-service-name", "/inject-cabundle")) for key in annotations_of(obj))
    of_the_cluster = obj["metadata"]["name"] == "kube-root-ca.crt" or obj.get("type", "").endswith("account-token")
    return ARGOCD.name in owners or issued or of_the_cluster


def named_in(value: Any, field: str = "") -> Iterator[tuple[Kind, str]]:
    """In a spec. `field` is the key that holds the value."""
    if isinstance(value, dict):
        for key, item in value.items():
            # A template describes what is deployed, which is in other namespaces.
            if key != "template":
                yield from named_in(item, field if key == "name" else str(key).lower())
    elif isinstance(value, list):
        for item in value:
            yield from named_in(item, field)
    elif isinstance(value, str):
        yield from ((kind, value) for kind, pattern in _FIELDS.items() if pattern.search(field))


def secret_keys_in(text: str) -> list[tuple[str, str]]:
    """The Secret and the key of each `$name:key`."""
    return _IN_TEXT.findall(text)


def _named_in_settings(data: Mapping[str, str]) -> Iterator[tuple[Kind, str]]:
    for key, text in data.items():
        yield from ((SECRET, name) for name, entry in secret_keys_in(text))
        if key in _LISTS:
            yield from named_in(parsed(text))


def parsed(text: str) -> Any:
    """None for a setting that Argo CD cannot read either."""
    try:
        return load_one(text, "a setting")
    except InvalidInput:
        return None
