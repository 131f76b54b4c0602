"""One wave from its dry run to its verdict."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace
from functools import partial
from typing import NoReturn

from ..._apps.monitor import Monitor
from ..._apps.owners import generating_set
from ..._apps.preview import Intent, show_preview
from ..._apps.windows import check_windows
from ..._base.errors import Failure, InvalidInput, listing, summary
from ..._base.fields import Object, dig
from ..._instance.version import check_goals_apply
from ..._kube.batch import reconcile_all
from ..._kube.objects import Ref
from ..._kube.session import Change, Session
from .layout import Target, goals_of, refs_of, source_keys, wave_digest
from .options import Wave, check_held_by_waves
from .revert import drop_snapshots, revert
from .round import FAILED, FINISHED, REVERTING, SOAKED, STARTED, Run, WaveRecord
from .runner import Deploy, Prediction
from .snapshots import (
    Snapshot,
    owned_applications,
    read_applications,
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
    changes = dry_run(session, targets, stored)
    if session.check_mode:
        _predict(run, wave, stored, changes)
        return []
    _check_windows(run, changes, set(refs_of(run.pending(wave))))
    if wave.on_failure == "revert":
        dry_run_snapshots(session, run.pending(wave), stored)
    record = _open_record(run, wave)
    with Monitor(session, refs_of(targets)) as monitor:
        runner = Deploy(run, wave, monitor, stored)
        runner.deploy()
        if record.state == STARTED and wave.soak and not runner.has_failed:
            runner.soak()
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


def dry_run(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> dict[Ref, Change]:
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
                    "Take it out of the set, or use 'on_failure: stop'."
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
