"""The module `rollout_plan`: all waves checked against the cluster, with no write."""

from __future__ import annotations

from ..._kube.errors import listing
from ..._kube.objects import Object, Params, stated
from ..._kube.session import Session
from ..clusters.registry import FACTS
from ..discovery import instance_namespace
from ..placeholders import placeholders_in
from ..versions import check_goals_apply
from .definition import Wave, rollout_of
from .layout import Layout, refs_of
from .rehearsal import read_applications, rehearse, rehearse_snapshots
from .report import table


def layout_of(session: Session, params: Params) -> Layout:
    return Layout(session, instance_namespace(session, params), rollout_of(params), params["planned_clusters"] or ())


def plan_rollout(session: Session, params: Params) -> Object:
    layout = layout_of(session, params)
    targets = layout.all_targets()
    check_goals_apply(session, layout.namespace, [goal for target in targets for goal in target.applications])
    stored = read_applications(session, targets)
    rehearse(session, targets, stored)
    for wave in layout.rollout.waves:
        if wave.on_failure == "revert":
            rehearse_snapshots(session, layout.targets(wave), stored)
    _warn_of_unknown_facts(session, layout)
    waves = [_entry(layout, wave, params["only_wave"]) for wave in layout.rollout.waves]
    lines = table([["WAVE", "APPLICATIONS", "SETTINGS", "CLUSTERS"], *map(_line, layout.rollout.waves, waves)])
    if layout.unassigned:
        lines.append(f"In no wave: {listing(layout.unassigned, 20)}")
    return {"waves": waves, "unassigned": layout.unassigned, "table": lines}


def _entry(layout: Layout, wave: Wave, only: str | None) -> Object:
    targets = layout.targets(wave)
    return {
        "name": wave.name,
        "clusters": [target.cluster for target in targets],
        "applications": len(refs_of(targets)),
        "gate": wave.gate or None,
        "chosen": not only or only == wave.name,
    }


def _line(wave: Wave, entry: Object) -> list[str]:
    settings = stated(
        on_failure=wave.on_failure,
        max_parallel=wave.max_parallel,
        max_failures=wave.max_failures or None,
        soak=wave.soak or None,
        gate=wave.gate or None,
    )
    shown = " ".join(f"{key}={value}" for key, value in settings.items()) if entry["chosen"] else "(not in this run)"
    return [wave.name, str(entry["applications"]), shown, listing(entry["clusters"], 20)]


def _warn_of_unknown_facts(session: Session, layout: Layout) -> None:
    planned = [cluster.name for clusters in layout.chosen.values() for cluster in clusters if cluster.planned]
    used = sorted({f"cluster.{fact}" for fact in FACTS}.intersection(placeholders_in(layout.rollout.templates)))
    if planned and used:
        session.warn(
            f"{listing(used)} will be known once {listing(planned)} is registered. This prediction has 'unknown-…'."
        )
