"""What earlier tasks in check mode would have done, laid over what a cluster really holds. No I/O.

An update is kept as the fields that it changes, since a task often records objects that it has cut down.
"""

from __future__ import annotations

import hashlib
import json
import threading
import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .._base.fields import Object, clone, dig, same
from .._base.runtime import Runtime
from .objects import Kind, Ref

# A path with its new value, or a path alone for a field that goes.
FieldEdit = list[Any]
# What tells one cluster from another.
ClusterKey = tuple[str | None, ...]  # pylint: disable=unsupported-binary-operation

_EDITABLE_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")
# A controller writes the first and consumes the second, so neither lasts until the next task.
_PASSING = ("status", "operation")


@dataclass
class _Prediction:
    # The cluster's own version does not count: the object is `whole`, or gone if that is None.
    replaces: bool = False
    whole: Object | None = None
    edits: list[FieldEdit] = field(default_factory=list)


@dataclass
class _Table:
    """The predictions for one kind in one cluster, or for that cluster's deleted owners."""

    by_namespace: dict[str | None, dict[str, _Prediction]] = field(default_factory=dict)
    relabels: bool = False
    # By uid: whether its dependents stay.
    deleted_owners: dict[str, bool] = field(default_factory=dict)

    def add(self, entry: Object) -> None:
        if "uid" in entry:
            self.deleted_owners[entry["uid"]] = entry["orphans"]
            return
        names = self.by_namespace.setdefault(entry["namespace"], {})
        if "edits" in entry:
            names.setdefault(entry["name"], _Prediction()).edits += entry["edits"]
            self.relabels = self.relabels or any(edit[0][:2] == ["metadata", "labels"] for edit in entry["edits"])
        else:
            names[entry["name"]] = _Prediction(replaces=True, whole=entry["object"])


class Predictions:
    """They travel as text, a line for each change. A task parses only those of the kinds that it reads."""

    def __init__(self, earlier: str = "") -> None:
        self._unparsed: dict[str, list[str]] = defaultdict(list)
        self._tables: dict[str, _Table] = {}
        self._added: list[str] = []
        self._lock = threading.Lock()
        for line in earlier.splitlines():
            key, entry = line.split(" ", 1)
            self._unparsed[key].append(entry)

    def __bool__(self) -> bool:
        return bool(self._unparsed)

    @property
    def added(self) -> str:
        """What this task has to append to the earlier text. It holds secrets."""
        return "".join(self._added)

    def add(self, cluster: ClusterKey, ref: Ref, before: Object | None, after: Object | None, *, orphans: bool) -> None:
        entry: Object = {"namespace": ref.namespace, "name": ref.name}
        if before is not None and after is not None:
            entry["edits"] = list(_edits(_lasting(before), _lasting(after), []))
        else:
            entry["object"] = after and _as_stored(ref, after)
        self._append(_key(cluster, ref.kind), entry)
        if after is None and (uid := dig(before, "metadata", "uid")):
            self._append(_key(cluster, None), {"uid": uid, "orphans": orphans})

    def view(self, cluster: ClusterKey, kind: Kind) -> PredictedKind:
        return PredictedKind(kind, self._table(_key(cluster, kind)), self._table(_key(cluster, None)).deleted_owners)

    def _append(self, key: str, entry: Object) -> None:
        text = json.dumps(entry, separators=(",", ":"))
        self._added.append(f"{key} {text}\n")
        self._unparsed[key].append(text)

    def _table(self, key: str) -> _Table:
        with self._lock:
            table = self._tables.setdefault(key, _Table())
            if key in self._unparsed:
                for text in self._unparsed[key]:
                    table.add(json.loads(text))
                self._unparsed[key].clear()
            return table


def predictions_of(runtime: Runtime) -> Predictions:
    return runtime.once(Predictions, lambda: Predictions(runtime.journal))


@dataclass(frozen=True)
class PredictedKind:
    """One kind in one cluster, as it would be by now."""

    kind: Kind
    _table: _Table
    _deleted_owners: dict[str, bool]

    @property
    def relabels(self) -> bool:
        """If so, the server cannot tell which objects a selector would match."""
        return self._table.relabels

    @property
    def namespaces(self) -> set[str | None]:
        """Those in which something would have changed."""
        return set(self._table.by_namespace)

    def covers(self, ref: Ref) -> bool:
        return self._find(ref) is not None

    def get(self, ref: Ref, stored: Object | None) -> Object | None:
        """May change `stored`."""
        obj = stored
        if prediction := self._find(ref):
            if prediction.replaces:
                obj = prediction.whole and {**clone(prediction.whole), "apiVersion": self.kind.api_version}
            for edit in prediction.edits if obj else ():
                _apply(obj, edit)
        return obj and self._after_garbage_collection(obj)

    def listed(self, stored: Object) -> Object | None:
        """None also for an object that `created` gives."""
        ref = self.kind.ref_of(stored)
        prediction = self._find(ref)
        return None if prediction and prediction.replaces else self.get(ref, stored)

    def created(self, namespace: str | None) -> Iterator[Object]:
        tables = self._table.by_namespace
        for home in tables if namespace is None or not self.kind.namespaced else [namespace]:
            for name in tables.get(home, {}):
                if obj := self.get(self.kind.ref(name, home), None):
                    yield obj

    def _find(self, ref: Ref) -> _Prediction | None:
        return self._table.by_namespace.get(ref.namespace, {}).get(ref.name)

    def _after_garbage_collection(self, obj: Object) -> Object | None:
        owners = dig(obj, "metadata", "ownerReferences", default=[])
        left = [owner for owner in owners if owner.get("uid") not in self._deleted_owners]
        if len(left) == len(owners):
            return obj
        if not left and not all(self._deleted_owners[owner["uid"]] for owner in owners):
            return None
        obj["metadata"]["ownerReferences"] = left
        return obj


def _key(cluster: ClusterKey, kind: Kind | None) -> str:
    parts = [cluster, kind and kind.group, kind and kind.plural]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _lasting(obj: Object) -> Object:
    metadata = {key: dig(obj, "metadata", key) for key in _EDITABLE_METADATA if dig(obj, "metadata", key)}
    return {**{key: value for key, value in obj.items() if key not in _PASSING}, "metadata": metadata}


def _as_stored(ref: Ref, obj: Object) -> Object:
    """With what the server would add, and readers rely on."""
    metadata = {"uid": str(uuid.uuid4()), "resourceVersion": "1", "generation": 1, **ref.blank()["metadata"]}
    return {**ref.blank(), **_lasting(obj), "metadata": {**metadata, **dig(obj, "metadata", default={})}}


def _edits(before: Object, after: Object, path: list[str]) -> Iterator[FieldEdit]:
    yield from ([[*path, key]] for key in before if key not in after)
    for key, value in after.items():
        if isinstance(value, dict) and isinstance(before.get(key), dict):
            yield from _edits(before[key], value, [*path, key])
        elif key not in before or not same(before[key], value):
            yield [[*path, key], value]


def _apply(obj: Any, edit: FieldEdit) -> None:
    *parents, last = edit[0]
    for key in parents:
        if not isinstance(obj.get(key), dict):
            obj[key] = {}
        obj = obj[key]
    if len(edit) == 1:
        obj.pop(last, None)
    else:
        obj[last] = clone(edit[1])
