"""Stated fields merged into an object, and the record of which fields an earlier run stated."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any

from .objects import PREFIX, Object, clone, dig
from .text import compact_json

# A JSON tree of the keys that the last `apply` or `replace` stated. Leaves are {}. It never holds a value.
RECORD = f"{PREFIX}fields"


def merge(target: Object, fields: Object, data_keys: Collection[str] = (), *, in_data: bool = False) -> Object:
    """Maps merge and lists are replaced whole. Null removes its key, except below one of `data_keys`."""
    for key, value in fields.items():
        inside = in_data or key in data_keys
        if value is None and not in_data:
            target.pop(key, None)
        elif isinstance(value, dict):
            existed = isinstance(target.get(key), dict)
            merged = merge(target[key] if existed else {}, value, data_keys, in_data=inside)
            # Removing a key must not create the map that would have held it.
            if existed or merged or not value:
                target[key] = merged
        else:
            target[key] = clone(value) if inside else without_nulls(value, data_keys)
    return target


def without_nulls(value: Any, data_keys: Collection[str] = ()) -> Any:
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if item is not None}
        return {key: clone(item) if key in data_keys else without_nulls(item, data_keys) for key, item in kept.items()}
    if isinstance(value, list):
        return [without_nulls(item, data_keys) for item in value]
    return value


def paths_of(fields: Object) -> Object:
    return {key: paths_of(value) if isinstance(value, dict) else {} for key, value in fields.items()}


def drop_omitted(target: Object, earlier: Object, now: Object, switches: Collection[str] = ()) -> None:
    """Removes the paths in `earlier` that are not in `now`.

    A map stays while it holds someone else's fields, unless it is one of `switches`, whose presence is the setting.
    """
    for key, below in earlier.items():
        value = target.get(key)
        if isinstance(value, dict) and isinstance(below, dict) and (key in now or key not in switches):
            drop_omitted(value, below, now.get(key, {}), switches)
            if not value and key not in now:
                del target[key]
        elif key not in now:
            target.pop(key, None)


def read_record(obj: Object | None) -> Object:
    """A damaged record counts as none, so that nothing is removed on its word."""
    try:
        record = json.loads(dig(obj, "metadata", "annotations", RECORD, default="{}"))
    except (ValueError, RecursionError):
        return {}
    if not isinstance(record, dict):
        return {}
    metadata = {key: dig(record, "metadata", key, default={}) for key in ("labels", "annotations")}
    content = {key: value for key, value in record.items() if key not in ("apiVersion", "kind", "status")}
    return {**content, "metadata": metadata}


def write_record(obj: Object, paths: Object) -> None:
    annotations = obj["metadata"].setdefault("annotations", {})
    annotations[RECORD] = compact_json(paths)
