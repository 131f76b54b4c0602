"""Whether two versions of an object differ, and the guarded patch from one to the other."""

from __future__ import annotations

from .goals import Rules
from .objects import Object, same

_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")
# The server drops these when they are empty.
_OMITTED_WHEN_EMPTY = ("data", "binaryData", "rules", "subjects", "secrets")


def comparable(obj: Object, rules: Rules) -> Object:
    form = {key: value for key, value in obj.items() if value or key not in _OMITTED_WHEN_EMPTY}
    form["metadata"] = {key: obj["metadata"][key] for key in _WRITABLE_METADATA if obj["metadata"].get(key)}
    if rules.normal_spec and isinstance(obj.get("spec"), dict):
        form["spec"] = rules.normal_spec(obj["spec"])
    return form


def differs(current: Object | None, wanted: Object | None, rules: Rules) -> bool:
    if current is None or wanted is None:
        return current is not wanted
    return not same(current, wanted) and not same(comparable(current, rules), comparable(wanted, rules))


def guarded_patch(current: Object, wanted: Object) -> list[Object]:
    """A JSON patch that fails with a conflict if the object has changed since `current` was read.

    Sections are sent whole, because a merge patch cannot store null. Those that did not change are not sent, so
    `current` may be an object whose status was trimmed away.
    """
    operations = [
        {"op": "replace", "path": "/metadata/resourceVersion", "value": current["metadata"]["resourceVersion"]}
    ]
    operations += _operations("/metadata", current["metadata"], wanted["metadata"], _WRITABLE_METADATA)
    for key in sorted({*current, *wanted} - {"apiVersion", "kind", "metadata"}):
        old, new = current.get(key), wanted.get(key)
        if key == "status" and isinstance(old, dict) and isinstance(new, dict):
            operations += _operations("/status", old, new, tuple({**old, **new}))
        else:
            operations += _operations("", current, wanted, (key,))
    return operations


def _operations(base: str, old: Object, new: Object, keys: tuple[str, ...]) -> list[Object]:
    operations: list[Object] = []
    for key in keys:
        path = f"{base}/{key.replace('~', '~0').replace('/', '~1')}"
        if key in new and not (key in old and same(old[key], new[key])):
            operations.append({"op": "add", "path": path, "value": new[key]})
        elif key in old and key not in new:
            operations.append({"op": "remove", "path": path})
    return operations
