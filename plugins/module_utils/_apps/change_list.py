"""The resource changes of many Applications, with each distinct one kept and shown once."""

from __future__ import annotations

import difflib
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .._base.documents import as_lines
from .._base.errors import listing
from .._base.fields import Object
from .._base.files import compact_json, short_digest
from .._kube.objects import Ref, labels_of
from .._kube.session import Change
from .._model.resource_changes import (
    CHANGED,
    CREATED,
    HOOK,
    KEPT,
    PRUNED,
    UNKNOWN,
    ResourceChange,
    changed_leaves,
)
from .._task.masking import Masker
from .._task.output import diff_of, learn_from

# What deserves a reader's first look comes first.
ACTIONS = (PRUNED, CHANGED, CREATED, UNKNOWN, KEPT, HOOK)
_VERBS = {HOOK: "would run as a hook", UNKNOWN: "may change"}


class Listed(NamedTuple):
    """A change without its objects."""

    action: str
    ref: Ref

    def summary(self) -> Object:
        ref = self.ref
        names = {"group": ref.kind.group, "kind": ref.kind.name, "namespace": ref.namespace, "name": ref.name}
        return {"action": self.action, **names}


@dataclass
class _Group:
    change: ResourceChange
    applications: list[str] = field(default_factory=list)
    clusters: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Shown:
    """One change, masked, with all the places that get it."""

    action: str
    resource: str
    note: str
    applications: list[str]
    clusters: list[str]
    before: str
    after: str

    @property
    def verb(self) -> str:
        return _VERBS.get(self.action, f"would be {self.action}")

    @property
    def title(self) -> str:
        return f"{self.resource} {self.verb} on {listing(self.clusters, 8)}"

    @cached_property
    def diff_lines(self) -> list[str]:
        return list(difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), lineterm=""))[2:]

    def as_diff(self) -> Object:
        """For Ansible's --diff."""
        title = f"{self.title}. {self.note}." if self.note else self.title
        if self.before == self.after:
            return {"prepared": f"{title}\n"}
        return {"before_header": title, "after_header": title, "before": self.before, "after": self.after}


class ChangeList:
    def __init__(self) -> None:
        self._groups: dict[tuple[Any, ...], _Group] = {}
        self._lock = threading.Lock()

    def add(self, change: ResourceChange, application: str, cluster: str) -> Listed:
        before, after = (_untracked(side, application) for side in (change.before, change.after))
        # Live objects differ in what the API server filled in, and go whole whatever that is.
        content = "" if change.action == PRUNED else short_digest(compact_json(list(changed_leaves(before, after))))
        with self._lock:
            group = self._groups.setdefault((change.action, change.ref, change.note, content), _Group(change))
            # Whichever thread is first, the same Application's objects are shown.
            if group.applications and application < group.applications[0]:
                group.change = change
                group.applications.insert(0, application)
            else:
                group.applications.append(application)
            group.clusters.add(cluster)
        return Listed(change.action, group.change.ref)

    def shown(self, secrets: Iterable[str]) -> list[Shown]:
        masker = Masker(secrets)
        groups = sorted(self._groups.values(), key=_rank)
        changes = [Change(one.change.ref, one.change.before, one.change.after, changed=True) for one in groups]
        for change in changes:
            learn_from(change, masker)
        return [_shown(group, diff_of(change, None, masker)) for group, change in zip(groups, changes, strict=True)]


def _rank(group: _Group) -> tuple[Any, ...]:
    return ACTIONS.index(group.change.action), str(group.change.ref), group.applications[0]


def _shown(group: _Group, diff: Object) -> Shown:
    change, places = group.change, (sorted(group.applications), sorted(group.clusters))
    before, after = (as_lines(diff[side]) if diff[side] else "" for side in ("before", "after"))
    return Shown(change.action, str(change.ref), change.note, *places, before, after)


def _untracked(obj: Object | None, application: str) -> Object | None:
    """A tracking label holds each Application's own name."""
    name = application.replace("/", "_")
    labels = {key: value for key, value in labels_of(obj).items() if not (key.endswith("/instance") and value == name)}
    return obj and {**obj, "metadata": {**obj["metadata"], "labels": labels}}
