"""The modules that hold the lock: `rollout_step` for the role, and `rollout_wave` for a wave by itself."""

from __future__ import annotations

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.objects import Params
from ..._kube.session import Session
from .layout import Layout, Rollout, Wave, rollout_of
from .lock import Lock, is_held
from .rollout_plan import layout_of, read_applications, rows_of, status_table
from .round import FINISHED, SOAKED, Round, Run, new_round
from .waves import (
    catch_up,
    check_follows,
    check_round,
    check_windows_ahead,
    fail_wave,
    finish_wave,
    lead,
    predict_wave,
    run_wave,
    stored_round,
)

STEPS = ("start", "wave", "gate_passed", "gate_failed", "end")


def check_step(params: Params) -> None:
    rollout = rollout_of(params)
    if params["step"] not in ("start", "end"):
        if not params["run"]:
            raise InvalidInput(f"The step '{params['step']}' needs 'run', as the step 'start' returned it.")
        if params["position"] not in range(len(rollout.waves)):
            raise InvalidInput(f"'position' must be a wave's index, from 0 to {len(rollout.waves) - 1}.")


def take_step(session: Session, params: Params) -> Object:
    rollout = rollout_of(params)
    lock = lock_for(session, instance_namespace(session, params), rollout, params["run"])
    if params["step"] == "start":
        return _start(session, params, lock)
    if params["step"] == "end":
        return _end(session, params, lock)

    wave = rollout.waves[params["position"]]
    if session.check_mode:
        run, earlier = open_run(session, layout_of(session, params), lock, session.client.get(lock.ref))
        _choose_round(run, earlier, params)
        return {**predict_wave(run, wave), "gate_due": False} if params["step"] == "wave" else {}
    lease = lock.renew()
    with lock.kept_alive():
        run, earlier = open_run(session, layout_of(session, params), lock, lease)
        if before := rollout.waves[: params["position"]]:
            check_follows(run, earlier, wave, [other.name for other in before])
        result = _wave_step(run, wave, params["step"])
    if result.get("gate_due"):
        # Nothing renews the lock while the gate's tasks run.
        lock.renew(wave.gate_timeout)
    return result


def lock_for(session: Session, namespace: str, rollout: Rollout, run: str | None) -> Lock:
    return Lock(session, namespace, rollout.name, run or secrets.token_hex(8), rollout.lock_timeout)


@contextmanager
def taken_run(session: Session, lock: Lock, *, keep: bool) -> Iterator[Object | None]:
    """Gives the Lease. With `keep`, it stays held for later tasks, unless this one fails."""
    if session.check_mode:
        lease = session.client.get(lock.ref)
        if lease and is_held(lease):
            session.warn(f"Another run holds {lock.ref}. A real run cannot start until that has ended.")
        yield lease
        return
    lease, is_kept = lock.acquire(), False
    try:
        with lock.kept_alive():
            yield lease
        is_kept = keep
    finally:
        if not is_kept:
            lock.release()


def open_run(session: Session, layout: Layout, lock: Lock, lease: Object | None) -> tuple[Run, Round | None]:
    earlier = stored_round(session, layout, lease)
    return Run(session, layout, lock, earlier or new_round(layout.rollout)), earlier


def _start(session: Session, params: Params, lock: Lock) -> Object:
    with taken_run(session, lock, keep=True) as lease:
        run, earlier = open_run(session, layout_of(session, params), lock, lease)
        catch_up(run)
        _choose_round(run, earlier, params)
        check_windows_ahead(run, _chosen(run.rollout, params))
        run.save()
    return {"run": lock.run, "round": run.round.id, "new_round": run.round is not earlier}


def _chosen(rollout: Rollout, params: Params) -> list[Wave]:
    return [rollout.wave(params["only_wave"])] if params["only_wave"] else rollout.waves


def _choose_round(run: Run, earlier: Round | None, params: Params) -> None:
    waves, chosen = run.rollout.waves, _chosen(run.rollout, params)
    if before := waves[: waves.index(chosen[0])]:
        check_follows(run, earlier, chosen[0], [wave.name for wave in before])
        check_round(run, chosen[0], params["round"])
    else:
        run.round = lead(run, earlier, restart=params["restart"])


def _wave_step(run: Run, wave: Wave, step: str) -> Object:
    if step == "wave":
        result = run_wave(run, wave)
        if run.round.record(wave.name).state != SOAKED:
            return {**result, "gate_due": False}
        clusters = [target.cluster for target in run.layout.targets(wave)]
        rows = rows_of(run.session, run.layout, run.round, [wave])
        return {"gate_due": True, "wave": {"name": wave.name, "clusters": clusters, "applications": rows, **result}}
    if run.round.record(wave.name).state != SOAKED:
        raise Failure(f"The wave '{wave.name}' is not waiting for its gate. Take the step 'wave' first.")
    if step == "gate_failed":
        fail_wave(run, wave, f"The gate '{wave.gate}' of the wave '{wave.name}' failed. Its error is shown above.")
    finish_wave(run, wave, read_applications(run.session, run.layout.targets(wave)))
    return {}


def _end(session: Session, params: Params, lock: Lock) -> Object:
    if params["run"] and not session.check_mode:
        lock.release()
    run, earlier = open_run(session, layout_of(session, params), lock, session.client.get(lock.ref))
    if earlier and earlier.digest != run.rollout.digest:
        run.round, earlier = new_round(run.rollout), None
    waves = [{"name": wave.name, "state": run.round.record(wave.name).state} for wave in run.rollout.waves]
    is_finished = all(wave["state"] == FINISHED for wave in waves)
    return {**standing_of(run), "round": earlier and earlier.id, "waves": waves, "finished": is_finished}


def standing_of(run: Run) -> Object:
    rows = rows_of(run.session, run.layout, run.round, run.rollout.waves)
    return {
        "round": None if run.session.check_mode else run.round.id,
        "applications": rows,
        "table": status_table(rows),
    }
