"""Goals: pure descriptions of what an object should become, given what it is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeAlias

from .._base.errors import Failure, listing
from .._base.fields import Object, clone, dig, same
from .merge import RECORD, drop_omitted, merge, paths_of, read_record, without_nulls, write_record
from .objects import PREFIX, Ref, finalizers_of, is_deleting, labels_of

STRATEGIES = ("apply", "merge", "replace")

# Receives the stored object (None if absent) and the merged one. It edits the second in place, or raises.
Adjust: TypeAlias = "Callable[[Object | None, Object], None]"

OWNER = f"{PREFIX}owner"
# Two instances in one cluster may both have an owner called "tenants".
OWNER_INSTANCE = f"{PREFIX}owner-instance"

_WRITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")
# The server drops these when they are empty.
_OMITTED_WHEN_EMPTY = ("data", "binaryData", "rules", "subjects", "secrets")


@dataclass(frozen=True)
class Rules:
    """How one kind's fields merge and compare."""

    # Below these keys, null is a value like any other.
    data_keys: frozenset[str] = frozenset()
    # Maps whose presence is the setting.
    switches: frozenset[str] = frozenset()
    # A path, and keys there of which stating one clears the others.
    alternatives: tuple[tuple[tuple[str, ...], tuple[str, ...]], ...] = ()
    # Maps a spec to a form in which specs that mean the same are equal.
    normal_spec: Callable[[Object], Object] | None = None


class Goal(Protocol):
    @property
    def ref(self) -> Ref: ...

    @property
    def rules(self) -> Rules: ...

    def wanted(self, current: Object | None) -> Object | None:
        """None means absent. Called again after each conflict, and must not change `current`."""


@dataclass(frozen=True)
class Edit:
    """Any change. `edit` gets its own copy of the object, or None, and returns what should be stored, or None."""

    ref: Ref
    edit: Callable[[Object | None], Object | None]
    rules: Rules = Rules()

    def wanted(self, current: Object | None) -> Object | None:
        return self.edit(clone(current))


def absent(ref: Ref) -> Edit:
    return Edit(ref, lambda current: None)


@dataclass(frozen=True)
class Resource:
    """An object with stated fields, merged by a strategy."""

    ref: Ref
    # Top-level fields, such as {"spec": …} or {"data": …}.
    content: Object = field(default_factory=dict)
    labels: Mapping[str, str | None] = field(default_factory=dict)
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    strategy: str = "merge"
    rules: Rules = Rules()
    adjust: tuple[Adjust, ...] = ()

    def wanted(self, current: Object | None) -> Object:
        if is_deleting(current):
            raise Failure(
                f"{self.ref} is being deleted, held by {listing(finalizers_of(current)) or 'its contents'}. "
                "Wait until it is gone, then run again."
            )
        obj: Object = clone(current) if current else self.ref.blank()
        fields = self._fields()
        paths = paths_of(without_nulls(fields, self.rules.data_keys))
        _forget_marks(paths)
        if self.strategy != "merge":
            drop_omitted(obj, read_record(current), {"metadata": {}, **paths}, self.rules.switches)
        if self.strategy == "replace":
            for key in self.content:
                obj.pop(key, None)
        self._clear_alternatives(obj)
        merge(obj, fields, self.rules.data_keys)
        if self.strategy != "merge":
            write_record(obj, paths, self.rules.data_keys)
        for adjust in self.adjust:
            adjust(current, obj)
        return obj

    def _fields(self) -> Object:
        # A manifest copied from a cluster carries the record of the run that wrote it there.
        annotations = {key: value for key, value in self.annotations.items() if key != RECORD}
        maps = {"labels": dict(self.labels), "annotations": annotations}
        metadata = {key: value for key, value in maps.items() if value}
        return {**self.content, "metadata": metadata} if metadata else self.content

    def _clear_alternatives(self, obj: Object) -> None:
        for path, keys in self.rules.alternatives:
            chosen = [key for key in keys if dig(self.content, *path, key)]
            if chosen and isinstance(parent := dig(obj, *path), dict):
                for key in set(keys) - set(chosen):
                    parent.pop(key, None)


def is_mark(label: str) -> bool:
    """Whether the label says who owns an object."""
    return label.startswith(OWNER)


def _forget_marks(paths: Object) -> None:
    """They stay out of the record, so that a task without an owner leaves them alone."""
    metadata = paths.get("metadata", {})
    if labels := {key: below for key, below in metadata.pop("labels", {}).items() if not is_mark(key)}:
        metadata["labels"] = labels
    if not metadata:
        paths.pop("metadata", None)


def owner_of(obj: Object | None) -> str | None:
    return labels_of(obj).get(OWNER)


def owned(resource: Resource, owner: str, *, adopt: bool = False) -> Resource:
    """The same resource, marked as `owner`'s. The mark is outside the record, so other tasks leave it alone."""

    def claim(current: Object | None, wanted: Object) -> None:
        other = owner_of(current)
        if other not in (None, owner) and not adopt:
            raise Failure(
                f"{resource.ref} belongs to the owner '{other}', not '{owner}'. "
                "Rename it, or set 'adopt: true' to take it over."
            )
        wanted["metadata"].setdefault("labels", {})[OWNER] = owner

    return replace(resource, adjust=(*resource.adjust, claim))


def unless_adopted(goal: Goal, seen: Object | None) -> Edit:
    """A removal was decided for the object as `seen`, and must not go ahead once another owner has taken it."""

    def guarded(current: Object | None) -> Object | None:
        if owner_of(current) not in (None, owner_of(seen)):
            raise Failure(
                f"The owner '{owner_of(current)}' has just taken {goal.ref}, so it stays. Run the task again."
            )
        return goal.wanted(current)

    return Edit(goal.ref, guarded, goal.rules)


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
