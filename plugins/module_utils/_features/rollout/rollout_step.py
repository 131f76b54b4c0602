"""The module `rollout_step`: the role's private protocol, which holds one lock across its waves and their gates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.session import Session
from ..._task.options import option
from .layout import Layout
from .lock import Lock
from .options import Wave, digest
from .rollout_plan import RolloutPlanOptions, check_plan
from .round import FINISHED, SOAKED, Run, new_round
from .snapshots import read_applications
from .table import rows_of, status_of
from .waves import catch_up, check_windows_ahead, fail_wave, finish_wave, is_on_hold, run_wave


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutStepOptions(RolloutPlanOptions):
    step: Literal["start", "wave", "gate_passed", "gate_failed", "end"] = option(
        "The step. Required.",
        required=True,
        meanings={
            "start": "Take the lock, and resume the stored round or start a new one.",
            "wave": "Write, sync and soak one wave.",
            "gate_passed": "Finish a wave whose gate has passed.",
            "gate_failed": "Fail a wave whose gate has failed, and revert it if O(on_failure) says so.",
            "end": "Release the lock, if O(run) holds it, and report.",
        },
    )
    run: str | None = option("The holder of the lock, as the step V(start) returned it.")
    position: int | None = option("The wave's index in O(waves), from 0.")


def check_step(options: RolloutStepOptions) -> None:
    rollout = check_plan(options)
    if options.step not in ("start", "end"):
        if not options.run:
            raise InvalidInput(f"The step '{options.step}' needs 'run', as the step 'start' returned it.")
        if options.position not in range(len(rollout.waves)):
            raise InvalidInput(f"'position' must be a wave's index, from 0 to {len(rollout.waves) - 1}.")


def take_step(session: Session, options: RolloutStepOptions) -> Object:
    rollout, namespace = check_plan(options), instance_namespace(session, options)
    lock = Lock(session, namespace, rollout.name, rollout.lock_timeout, options.run)

    def open_run(lease: Object | None) -> Run:
        return Run(session, Layout(session, namespace, rollout, options.planned_clusters), lock, lease)

    if options.step == "start":
        with lock.taken(keep=True) as lease:
            return _start(open_run(lease), options)
    if options.step == "end":
        if options.run:
            lock.release()
        return _end(open_run(lock.read()))

    position = options.position or 0
    wave, lease = rollout.waves[position], lock.read() if session.check_mode else lock.renew()
    with lock.kept_alive():
        run = open_run(lease)
        if session.check_mode:
            # The step `start` has stored no round.
            run.ledger.history.hold = None
            _choose_round(run, options)
        elif position:
            run.check_follows(wave, [other.name for other in rollout.waves[:position]])
        result = _wave(run, wave) if options.step == "wave" else _after_gate(run, wave, options.step)
    if result.get("gate_due"):
        # Nothing renews the lock while the gate's tasks run.
        lock.renew(wave.gate_timeout)
    return result


def _start(run: Run, options: RolloutStepOptions) -> Object:
    if is_on_hold(run, restart=options.restart, leads=options.only_wave in (None, "", run.rollout.waves[0].name)):
        return {"run": run.lock.holder, "round": None, "new_round": False, "held": True}
    catch_up(run)
    _choose_round(run, options)
    check_windows_ahead(run, [run.rollout.wave(options.only_wave)] if options.only_wave else run.rollout.waves)
    history, plan = run.ledger.history, run.layout.plan()
    if history.plan_digest != digest(plan):
        history.plan, history.plan_digest = run.ledger.write(plan), digest(plan)
    run.save()
    # A later workflow node would wait for a round that check mode never stored.
    stored = None if run.session.check_mode else run.round.id
    return {"run": run.lock.holder, "round": stored, "new_round": run.round is not run.earlier, "held": False}


def _choose_round(run: Run, options: RolloutStepOptions) -> None:
    names = [wave.name for wave in run.rollout.waves]
    if position := names.index(options.only_wave or names[0]):
        run.check_follows(run.rollout.waves[position], names[:position])
        run.check_round(run.rollout.waves[position], options.round)
    else:
        run.lead(restart=options.restart)


def _wave(run: Run, wave: Wave) -> Object:
    result = {"failed_clusters": run_wave(run, wave)}
    if run.session.check_mode or run.round.record(wave.name).state != SOAKED:
        return {**result, "gate_due": False}
    clusters, rows = [target.cluster for target in run.layout.targets(wave)], rows_of(run, [wave])
    return {"gate_due": True, "wave": {"name": wave.name, "clusters": clusters, "applications": rows, **result}}


def _after_gate(run: Run, wave: Wave, step: str) -> Object:
    if run.session.check_mode:
        return {}
    if run.round.record(wave.name).state != SOAKED:
        raise Failure(f"The wave '{wave.name}' is not waiting for its gate. Take the step 'wave' first.")
    if step == "gate_failed":
        fail_wave(run, wave, f"The gate '{wave.gate}' of the wave '{wave.name}' failed. Its error is shown above.")
    finish_wave(run, wave, read_applications(run.session, run.layout.targets(wave)))
    return {}


def _end(run: Run) -> Object:
    is_stored = run.earlier is not None and run.earlier.digest == run.rollout.digest
    if not is_stored:
        run.round = new_round(run.rollout)
    waves = [
        {"rollout": run.rollout.name, "name": wave.name, "state": run.round.record(wave.name).state}
        for wave in run.rollout.waves
    ]
    is_finished = all(wave["state"] == FINISHED for wave in waves)
    return {**status_of(run), "round": run.round.id if is_stored else None, "waves": waves, "finished": is_finished}
