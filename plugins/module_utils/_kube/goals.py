"""Goals: pure descriptions of what an object should become, given what it is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from .errors import Failure, listing
from .fields import RECORD, drop_omitted, merge, paths_of, read_record, without_nulls, write_record
from .objects import Object, Ref, clone, dig, finalizers_of, is_deleting

STRATEGIES = ("apply", "merge", "replace")

# Receives the stored object (None if absent) and the merged one. It edits the second in place, or raises.
Adjust: TypeAlias = "Callable[[Object | None, Object], None]"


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
