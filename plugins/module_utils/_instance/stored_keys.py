"""Single keys of the settings, read from where they last."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .._base.fields import Object, dig
from .._kube.kinds import CONFIG_MAP
from .._kube.objects import Ref
from .._kube.session import Session
from .._model.kinds import ARGOCD, PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from .._model.operator_params import slots_of
from .._model.operator_settings import RBAC_FIELDS
from .installation import Installation


@dataclass(frozen=True, repr=False)
class StoredKey:
    value: Any
    # The object and the field that hold it.
    ref: Ref
    holder: Object
    path: tuple[str, ...]


def keys_at(ref: Ref, holder: Object | None, *path: str) -> dict[str, StoredKey]:
    found = dig(holder, *path, default={})
    return {key: StoredKey(value, ref, holder or {}, (*path, key)) for key, value in found.items()}


def data_keys(session: Session, ref: Ref) -> dict[str, StoredKey]:
    """As they were when the task first asked."""
    return session.once((data_keys, ref), lambda: keys_at(ref, session.client.get(ref), "data"))


def setting_keys(session: Session, installation: Installation) -> dict[str, StoredKey]:
    if argocd := installation.resource:
        return keys_at(ARGOCD.ref_of(argocd), argocd, "spec", "extraConfig")
    return data_keys(session, CONFIG_MAP.ref(SETTINGS_MAP, installation.namespace))


def rbac_keys(session: Session, installation: Installation) -> dict[str, StoredKey]:
    keys = data_keys(session, CONFIG_MAP.ref(RBAC_MAP, installation.namespace))
    if argocd := installation.resource:
        fields = keys_at(ARGOCD.ref_of(argocd), argocd, "spec", "rbac")
        return keys | {key: fields[field] for key, field in RBAC_FIELDS.items() if field in fields}
    return keys


def param_keys(session: Session, installation: Installation, keys: Iterable[str]) -> dict[str, StoredKey]:
    if not (argocd := installation.resource):
        return data_keys(session, CONFIG_MAP.ref(PARAMETERS_MAP, installation.namespace))
    return {
        key: StoredKey(text, ARGOCD.ref_of(argocd), argocd, ("spec", *slot.path))
        for key in keys
        for slot in slots_of(key)
        if (text := slot.text_in(argocd.get("spec") or {}))
    }
