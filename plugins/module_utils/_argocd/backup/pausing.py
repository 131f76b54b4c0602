"""Pausing ApplicationSets. One that saw only some of the restored clusters would delete Applications."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from ..._kube.batch import read_all, reconcile_all
from ..._kube.errors import TimedOut, listing
from ..._kube.goals import Edit
from ..._kube.objects import Object, Ref, condition, dig
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from .content import PAUSE, resumed

# A controller that has not answered by then does not run, and reads the pause when it starts.
_PATIENCE = 15


def is_paused(appset: Object | None) -> bool:
    return PAUSE in dig(appset, "spec", "generators", default=[])


def pause_sets(session: Session, sets: Mapping[Ref, Object]) -> None:
    reconcile_all(session.branch(), [Edit(ref, _paused) for ref in sets], known=sets).raise_errors()
    active = [ref for ref, appset in sets.items() if dig(appset, "status", "conditions")]

    def pending() -> str | None:
        found = read_all(session, active, lambda obj: obj)
        left = [ref for ref, appset in found.items() if not condition(appset, "ErrorOccurred")]
        return f"{listing(left)} to pause" if left else None

    # A pass that began before the pause could still read the new clusters.
    with contextlib.suppress(TimedOut):
        wait_until(session, Deadline(_PATIENCE), pending)


def resume_sets(session: Session, refs: list[Ref]) -> None:
    reconcile_all(session, [Edit(ref, lambda appset: appset and resumed(appset)) for ref in refs]).raise_errors()


def _paused(appset: Object | None) -> Object | None:
    if appset and not is_paused(appset):
        appset["spec"]["generators"] = [*dig(appset, "spec", "generators", default=[]), PAUSE]
    return appset
