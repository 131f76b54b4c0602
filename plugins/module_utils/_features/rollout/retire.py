"""Deletes the Applications that a rollout has with `state: absent`, one wave at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter

from ..._apps.deletion import Consent, Forecast
from ..._apps.holds import lift_holds
from ..._apps.removal import Removal, check_confirmations, plan_removal, wait_applications_gone
from ..._base.errors import Failure, TimedOut
from ..._base.fields import Object
from ..._instance.version import check_protections_apply
from ..._kube.batch import read_all
from ..._kube.goals import owner_of
from ..._kube.objects import Ref, is_deleting
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.application import with_short_status
from .layout import Layout, Target
from .options import Wave
from .round import STARTED, Run
from .snapshots import Snapshot, keep_snapshots, of_retired, read_snapshots


def read_retired(session: Session, targets: Sequence[Target]) -> dict[Ref, Object]:
    """Those that are still there."""
    return read_all(session, [ref for target in targets for ref in target.retired], with_short_status)


def predict_retirement(session: Session, layout: Layout, wave: Wave) -> None:
    """Meets every refusal. `session` is in check mode."""
    targets = layout.targets(wave)
    if stored := read_retired(session, targets):
        removal = _removal(Forecast(session), layout, wave, targets, stored)
        removal.carry_out(Deadline(wave.wait_timeout)).raise_errors()


def _removal(
    forecast: Forecast, layout: Layout, wave: Wave, targets: Sequence[Target], stored: Mapping[Ref, Object]
) -> Removal:
    session, rollout = forecast.session, layout.rollout
    cascades = {ref: cascade for target in targets for ref, cascade in target.retired.items() if ref in stored}
    for ref in cascades:
        if (owner := owner_of(stored[ref])) != rollout.name and not rollout.adopt:
            whose = f"belongs to the owner '{owner}'" if owner else "was not written by this rollout"
            raise Failure(f"{ref} {whose}, so '{rollout.name}' may not retire it. To do so, set 'adopt: true'.")
    consents = {ref: Consent(cascade, confirm_deletion=wave.confirm_deletion) for ref, cascade in cascades.items()}
    removal = plan_removal(forecast, consents, stored)
    check_protections_apply(session, layout.namespace, [stored[ref] for ref, cascade in cascades.items() if cascade])
    if not wave.confirm_deletion:
        check_confirmations(session, cascades)
    return removal


def begin_retirement(run: Run, wave: Wave, targets: Sequence[Target]) -> list[Target]:
    """Those that still have something to delete. Their snapshots are stored at once, and not for each turn."""
    stored = read_retired(run.session, targets)
    if not stored:
        return []
    if wave.on_failure == "revert":
        taken = {
            ref: of_retired(stored[ref], Snapshot(run.round.id, wave.name, target.cluster))
            for target in targets
            for ref in target.retired
            if ref in stored and not is_deleting(stored[ref])
        }
        keep_snapshots(run.ledger, {**read_snapshots(run.ledger), **taken})
    # Or a kill after the last deletion would leave the wave finished, without its soak and its gate.
    run.round.waves[wave.name].state = STARTED
    run.save()
    return [target for target in targets if not stored.keys().isdisjoint(target.retired)]


def retire(run: Run, wave: Wave, targets: Sequence[Target], forecast: Forecast) -> tuple[set[str], dict[str, str]]:
    """The clusters where it deleted something, and the error of each one where that failed."""
    run.lock.check()
    stored = read_retired(run.session, targets)
    homes = {ref: target.cluster for target in targets for ref in target.retired if ref in stored}
    errors: dict[str, str] = {}
    deadline = Deadline(wave.wait_timeout)
    for level in _levels(targets):
        due = {ref: stored[ref] for ref in level if ref in homes and homes[ref] not in errors}
        done = _removal(forecast, run.layout, wave, targets, due).carry_out(deadline)
        errors.update({homes[ref]: str(error) for ref, error in done.errors.items() if ref in homes})
        try:
            wait_applications_gone(run.session, deadline, [ref for ref in due if ref not in done.errors])
        except TimedOut as error:
            errors.update({homes[ref]: str(error) for ref in read_all(run.session, due)})
    if run.ledger.history.has_windows:
        # A window goes by name, and would hold an Application that gets this one later.
        gone = [stored[ref] for ref, cluster in homes.items() if cluster not in errors]
        lift_holds(run.session, run.layout.namespace, run.rollout.name, gone)
    return set(homes.values()), errors


def _levels(targets: Sequence[Target]) -> list[tuple[Ref, ...]]:
    """Each Application comes before those that it depends on."""
    order = TopologicalSorter({ref: target.needs.get(ref, ()) for target in targets for ref in target.retired})
    order.prepare()
    levels = []
    while order.is_active():
        levels.append(order.get_ready())
        order.done(*levels[-1])
    return levels[::-1]
