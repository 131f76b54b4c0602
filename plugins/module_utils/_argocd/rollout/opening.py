"""Which round a run works in: the stored one, or a new one."""

from __future__ import annotations

from dataclasses import replace

from ..._kube.errors import Failure
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..sync.judging import same_revisions
from ..sync.monitor import Monitor
from ..sync.plan import Plan
from .definition import Rollout, Wave
from .layout import Layout, wave_digest
from .revert import drop_snapshots, revert
from .rounds import FINISHED, FORMAT, REVERTING, Round, new_round, next_round, read_round, with_present_keys
from .run import Run
from .snapshots import snapshots_of_wave
from .sources import source_keys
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
    plans = {witnesses[key]: Plan("refresh") for key in earlier.commits}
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
