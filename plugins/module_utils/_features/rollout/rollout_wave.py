"""The module `rollout_wave`: one wave by itself, under a lock that it holds only for its task."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.session import Session
from ..._task.options import option
from .existing import await_sets
from .hold import held_message
from .layout import Layout
from .lock import Lock
from .options import ClusterChoice, Rollout, RolloutOptions, check_numbers, digest, rollout_of, wave_of
from .round import Run
from .table import status_of
from .waves import catch_up, is_on_hold, run_wave


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutWaveOptions(ClusterChoice, RolloutOptions):
    rollout: str = option("The rollout's name, which also owns its Applications. Required.", required=True)
    name: str | None = option("The wave's name. If omitted, it is made from O(selector) or O(clusters).")
    after: list[str] | None = option(
        "The waves that must have finished this round, with the same O(applications). V([]) makes this the first wave.",
        "If omitted, the first wave is the one that started the stored round, and any other needs that one finished.",
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("clusters", "selector")]}


def check_single_wave(options: RolloutWaveOptions) -> Rollout:
    check_numbers(options)
    clusters = sorted(options.clusters or [""])
    name = options.name or options.selector or clusters[0] + (f"+{digest(clusters)}" if clusters[1:] else "")
    wave = wave_of(options, name=name)
    if name in (options.after or ()):
        raise InvalidInput(f"The wave '{name}' cannot come after itself. Remove it from 'after'.")
    return rollout_of(options.rollout, options, [wave], order=[])


def run_single_wave(session: Session, options: RolloutWaveOptions) -> Object:
    rollout, namespace = check_single_wave(options), instance_namespace(session, options)
    await_sets(session, namespace, rollout)
    layout, wave = Layout(session, namespace, rollout), rollout.waves[0]
    lock = Lock(session, namespace, rollout.name, rollout.lock_timeout)
    clusters = [target.cluster for target in layout.targets(wave)]
    with lock.taken(keep=False) as lease:
        run = Run(session, layout, lock, lease)
        if is_on_hold(run, restart=options.restart, leads=not options.after):
            session.warn(held_message(rollout.name, run.ledger.history))
            return {"failed_clusters": [], "cluster_names": clusters, "round": None, **status_of(run)}
        catch_up(run)
        _choose_round(run, options)
        result = {"cluster_names": clusters, "round": None if session.check_mode else run.round.id}
        try:
            failed = run_wave(run, wave)
        except Failure as failure:
            with suppress(Failure):
                failure.result.update(result, **status_of(run))
            raise
        return {"failed_clusters": failed, **result, **status_of(run)}


def _choose_round(run: Run, options: RolloutWaveOptions) -> None:
    wave, earlier = run.rollout.waves[0], run.earlier
    if options.after:
        run.check_follows(wave, options.after)
    elif options.after is None and earlier and earlier.first not in ("", wave.name) and not options.restart:
        run.check_follows(wave, [earlier.first], same_options=False)
    else:
        run.lead(restart=options.restart)
