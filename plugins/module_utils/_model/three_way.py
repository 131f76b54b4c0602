"""What applying a manifest makes of a live object, as kubectl merges them, without the API server's schemas."""

from __future__ import annotations

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple

from .._base.fields import Object, same

# The lists of Kubernetes' own kinds that merge item by item, with the fields that may name an item.
_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), ("name",)),
    **dict.fromkeys(("secrets", "webhooks", "resourceClaims"), ("name",)),
    "volumeMounts": ("mountPath",),
    "volumeDevices": ("devicePath",),
    "hostAliases": ("ip",),
    "ownerReferences": ("uid",),
    "ports": ("containerPort", "name", "port"),
}
# Others write into these maps too, so a manifest that drops one drops only its own keys.
_SHARED_MAPS = ("labels", "annotations")
_HOLDS_QUANTITIES = ("limits", "requests", "hard", "capacity", "default", "defaultRequest", "max", "min", "overhead")
# Kubernetes' own kinds do not store these when they are empty, false or 0. Others, such as a selector, they do.
_DROPPED = frozenset(
    {"labels", "annotations", "nodeSelector", "data", "resources", "limits", "requests", "value", "subPath", "readOnly"}
    | {"hostNetwork", "hostPID", "hostIPC", "stdin", "tty", "paused", "publishNotReadyAddresses", "priorityClassName"}
    | {"initialDelaySeconds", "minReadySeconds", "loadBalancerIP", "nodePort", "hostPort", "serviceAccountName"}
)
_USERS_MAPS = ("labels", "annotations", "nodeSelector", "data", "matchLabels", "selector", "parameters")
_QUANTITY = re.compile(r"(\d+\.?\d*|\.\d+)(?:[eE]([-+]?\d{1,2})|([numkMGTPE])|([KMGTPE])i)?")


class Sides(NamedTuple):
    """One place in the versions of an object."""

    live: Any
    # `live` without what Argo CD ignores.
    compared: Any
    # What the last sync applied.
    applied: Any
    # A manifest that Argo CD has found to agree with `live`, if there is one.
    agreed: Any

    def at(self, key: str) -> Sides:
        return Sides(*(side.get(key) if isinstance(side, dict) else None for side in self))


def as_typed(value: Any) -> Any:
    """An object of one of Kubernetes' own kinds, without the empty fields that the API server drops."""
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {key: item if key in _USERS_MAPS else as_typed(item) for key, item in value.items()}
    return {key: item for key, item in fields.items() if item or not (item == [] or key in _DROPPED)}


def merged(sides: Sides, new: Any, field: str = "", parent: str = "") -> Any:
    """`sides.compared` after `new` is applied."""
    if same(new, sides.agreed):
        return sides.compared
    if isinstance(new, dict) and isinstance(sides.compared, dict):
        return _merged_map(sides, new, field)
    if isinstance(new, list) and isinstance(sides.compared, list):
        return _merged_list(sides, new, field)
    is_quantity = parent in _HOLDS_QUANTITIES or field in ("sizeLimit", "averageValue")
    if is_quantity and (amount := _quantity(new)) is not None and amount == _quantity(sides.compared):
        return sides.compared
    return new


def _merged_map(sides: Sides, new: Object, field: str) -> Object:
    result = dict(sides.compared)
    for key in {**(sides.applied if isinstance(sides.applied, dict) else {}), **new}:
        here, value = sides.at(key), new.get(key)
        if here.compared is None and (here.live is not None or (value is not None and same(value, here.agreed))):
            # Argo CD ignores it, or the API server does not store it.
            continue
        if value is None and key in _SHARED_MAPS and field == "metadata" and isinstance(here.compared, dict):
            value = {}
        if value is None:
            # A null that was applied before has removed nothing: the API server's default is there.
            if here.applied is not None:
                result.pop(key, None)
        elif here.compared is not None:
            result[key] = merged(here, value, key, field)
        elif value or not same(value, here.applied):
            # An empty value that was applied before, and is not live, is one that the API server drops.
            result[key] = value
    return result


def _merged_list(sides: Sides, new: list[Any], field: str) -> list[Any]:
    lists = [side if isinstance(side, list) else [] for side in sides]
    live, compared, applied, _agreed = lists
    if key := next((key for key in _MERGE_KEYS.get(field, ()) if all(_names(one, key) for one in (new, *lists))), None):
        by_key = Sides(*({item[key]: item for item in one} for one in lists))
        stated = {item[key]: item for item in new}
        found = [(by_key.at(name), item) for name, item in stated.items()]
        items = [item if at.live is None else merged(at, item) for at, item in found if at.compared or not at.live]
        added = [item for item in compared if item[key] not in stated and item[key] not in by_key.applied]
        if not added:
            return items
        # What others added keeps its place.
        order = {item[key]: position for position, item in enumerate(compared)}
        return sorted([*items, *added], key=lambda item: order.get(item[key], len(order)))
    if field == "finalizers":
        kept = [name for name in compared if name in new or name not in applied]
        return kept + [name for name in new if name not in compared]
    if len(live) != len(compared):
        # Argo CD ignores some of the items, and only it can tell which.
        return compared if same(new, applied) else new

    def at(position: int) -> Sides:
        return Sides(*(one[position] if len(one) == len(compared) else None for one in lists))

    if len(new) == len(compared):
        return [merged(at(position), item) for position, item in enumerate(new)]
    # An item that stays keeps its defaults.
    places = {json.dumps(item, sort_keys=True): position for position, item in enumerate(applied)}
    positions = [places.get(json.dumps(item, sort_keys=True)) if len(applied) == len(live) else None for item in new]
    return [item if place is None else merged(at(place), item) for item, place in zip(new, positions, strict=True)]


def _names(items: list[Any], key: str) -> bool:
    """Whether the field tells the items apart."""
    names = [item.get(key) if isinstance(item, dict) else None for item in items]
    return all(isinstance(name, (str, int)) for name in names) and len(set(names)) == len(names)


def _quantity(value: Any) -> Decimal | None:
    if not (match := _QUANTITY.fullmatch(str(value))):
        return None
    number, exponent, decimal, binary = match.groups()
    if binary:
        return Decimal(number) * Decimal(1024) ** ("KMGTPE".index(binary) + 1)
    return Decimal(number).scaleb(3 * ("num kMGTPE".index(decimal) - 3) if decimal else int(exponent or 0))


def managed_part(live: Any, fields: Object) -> Any:
    """What one entry of managedFields covers of an object."""
    below = {name: part for name, part in fields.items() if name != "."}
    if not below:
        return {} if isinstance(live, dict) and fields else live
    if isinstance(live, dict):
        return {name[2:]: managed_part(live[name[2:]], part) for name, part in below.items() if name[2:] in live}
    owned = []
    for item in live if isinstance(live, list) else ():
        for name, part in below.items():
            sought = json.loads(name[2:])
            if name.startswith("k:") and isinstance(item, dict) and sought.items() <= item.items():
                owned.append(managed_part(item, part or {".": {}}))
            elif name.startswith("v:") and same(sought, item):
                owned.append(item)
    return owned
