"""Finds what the server or Argo CD would object to, before the first write."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._kube.batch import Outcome, read_all, reconcile_all, summary
from ..._kube.errors import Failure, InvalidInput, listing
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Session
from ..sync.owners import check_not_generated, generating_set
from .layout import Target, refs_of
from .overflow import set_aside
from .snapshots import Snapshot, with_snapshot
from .sources import check_held_by_waves, source_keys
from .stored import brief

# Each takes about 60 bytes of the 256 KB that the Lease's annotations may have.
MAX_SOURCES = 3000


def read_applications(session: Session, targets: list[Target]) -> dict[Ref, Object]:
    return read_all(session, refs_of(targets), brief)


def rehearse(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> Outcome:
    """What the writes would change. It writes nothing, and records nothing in `session`."""
    goals = [goal for target in targets for goal in target.applications]
    outcome = reconcile_all(_dry(session), goals, known=stored)
    outcome.raise_errors()
    specs = {ref: dig(change.after, "spec", default={}) for ref, change in outcome.changes.items()}
    count = len({key for spec in specs.values() for key in source_keys(spec)})
    if count > MAX_SOURCES:
        raise Failure(
            f"The rollout has {count} different pairs of repository and revision, and can pin {MAX_SOURCES}. "
            "Split it into several rollouts."
        )
    _check_held(specs)
    check_not_generated(session, outcome.changes.values())
    return outcome


def rehearse_snapshots(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> None:
    """For waves that revert. Only a snapshot that is too large for its annotation costs a request."""
    aside = partial(set_aside, _dry(session))
    for target in targets:
        for application in target.applications:
            current = stored.get(application.ref)
            if owner := generating_set(current):
                raise Failure(
                    f"{application.ref} is managed by {owner}, which would remove the snapshot that a revert needs. "
                    "Take it out of the set, or use 'on_failure: stop'."
                )
            if current:
                with_snapshot(application, Snapshot("", "", target.cluster), {}, aside).wanted(current)


def _dry(session: Session) -> Session:
    return replace(session, runtime=replace(session.runtime, check_mode=True), changes=[])


def _check_held(specs: dict[Ref, Object]) -> None:
    """A stored spec or a placeholder may bring what the options do not show."""
    names: dict[str, list[str]] = {}
    for ref, spec in specs.items():
        try:
            check_held_by_waves(spec)
        except InvalidInput as error:
            names.setdefault(str(error), []).append(ref.name)
    if errors := [f"{listing(sorted(own), 3)}: {problem}" for problem, own in names.items()]:
        raise Failure(summary(errors), errors=errors)
