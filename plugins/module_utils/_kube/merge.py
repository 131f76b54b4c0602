"""Stated fields merged into an object, and the record of which fields an earlier run stated."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Collection
from typing import Any

from .._base.fields import Object, clone, dig
from .._base.files import compact_json
from .objects import PREFIX

# A JSON tree of the keys that the last `apply` or `replace` stated. Leaves are {}. It never holds a value.
RECORD = f"{PREFIX}fields"

# All of an object's annotations share 256 KiB. So a long record is compressed, and one that is still too long says
# of the user's own data, such as Helm values, only that all of it was stated.
_PLAIN_BYTES = 32 * 1024
_PACKED_BYTES = 96 * 1024
_UNPACKED_BYTES = 4 * 1024 * 1024
_PACKED = "zlib:"
_WHOLE = "*"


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
        if below == _WHOLE:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(below, dict) and (key in now or key not in switches):
            drop_omitted(value, below, now.get(key, {}), switches)
            if not value and key not in now:
                del target[key]
        elif key not in now:
            target.pop(key, None)


def read_record(obj: Object | None) -> Object:
    """A damaged record counts as none, so that nothing is removed on its word."""
    record = _unpacked(dig(obj, "metadata", "annotations", RECORD, default="{}"))
    if not isinstance(record, dict):
        return {}
    metadata = {key: dig(record, "metadata", key, default={}) for key in ("labels", "annotations")}
    content = {key: value for key, value in record.items() if key not in ("apiVersion", "kind", "status")}
    return {**content, "metadata": metadata}


def write_record(obj: Object, paths: Object, data_keys: Collection[str] = ()) -> None:
    annotations = obj["metadata"].setdefault("annotations", {})
    stored = annotations.get(RECORD, "")
    # Builds of zlib differ in their output, which must not count as a change.
    if stored.startswith(_PACKED) and _unpacked(stored) == paths:
        return
    text = _packed(paths)
    annotations[RECORD] = text if len(text) <= _PACKED_BYTES else _packed(_without_data(paths, data_keys))


def _packed(paths: Object) -> str:
    text = compact_json(paths)
    return text if len(text) <= _PLAIN_BYTES else _PACKED + base64.b64encode(zlib.compress(text.encode())).decode()


def _unpacked(text: str) -> Any:
    try:
        if not text.startswith(_PACKED):
            return json.loads(text)
        packed = base64.b64decode(text.removeprefix(_PACKED))
        return json.loads(zlib.decompressobj().decompress(packed, _UNPACKED_BYTES))
    except (ValueError, RecursionError, zlib.error):
        return None


def _without_data(paths: Object, data_keys: Collection[str]) -> Object:
    return {
        key: _WHOLE if key in data_keys or below == _WHOLE else _without_data(below, data_keys)
        for key, below in paths.items()
    }
