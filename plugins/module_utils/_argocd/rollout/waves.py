"""One wave from its first write to its verdict."""

from __future__ import annotations

from dataclasses import replace
from typing import NoReturn

from ..._kube.batch import summary
from ..._kube.errors import Failure, listing
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Change
from ..._kube.waiting import Deadline
from ..sync.monitor import Monitor
from ..sync.windows import check_windows
from ..versions import check_goals_apply
from .definition import Wave
from .delivery import Delivery, sync_plan
from .layout import Target, refs_of, wave_digest
from .rehearsal import read_applications, rehearse, rehearse_snapshots
from .revert import drop_snapshots, revert
from .rounds import FAILED, FINISHED, SOAKED, STARTED, WaveRecord
from .run import Run
from .snapshots import snapshot_of
from .sources import source_keys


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
