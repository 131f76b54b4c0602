"""The lines that a long wait prints: only when something has changed, and at most one a second."""

from __future__ import annotations

import time
from collections.abc import Sequence

from ..._kube.session import Session
from .tracker import Tracker

_QUIET_SECONDS = 3.0
_INTERVAL = 1.0


class Progress:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._next = time.monotonic() + _QUIET_SECONDS
        self._latest: Tracker | None = None
        self._shown = ""

    def show(self, changed: Sequence[Tracker], ended: int, total: int) -> None:
        self._latest = next((tracker for tracker in changed if not tracker.outcome), self._latest)
        if self._latest is None or ended == total or time.monotonic() < self._next:
            return
        parts = [f"{ended} of {total} Applications done."] if total > 1 else []
        if not self._latest.outcome:
            parts.append(f"{self._latest.ref}: waiting for {self._latest.waiting_for.splitlines()[0]}")
        line = " ".join(parts)
        if line != self._shown:
            self._session.progress(line)
            self._shown, self._next = line, time.monotonic() + _INTERVAL
