"""What the steps of one run share."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._kube.objects import Object
from ..._kube.session import Session
from .definition import Rollout
from .layout import Layout
from .lock import Lock
from .rounds import Round


@dataclass
class Run:
    session: Session
    layout: Layout
    lock: Lock
    round: Round
    _saved: Object | None = field(default=None, repr=False)

    @property
    def rollout(self) -> Rollout:
        return self.layout.rollout

    def save(self) -> None:
        state = self.round.stored()
        if state != self._saved and not self.session.check_mode:
            self.lock.save(state)
            self._saved = state
