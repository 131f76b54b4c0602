"""What an owner adds to the file's variables, so that the roles and their modules do the marking and the removing."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._base.fields import Object
from ..._base.files import compact_json


@dataclass
class Amendment:
    """For one variable. A map counts as a list of one item."""

    # Options for the file's own items, by position.
    patches: dict[str, Object] = field(default_factory=dict)
    # Further items, by the options that name them.
    items: dict[str, Object] = field(default_factory=dict)

    def patch(self, position: int, **options: Any) -> None:
        self.patches[str(position)] = _patched(self.patches.get(str(position), {}), options)

    def add(self, address: Object, **options: Any) -> None:
        self.items.setdefault(compact_json(address), dict(address)).update(options)


def pack(amendments: Mapping[str, Amendment]) -> str:
    """As text that masking leaves alone: it would hide the name of a key that looks like a secret's."""
    return zlib.compress(compact_json({name: vars(one) for name, one in amendments.items()}).encode()).hex()


def as_items(value: Any) -> list[Any]:
    return [value] if value and isinstance(value, Mapping) else value or []


def amend(value: Any, variable: str, packed: str) -> list[Any]:
    items = as_items(value)
    if not packed:
        return items
    amendment = Amendment(**json.loads(zlib.decompress(bytes.fromhex(packed))).get(variable, {}))
    patched = [_patched(item, amendment.patches.get(str(position), {})) for position, item in enumerate(items)]
    return [*patched, *amendment.items.values()]


def _patched(item: Mapping[str, Any], patch: Object) -> Object:
    """A map gains the patch's keys. Any other option that the item states stays."""
    patched = dict(item)
    for option, value in patch.items():
        if isinstance(value, dict):
            patched[option] = {**(item.get(option) or {}), **value}
        elif item.get(option) is None:
            patched[option] = value
    return patched
