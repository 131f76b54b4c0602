"""One wave from its first write to its verdict."""

from __future__ import annotations

from dataclasses import replace
from typing import NoReturn

from ..._apps.monitor import Monitor
from ..._apps.windows import check_windows
from ..._base.errors import Failure, listing, summary
from ..._base.fields import Object, dig
from ..._instance.version import check_goals_apply
from ..._kube.objects import Ref
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.status import same_revisions
from ..._model.sync import SyncPlan
from .layout import Layout, Rollout, Target, Wave, refs_of, source_keys, wave_digest
from .revert import drop_snapshots, revert
from .rollout_plan import read_applications, rehearse, rehearse_snapshots
from .round import (
    FAILED,
    FINISHED,
    FORMAT,
    REVERTING,
    SOAKED,
    STARTED,
    Round,
    Run,
    WaveRecord,
    new_round,
    next_round,
    read_round,
    with_present_keys,
)
from .runner import Delivery, sync_plan
from .snapshots import owned_applications, snapshot_of, snapshots_of_wave


def run_wave(run: Run, wave: Wave) -> Object:
    """Leaves the wave finished, or soaked if it has a gate to pass. Returns `failed_clusters`."""
    targets = run.layout.targets(wave)
    check_goals_apply(run.session, run.layout.namespace, [goal for one in targets for goal in one.applications])
    stored = read_applications(run.session, targets)
    changes = rehearse(run.session, targets, stored).changes
    _check_windows(run, changes, refs_of(_pending(run, wave)))
    if wave.on_failure == "revert":
        rehearse_snapshots(run.session, _pending(run, wave), stored)
    record = _open_record(run, wave)
    with Monitor(run.session, refs_of(targets)) as monitor:
        delivery = Delivery(run, wave, monitor, stored)
        delivery.deliver()
        if record.state == STARTED and wave.soak and not delivery.has_failed:
            delivery.soak()
        delivery.warn_if_behind()

    errors = [message for messages in delivery.failures.values() for message in messages]
    failed = sorted(delivery.failures)
    count = f"The wave '{wave.name}' failed on {len(failed)} of {len(targets)} clusters ({listing(failed)})"
    if delivery.has_failed:
        # What only waits for a person is no reason to take a release back.
        settings = wave if delivery.has_fault else replace(wave, on_failure="stop")
        fail_wave(run, settings, f"{count}.\n{summary(errors)}", errors=errors, failed_clusters=failed)
    if failed:
        run.session.warn(f"{count}, which 'max_failures' allows. The next run tries them again. {summary(errors)}")
    if wave.gate and record.state != FINISHED:
        record.state = SOAKED
        run.save()
    else:
        finish_wave(run, wave, stored)
    return {"failed_clusters": failed}


def predict_wave(run: Run, wave: Wave) -> Object:
    """Check mode cannot ask for a comparison, so it goes by the stored status."""
    targets = run.layout.targets(wave)
    changes = rehearse(run.session, targets, read_applications(run.session, targets)).changes
    pending = set(refs_of(_pending(run, wave)))
    with Monitor(run.session, changes) as monitor:
        plans = {}
        for ref, change in changes.items():
            pinned, state = run.round.pinned(source_keys(dig(change.after, "spec"))), monitor.state(ref)
            if change.changed:
                run.session.record(change)
            elif ref in pending or not state or state.commits == pinned:
                plans[ref] = sync_plan(wave, pinned if all(pinned) else ())
        outcomes = monitor.run(plans, Deadline(wave.wait_timeout))
    _check_windows(run, changes, [*pending, *(ref for ref, outcome in outcomes.items() if outcome.failure)])
    if errors := [outcome.failure for outcome in outcomes.values() if outcome.failure]:
        run.session.warn(f"The wave '{wave.name}' may fail. {summary(errors)}")
    return {"failed_clusters": []}


def check_windows_ahead(run: Run, waves: list[Wave]) -> None:
    """Before the first write, for all clusters that this run has yet to bring to the round's commits."""
    targets = [target for wave in waves for target in _pending(run, wave)]
    stored = read_applications(run.session, targets)
    wanted = (goal.wanted(stored.get(goal.ref)) for target in targets for goal in target.applications)
    check_windows(run.session, wanted, run.layout.namespace)


def _check_windows(run: Run, changes: dict[Ref, Change], to_sync: list[Ref]) -> None:
    """A closed window is no obstacle to a run that has nothing to do."""
    due = set(to_sync)
    wanted = [change.after for ref, change in changes.items() if change.after and (change.changed or ref in due)]
    check_windows(run.session, wanted, run.layout.namespace)


def _pending(run: Run, wave: Wave) -> list[Target]:
    done = set(run.round.record(wave.name).clusters)
    return [target for target in run.layout.targets(wave) if target.digest not in done]


def finish_wave(run: Run, wave: Wave, stored: dict[Ref, Object]) -> None:
    """The record comes first: a wave that has lost some of its snapshots could only be reverted in part."""
    record = run.round.waves[wave.name]
    done = set(record.clusters)
    refs = refs_of(target for target in run.layout.targets(wave) if target.digest in done)
    marked = {ref: snapshot for ref in refs if (snapshot := snapshot_of(stored.get(ref)))}
    record.state, record.tidying = FINISHED, bool(marked)
    run.save()
    drop_snapshots(run, marked)
    record.tidying = False
    run.save()


def fail_wave(run: Run, wave: Wave, message: str, **result: object) -> NoReturn:
    if wave.on_failure == "revert":
        try:
            report, details = revert(run, wave)
        except Failure as failure:
            report, details = f"The revert was interrupted, and the next run finishes it. {failure}", {}
        raise Failure(f"{message}\n{report}", **result, **details)
    run.round.waves[wave.name].state = FAILED
    run.save()
    raise Failure(f"{message}\nThe rollout stops here, and nothing was reverted.", **result)


def _open_record(run: Run, wave: Wave) -> WaveRecord:
    targets = run.layout.targets(wave)
    record = run.round.waves.setdefault(wave.name, WaveRecord())
    if record.state not in (SOAKED, FINISHED) or record.digest != wave_digest(targets):
        record.state = STARTED
    record.digest = wave_digest(targets)
    record.namespaces = sorted({*record.namespaces, *(str(ref.namespace) for ref in refs_of(targets))})
    run.save()
    return record


def catch_up(run: Run) -> None:
    """Finishes what a killed run left half done, before a new round could hide it."""
    for name, record in run.round.waves.items():
        if record.state == REVERTING:
            _finish_revert(run, name)
        elif record.tidying and not run.session.check_mode:
            stored = owned_applications(run.session, run.rollout.name, record.namespaces)
            drop_snapshots(run, snapshots_of_wave(stored, run.round.id, name))
            record.tidying = False


def _finish_revert(run: Run, name: str) -> None:
    """The run that was killed would have failed, so this one does."""
    cause = f"An earlier run was interrupted while it reverted the wave '{name}'."
    if run.session.check_mode:
        run.session.warn(f"{cause} A real run finishes that, and then fails.")
        return
    known = [wave for wave in run.rollout.waves if wave.name == name] or run.rollout.waves
    report, details = revert(run, replace(known[0], name=name))
    raise Failure(f"{cause} This run finished that.\n{report}\nMend what failed, then run again.", **details)


def stored_round(session: Session, layout: Layout, lease: Object | None) -> Round | None:
    earlier = read_round(lease)
    if earlier is None or earlier.format == FORMAT:
        return earlier
    stated = [one.content["spec"] for target in layout.all_targets() for one in target.applications]
    stored = [one["spec"] for one in _applications_of(session, layout.rollout, earlier).values()]
    return with_present_keys(earlier, [*stated, *stored])


def lead(run: Run, earlier: Round | None, *, restart: bool) -> Round:
    """For a run that includes the first wave. It never goes on with a commit that its source has left behind."""
    rollout = run.rollout
    if earlier is None:
        return new_round(rollout)
    stored = _applications_of(run.session, rollout, earlier)
    is_same = not restart and (earlier.digest, earlier.first) == (rollout.digest, rollout.waves[0].name)
    return earlier if is_same and _is_current(run, earlier, stored) else next_round(rollout, earlier, stored.values())


def _applications_of(session: Session, rollout: Rollout, earlier: Round) -> dict[Ref, Object]:
    namespaces = [namespace for record in earlier.waves.values() for namespace in record.namespaces]
    return owned_applications(session, rollout.name, namespaces)


def _is_current(run: Run, earlier: Round, stored: dict[Ref, Object]) -> bool:
    """Whether each source still resolves to its pinned commit. One Application is refreshed for each."""
    witnesses: dict[str, Ref] = {}
    # One on a cluster that is down could not answer.
    for ref in sorted(stored, key=lambda ref: dig(stored[ref], "status", "health", "status") != "Healthy"):
        for key in source_keys(stored[ref]["spec"]):
            witnesses.setdefault(key, ref)
    if not earlier.commits.keys() <= witnesses.keys():
        return False
    plans = {witnesses[key]: SyncPlan("refresh") for key in earlier.commits}
    with Monitor(run.session, plans) as monitor:
        outcomes = monitor.run(plans, Deadline(run.rollout.waves[0].wait_timeout))
    return all(
        not outcome.failure and same_revisions(earlier.pinned(source_keys(stored[ref]["spec"])), outcome.commits)
        for ref, outcome in outcomes.items()
    )


def check_follows(run: Run, earlier: Round | None, wave: Wave, after: list[str], *, same_options: bool = True) -> None:
    """For a later wave alone."""
    if earlier is None:
        _refuse(run, wave, f"the wave '{after[0]}' has not run", after[0])
    elif same_options and earlier.digest != run.rollout.digest:
        _refuse(run, wave, "the rollout's options have changed since the earlier waves ran", after[0])
    else:
        known = {other.name: other for other in run.rollout.waves}
        for name in after:
            record = earlier.record(name)
            if record.state != FINISHED:
                _refuse(run, wave, f"the wave '{name}' has not finished this round. It is {record.state}", name)
            elif name in known and record.digest != wave_digest(run.layout.targets(known[name])):
                _refuse(run, wave, f"the clusters of the wave '{name}' have changed since it finished", name)


def check_round(run: Run, wave: Wave, expected: str | None) -> None:
    """An approval holds for the commits that were shown, not for those of a later round."""
    if expected and run.round.id != expected:
        cause = f"it was meant for the round {expected}, which the round {run.round.id} has replaced"
        _refuse(run, wave, cause, run.round.first)


def _refuse(run: Run, wave: Wave, cause: str, first: str) -> None:
    message = f"The wave '{wave.name}' of the rollout '{run.rollout.name}' cannot run yet: {cause}."
    if not run.session.check_mode:
        raise Failure(f"{message} Run the wave '{first}' first.")
    run.session.warn(f"{message} A real run needs the wave '{first}' first.")
