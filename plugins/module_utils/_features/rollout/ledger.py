"""Writes a rollout's history. New parts come first and the index last, so that a kill leaves the old one whole."""

from __future__ import annotations

import itertools
from dataclasses import asdict
from functools import partial

from ..._apps.rollout_history import HISTORY, PART, history_of, packed, part_of, read_parts
from ..._base.fields import Object, dig
from ..._base.threads import run_all
from ..._kube.kinds import LEASE
from ..._kube.reconcile import edit
from ..._kube.session import Session
from .lock import Lock

# Kubernetes allows 256 KiB for an object's annotations.
_PART_LENGTH = 250 * 1024


class Ledger:
    """Parts are used again and never deleted, which would take one more right. They go with the rollout's Lease."""

    def __init__(self, session: Session, lock: Lock, lease: Object | None) -> None:
        self.history = history_of(lease)
        self._session = session
        self._lock = lock
        self._uid = dig(lease, "metadata", "uid", default="")
        self._saved = asdict(self.history)
        self._in_use = self.history.parts

    def read(self, parts: list[str]) -> Object:
        return read_parts(self._session, self._lock.ref, parts)

    def write(self, value: Object) -> list[str]:
        """The parts that hold it. It lasts once the history names them and is saved."""
        if not value or self._session.check_mode:
            return []
        text = packed(value)
        pieces = [text[start : start + _PART_LENGTH] for start in range(0, len(text), _PART_LENGTH)]
        # With the uid, these are not the parts of a deleted Lease, which the garbage collector is about to take.
        names = (f"{self._uid[:6]}-{number}" for number in itertools.count())
        parts = list(itertools.islice((name for name in names if name not in self._in_use), len(pieces)))
        self._in_use = self._in_use | set(parts)
        self._lock.check()
        run_all(lambda entry: self._fill(*entry), list(zip(parts, pieces, strict=True)))
        return parts

    def save(self, along: Object | None = None) -> None:
        """`along` is further annotations of the Lease, for the same write."""
        history = asdict(self.history)
        if state := {**(along or {}), **({HISTORY: history} if history != self._saved else {})}:
            self._lock.save(state)
        unused, self._in_use, self._saved = self._in_use - self.history.parts, self.history.parts, history
        if not self._session.check_mode:
            # Specs may hold secret values.
            run_all(partial(self._fill, text=""), sorted(unused))

    def _fill(self, part: str, text: str) -> None:
        ref = part_of(self._lock.ref, part)
        owner = {"apiVersion": LEASE.api_version, "kind": LEASE.name, "name": self._lock.ref.name, "uid": self._uid}

        def filled(stored: Object | None) -> Object:
            lease = stored or ref.blank()
            lease["metadata"].update(annotations={PART: text}, ownerReferences=[owner])
            return lease

        edit(self._session.branch(), ref, filled)
