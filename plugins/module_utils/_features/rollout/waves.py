"""One wave from its dry run to its verdict."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from functools import partial
from typing import NoReturn

from ..._apps.freezes import check_not_frozen
from ..._apps.holds import lift_holds
from ..._apps.monitor import Monitor
from ..._apps.owners import generating_set
from ..._apps.preview import Intent, show_preview
from ..._apps.windows import check_windows
from ..._base.errors import ApiError, Failure, InvalidInput, Unreachable, listing, summary
from ..._base.fields import Object, dig
from ..._instance.version import check_goals_apply
from ..._kube.batch import reconcile_all
from ..._kube.objects import Ref
from ..._kube.session import Change, Session
from .analysis import Analysis
from .deploy import Deploy, Prediction
from .existing import check_left_to_waves
from .hold import is_held
from .layout import Layout, Target, goals_of, refs_of, source_keys, wave_digest
from .options import Rollout, Wave, check_held_by_waves
from .releases import note_missed_release, note_release
from .retire import predict_retirement
from .revert import drop_snapshots, revert
from .round import FAILED, FINISHED, REVERTING, SOAKED, STARTED, Run, WaveRecord
from .snapshots import (
    Snapshot,
    keep_snapshots,
    of_existing,
    owned_applications,
    read_applications,
    read_snapshots,
    set_aside,
    snapshot_of,
    snapshots_of_wave,
    with_snapshot,
)

# Each takes about 60 bytes of the 256 KB that the Lease's annotations may have.
MAX_SOURCES = 3000


def run_wave(run: Run, wave: Wave) -> list[str]:
    """Leaves the wave finished, or soaked if it has a gate to pass. Returns the clusters that failed."""
    session, targets = run.session, run.layout.targets(wave)
    check_goals_apply(session, run.layout.namespace, goals_of(targets))
    stored = read_applications(session, targets)
    changes = dry_run(session, run.rollout, targets, stored)
    predict_retirement(session if session.check_mode else session.dry(), run.layout, wave)
    if session.check_mode:
        _predict(run, wave, stored, changes)
        return []
    analysis = analysis_of(session, run.layout, wave)
    _check_windows(run, changes, set(refs_of(run.pending(wave))))
    if wave.on_failure == "revert" and run.rollout.existing:
        _take_snapshots(run, wave, stored)
    elif wave.on_failure == "revert":
        dry_run_snapshots(session, run.pending(wave), stored)
    record = _open_record(run, wave)
    with Monitor(session, refs_of(targets)) as monitor:
        runner = Deploy(run, wave, monitor, stored)
        runner.deploy(changes)
        if record.state == STARTED and wave.soak and not runner.has_failed:
            runner.soak(analysis)
        runner.warn_if_behind()

    errors, failed = runner.errors, sorted(runner.failures)
    count = f"The wave '{wave.name}' failed on {len(failed)} of {len(targets)} clusters ({listing(failed)})"
    if runner.has_failed:
        # What only waits for a person is no reason to take a release back.
        settings = wave if runner.has_fault else replace(wave, on_failure="stop")
        fail_wave(run, settings, f"{count}.\n{summary(errors)}", errors=errors, failed_clusters=failed)
    if failed:
        session.warn(f"{count}, which 'max_failures' allows. The next run tries them again. {summary(errors)}")
    if wave.gate and record.state != FINISHED:
        record.state = SOAKED
        run.save()
    else:
        finish_wave(run, wave, stored)
    return failed


def analysis_of(session: Session, layout: Layout, wave: Wave) -> Analysis | None:
    return Analysis(session, layout.namespace, wave.analysis, layout.chosen[wave.name]) if wave.analysis else None


def _take_snapshots(run: Run, wave: Wave, stored: dict[Ref, Object]) -> None:
    """For `existing`, whose owners wipe annotations. They are saved with the wave's record."""
    if pending := run.pending(wave):
        snapshots, matched = read_snapshots(run.ledger), run.round.record(wave.name).matched
        for target in pending:
            blank = Snapshot(run.round.id, wave.name, target.cluster)
            snapshots.update({ref: of_existing(stored[ref], blank, snapshots.get(ref), matched) for ref in target.refs})
        keep_snapshots(run.ledger, {ref: one for ref, one in snapshots.items() if ref in run.layout.selected})


def _predict(run: Run, wave: Wave, stored: dict[Ref, Object], changes: dict[Ref, Change]) -> None:
    with Monitor(run.session, changes) as monitor:
        runner = Prediction(run, wave, monitor, stored, changes)
        runner.drive({target.cluster: target.applications for target in run.layout.targets(wave)})
    _check_windows(run, changes, runner.due)
    if runner.errors:
        run.session.warn(f"The wave '{wave.name}' may fail. {summary(runner.errors)}")
    _preview(run, wave, changes, runner.due)


def _preview(run: Run, wave: Wave, changes: dict[Ref, Change], due: Container[Ref]) -> None:
    session, intents = run.session, []
    changing = {change.ref for change, cluster in session.changes}
    for ref, change in changes.items():
        spec = dig(change.after, "spec", default={})
        intent = Intent(ref, spec, () if run.leads else run.round.pinned(source_keys(spec)), wave.prune)
        if ref in changing or ref in due or intent.may_move:
            intents.append(intent)
    for one in show_preview(session, run.layout.namespace, intents):
        if one.changes_something and (ref := one.intent.ref) not in changing:
            # Its branch has moved since Argo CD last looked.
            session.record(Change(ref, ref.blank(), {**ref.blank(), "operation": {"sync": {}}}, changed=True))


def dry_run(session: Session, rollout: Rollout, targets: list[Target], stored: dict[Ref, Object]) -> dict[Ref, Change]:
    """What the writes would change. It writes nothing, and records nothing in `session`."""
    change_set = reconcile_all(session.dry(), goals_of(targets), known=stored)
    change_set.raise_errors()
    specs = {ref: dig(change.after, "spec", default={}) for ref, change in change_set.changes.items()}
    count = len({key for spec in specs.values() for key in source_keys(spec)})
    if count > MAX_SOURCES:
        raise Failure(
            f"The rollout has {count} different pairs of repository and revision, and can pin {MAX_SOURCES}. "
            "Split it into several rollouts."
        )
    if rollout.existing:
        check_left_to_waves(session, {ref: stored[ref] for ref in specs})
    else:
        _check_held(specs)
    return change_set.changes


def dry_run_snapshots(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> None:
    """For waves that revert. Only a snapshot that is too large for its annotation costs a request."""
    aside = partial(set_aside, session.dry())
    for target in targets:
        for application in target.applications:
            current = stored.get(application.ref)
            if owner := generating_set(current):
                raise Failure(
                    f"{application.ref} is managed by {owner}, which would remove the snapshot that a revert needs. "
                    "Choose it with 'existing' in place of 'applications', or use 'on_failure: stop'."
                )
            if current:
                with_snapshot(application, Snapshot("", "", target.cluster), {}, aside).wanted(current)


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


def check_windows_ahead(run: Run, waves: list[Wave]) -> None:
    """Before the first write, for all clusters that this run has yet to bring to the round's commits."""
    targets = [target for wave in waves for target in run.pending(wave)]
    stored = read_applications(run.session, targets)
    wanted = (goal.wanted(stored.get(goal.ref)) for goal in goals_of(targets))
    check_windows(run.session, wanted, run.layout.namespace)


def _check_windows(run: Run, changes: dict[Ref, Change], due: Container[Ref]) -> None:
    """A closed window is no obstacle to a run that has nothing to do."""
    wanted = [change.after for ref, change in changes.items() if change.after and (change.changed or ref in due)]
    check_windows(run.session, wanted, run.layout.namespace)


def finish_wave(run: Run, wave: Wave, stored: dict[Ref, Object]) -> None:
    """The record comes first: a wave that has lost some of its snapshots could only be reverted in part."""
    record = run.round.waves[wave.name]
    done = set(record.clusters)
    targets = [target for target in run.layout.targets(wave) if target.digest in done]
    noted = read_snapshots(run.ledger)
    refs = [ref for target in targets for ref in (*target.refs, *target.retired)]
    marked = {ref: snapshot for ref in refs if (snapshot := snapshot_of(stored.get(ref)) or noted.get(ref))}
    if run.ledger.history.has_windows:
        released = [stored[ref] for ref in refs_of(targets) if ref in stored]
        lift_holds(run.session, run.layout.namespace, run.rollout.name, released)
    record.state, record.tidying = FINISHED, bool(marked)
    run.save()
    drop_snapshots(run.session, run.lock, run.ledger, marked)
    record.tidying = False
    run.save()
    note_release(run)


def fail_wave(run: Run, wave: Wave, message: str, **result: object) -> NoReturn:
    if wave.on_failure == "revert" and (frozen := _freeze_on(run, wave)):
        message = f"{message}\nThe playbook 'rollback' can pass a freeze, but a revert cannot. {frozen}"
    elif wave.on_failure == "revert":
        try:
            report, details = revert(run, wave)
        except Failure as failure:
            report, details = f"The revert was interrupted, and the next run finishes it. {failure}", {}
        raise Failure(f"{message}\n{report}", **result, **details)
    run.round.waves[wave.name].state = FAILED
    run.save()
    raise Failure(f"{message}\nThe rollout stops here, and nothing was reverted.", **result)


def _freeze_on(run: Run, wave: Wave) -> Failure | None:
    try:
        stored = read_applications(run.session, run.layout.targets(wave))
        check_not_frozen(run.session, run.layout.namespace, stored.values())
    except (ApiError, Unreachable):
        # The revert meets the same, and leaves a record for the next run.
        return None
    except Failure as frozen:
        return frozen
    return None


def _open_record(run: Run, wave: Wave) -> WaveRecord:
    targets = run.layout.targets(wave)
    record = run.round.waves.setdefault(wave.name, WaveRecord())
    if record.state not in (SOAKED, FINISHED) or record.digest != wave_digest(targets):
        record.state = STARTED
    record.digest = wave_digest(targets)
    refs = [ref for target in targets for ref in (*target.refs, *target.retired)]
    record.namespaces = sorted({*record.namespaces, *(str(ref.namespace) for ref in refs)})
    if record.state == STARTED and run.rollout.is_whole:
        run.ledger.history.under_way = True
    run.save()
    return record


def catch_up(run: Run) -> None:
    """Finishes what a killed run left half done, before a new round could hide it."""
    for name, record in run.round.waves.items():
        if record.state == REVERTING:
            _finish_revert(run, name)
        elif record.tidying and not run.session.check_mode:
            stored = owned_applications(run.session, run.rollout.name, record.namespaces)
            noted = {ref: one for ref, one in read_snapshots(run.ledger).items() if one.wave == name}
            snapshots = {**snapshots_of_wave(stored, run.round.id, name), **noted}
            drop_snapshots(run.session, run.lock, run.ledger, snapshots)
            record.tidying = False
    note_missed_release(run)


def is_on_hold(run: Run, *, restart: bool, leads: bool) -> bool:
    """Whether the run has nothing to do, because a rollback holds. A new release ends that, from the first wave."""
    history = run.ledger.history
    if not restart and is_held(run.session, run.layout, history, leads=leads):
        return True
    if leads:
        history.hold, history.lifted = None, None if restart else history.hold or history.lifted
    return False


def _finish_revert(run: Run, name: str) -> None:
    """The run that was killed would have failed, so this one does."""
    cause = f"An earlier run was interrupted while it reverted the wave '{name}'."
    if run.session.check_mode:
        run.session.warn(f"{cause} A real run finishes that, and then fails.")
        return
    known = [wave for wave in run.rollout.waves if wave.name == name] or run.rollout.waves
    report, details = revert(run, replace(known[0], name=name))
    raise Failure(f"{cause} This run finished that.\n{report}\nFix what failed, then run again.", **details)
