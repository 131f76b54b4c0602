"""The module `rollout_wave`."""

from __future__ import annotations

from contextlib import suppress

from ..._base.errors import Failure
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.objects import Params
from ..._kube.session import Session
from .layout import Layout, single_wave_of
from .rollout_step import lock_for, open_run, standing_of, taken_run
from .round import Round, Run
from .waves import catch_up, check_follows, lead, predict_wave, run_wave


def run_single_wave(session: Session, params: Params) -> Object:
    rollout, namespace = single_wave_of(params), instance_namespace(session, params)
    layout, wave = Layout(session, namespace, rollout), rollout.waves[0]
    clusters = [target.cluster for target in layout.targets(wave)]
    lock = lock_for(session, namespace, rollout, None)
    with taken_run(session, lock, keep=False) as lease:
        run, earlier = open_run(session, layout, lock, lease)
        catch_up(run)
        _join_or_lead(run, earlier, params)
        try:
            result = predict_wave(run, wave) if session.check_mode else run_wave(run, wave)
        except Failure as failure:
            with suppress(Failure):
                failure.result.update(clusters=clusters, **standing_of(run))
            raise
        return {**result, "clusters": clusters, **standing_of(run)}


def _join_or_lead(run: Run, earlier: Round | None, params: Params) -> None:
    wave, after = run.rollout.waves[0], params["after"]
    if after:
        check_follows(run, earlier, wave, after)
    elif after is None and earlier and earlier.first != wave.name and not params["restart"]:
        check_follows(run, earlier, wave, [earlier.first], same_options=False)
    else:
        run.round = lead(run, earlier, restart=params["restart"])
