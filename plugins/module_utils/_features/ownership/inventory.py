"""The ConfigMap that lists an owner's keys, since a key can carry no label. It holds names and checksums only."""

from __future__ import annotations

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._base.files import compact_json, short_digest
from ..._kube.goals import Resource
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import PREFIX, Ref
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._model.kinds import PART_OF

INVENTORY = f"{PREFIX}inventory"

_VERSION = "1"
_NOTHING = "-"
_PENDING = "not:"
_PLAIN_BYTES = 256 * 1024
_PACKED = "zlib:"


def checksum(value: Any) -> str:
    return _NOTHING if value is None else short_digest(compact_json(value))[:8]


@dataclass(frozen=True)
class KeyClaim:
    """That the owner's file has named a key."""

    # Checksums of the value in the file, and of what that became in the cluster.
    stated: str
    stored: str = _NOTHING
    # From before the write until the end of the run. `stored` is then what someone else had there.
    is_pending: bool = False

    def covers(self, stored: str) -> bool:
        """Whether the value with this checksum is the owner's."""
        return stored != _NOTHING and (stored != self.stored if self.is_pending else stored == self.stored)

    def __str__(self) -> str:
        return f"{self.stated} {_PENDING if self.is_pending else ''}{self.stored}"

    @classmethod
    def parse(cls, text: str) -> KeyClaim:
        stated, stored = text.split(" ")
        return cls(stated, stored.removeprefix(_PENDING), stored.startswith(_PENDING))


# By section and name.
Inventory = dict[str, dict[str, KeyClaim]]


def inventory_ref(owner: str, namespace: str) -> Ref:
    name = re.sub(r"[^a-z0-9]", "-", owner.lower())
    suffix = "" if name == owner else f"-{short_digest(owner)[:8]}"
    return CONFIG_MAP.ref(f"gitops-argocd-owner-{name}{suffix}", namespace)


def claims_in(inventory: Object | None) -> Inventory:
    if inventory is None:
        return {}
    ref, text = CONFIG_MAP.ref_of(inventory), dig(inventory, "data", "keys", default="")
    if (version := dig(inventory, "data", "version")) != _VERSION:
        raise Failure(f"{ref} has the format {version}, which this release cannot read. Upgrade gitops.argocd.")
    try:
        if text.startswith(_PACKED):
            text = zlib.decompress(base64.b64decode(text.removeprefix(_PACKED)))
        sections = json.loads(text).items()
        return {section: {name: KeyClaim.parse(claim) for name, claim in names.items()} for section, names in sections}
    except (ValueError, AttributeError, zlib.error):
        raise Failure(f"{ref} is damaged. Restore it, or delete it to forget which keys its owner wrote.") from None


def write_claims(session: Session, owner: str, namespace: str, before: Inventory, after: Inventory) -> None:
    """Only the claims that differ, so that those of another run at the same time stay."""
    ref = inventory_ref(owner, namespace)

    def edited(current: Object | None) -> Object:
        claims = claims_in(current)
        for section in {*before, *after}:
            old, new = before.get(section, {}), after.get(section, {})
            kept = {name: claim for name, claim in claims.get(section, {}).items() if name in new or name not in old}
            claims[section] = kept | {name: claim for name, claim in new.items() if old.get(name) != claim}
        data = {"version": _VERSION, "keys": _text(claims)}
        # With the label part-of, backups hold it.
        return Resource(ref, {"data": data}, labels={**PART_OF, INVENTORY: owner}).wanted(current)

    if _text(before) != _text(after):
        edit(session, ref, edited)


def _text(claims: Mapping[str, Mapping[str, KeyClaim]]) -> str:
    text = json.dumps({key: names for key, names in claims.items() if names}, default=str, indent=1, sort_keys=True)
    return text if len(text) <= _PLAIN_BYTES else _PACKED + base64.b64encode(zlib.compress(text.encode())).decode()
