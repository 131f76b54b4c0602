"""Which round a run works in: the stored one, or a new one."""

from __future__ import annotations

from dataclasses import replace

from ..._kube.errors import Failure
from .definition import Wave
from .layout import wave_digest
from .revert import drop_snapshots, revert
from .rounds import FINISHED, REVERTING, Round, is_current, new_round
from .run import Run
from .snapshots import snapshots_of_wave
from .stored import owned_applications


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


def lead(run: Run, earlier: Round | None, waves: list[Wave], *, restart: bool) -> Round:
    """For a run that includes the first wave. Only such a run can bring a new commit in."""
    rollout = run.rollout
    if earlier is None or restart or (earlier.digest, earlier.first) != (rollout.digest, waves[0].name):
        return new_round(rollout)
    if earlier.was_interrupted(wave.name for wave in waves) or is_current(run.session, rollout, earlier):
        return earlier
    return new_round(rollout)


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
