"""Which live Applications a set stops generating, from what it generates before and after a change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from .generators import Generated
from .parameters import is_known, may_equal


class _Index:
    def __init__(self, generated: Sequence[Generated]) -> None:
        self._by_name: dict[str, list[Generated]] = defaultdict(list)
        self._by_destination: dict[str | None, list[Generated]] = defaultdict(list)
        for one in generated:
            if is_known(one.name):
                self._by_name[one.name].append(one)
            else:
                self._by_destination[one.destination if is_known(one.destination) else None].append(one)

    def candidates(self, name: str, destination: str) -> list[Generated]:
        patterns = [*self._by_destination.get(destination, ()), *self._by_destination.get(None, ())]
        return [*self._by_name.get(name, ()), *(one for one in patterns if may_equal(one.name, name))]


class Comparison:
    """`at_once` is false where several clusters change, since the controller may act between any two writes."""

    def __init__(self, before: Sequence[Generated], after: Sequence[Generated], *, at_once: bool = True) -> None:
        self._before = _Index(before)
        self._after: dict[str, list[Generated]] = defaultdict(list)
        for one in after:
            self._after[one.name].append(one)
        self._open = {one for one in after if not is_known(one.name)}
        self._at_once = at_once
        self._lost = {one for one in before if not self._is_kept(one)}

    @property
    def loses_any(self) -> bool:
        return bool(self._lost)

    def _is_kept(self, old: Generated) -> bool:
        return any(
            new.conditions <= old.conditions and (self._at_once or new.clusters <= old.clusters)
            for new in self._after.get(old.name, ())
        )

    def may_drop(self, name: str, destination: str) -> bool:
        if self._at_once and any(not one.conditions for one in self._after.get(name, ())):
            return False
        candidates = self._before.candidates(name, destination)
        return not candidates or not self._lost.isdisjoint(candidates)

    def clusters_behind(self, name: str, destination: str) -> frozenset[str]:
        """The names of the cluster Secrets to which the Application owes its existence."""
        return frozenset().union(*(one.clusters for one in self._before.candidates(name, destination)))

    def surely_drops(self, name: str) -> bool:
        return name not in self._after and not any(may_equal(one.name, name) for one in self._open)
