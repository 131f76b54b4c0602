"""The module `rollout_plan`: all waves checked against the cluster, with no write."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, make_dataclass
from functools import partial
from typing import Any, get_type_hints

from ..._apps.preview import Intent, Preview, Previewer, check_renders, renders_alike
from ..._apps.rollout_history import History, history_of, lease_of
from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object, dig, stated
from ..._base.problems import Problems
from ..._base.tables import table
from ..._instance.api import is_wanted
from ..._instance.discovery import instance_namespace
from ..._instance.version import check_goals_apply
from ..._kube.objects import Ref
from ..._kube.session import Change, Session
from ..._model.application import sources_digest
from ..._model.cluster import FACTS
from ..._model.placeholders import placeholders_in
from ..._task.options import forms_of, option
from .analysis import Analysis
from .existing import await_sets
from .hold import held_message, is_held
from .layout import Layout, NothingSelected, goals_of, refs_of
from .options import ClusterChoice, GatedSettings, Rollout, RolloutOptions, Wave, check_numbers, rollout_of, wave_of
from .retire import predict_retirement
from .snapshots import read_applications
from .waves import analysis_of, dry_run, dry_run_snapshots

# For each distinct source, the most Applications that are tried.
_CANDIDATES = 3

# Each setting once more, without its default.
_Overrides: Any = make_dataclass(
    "_Overrides",
    [(name, get_type_hints(GatedSettings)[name], option(f"See O({name}).")) for name in forms_of(GatedSettings)],
    frozen=True,
    kw_only=True,
    repr=False,
)


@dataclass(frozen=True, kw_only=True, repr=False)
class WaveOptions(_Overrides, ClusterChoice):  # type: ignore[misc]
    name: str | None = option("The wave's name. Required.")
    percent: int | None = option(
        "Take only this share of the clusters that C(selector) matches, and at least one. A later wave whose selector "
        "matches them too gets the others.",
        "The wave keeps its members from run to run, and grows by new clusters.",
        added="2.0.0",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutPlanOptions(RolloutOptions, GatedSettings):
    name: str = option("The rollout's name, which also owns its Applications. Required.", required=True)
    waves: list[WaveOptions] = option(
        "The waves in order. A setting that a wave omits is the rollout's. Required.", required=True
    )
    only_wave: str | None = option("Run this wave alone. All earlier waves must have finished the stored round.")
    round: str | None = option(
        "With O(only_wave) naming a later wave, refuse to run if the stored round has another id than this."
    )
    planned_clusters: list[Object] | None = option(
        "Options of M(gitops.argocd.cluster). In check mode these clusters count as registered."
    )


def check_plan(options: RolloutPlanOptions) -> Rollout:
    with Problems() as problems:
        problems.check(check_numbers, options)
        waves: list[Wave] = []
        order = [own.name or "" for own in options.waves]
        for position, own in enumerate(options.waves):
            where = f"waves[{position}]"
            if not own.name:
                problems.add(f"'{where}' has no 'name'. Add one.")
            elif own.name in order[:position]:
                problems.add(f"Two waves are called '{own.name}'. Rename one.")
            problems.check(check_numbers, own, f"{where}.")
            if wave := problems.check(partial(wave_of, options, **vars(own))):
                waves.append(wave)
        if not order:
            problems.add("'waves' is empty. Add a wave with 'name', and 'selector' or 'clusters'.")
        rollout = rollout_of(options.name, options, waves, order)
    if options.only_wave:
        rollout.wave(options.only_wave)
    return rollout


def plan_rollout(session: Session, options: RolloutPlanOptions) -> Object:
    namespace, rollout = instance_namespace(session, options), check_plan(options)
    await_sets(session, namespace, rollout)
    try:
        layout = Layout(session, namespace, rollout, options.planned_clusters)
    except NothingSelected as nothing:
        session.lacks(nothing.problem, nothing.advice, "to create them")
        return {"waves": [], "unassigned": [], "held": False, "table": []}
    waves = [_entry(layout, wave, options.only_wave) for wave in rollout.waves]
    lines = [f"The rollout '{rollout.name}':"]
    lines += table([["WAVE", "APPLICATIONS", "SETTINGS", "CLUSTERS"], *map(_line, rollout.waves, waves)])
    if layout.unassigned:
        lines.append(f"In no wave: {listing(layout.unassigned, 20)}")
    if layout.homeless:
        lines.append(f"Left out, since their clusters are not registered: {listing(r.name for r in layout.homeless)}")
    _check_apart(session, layout)
    history = History()
    # A user who only plans need not be allowed to read it. A run looks again, under its lock.
    with suppress(Forbidden):
        history = history_of(session.client.get(lease_of(rollout.name, namespace)))
    leads = options.only_wave in (None, "", rollout.waves[0].name)
    held = not options.restart and is_held(session, layout, history, leads=leads)
    if held:
        session.warn(held_message(rollout.name, history))
    else:
        lines += _check_waves(session, layout, options.only_wave)
    return {"waves": waves, "unassigned": layout.unassigned, "held": held, "table": lines}


def _check_apart(session: Session, layout: Layout) -> None:
    """From the other rollouts of the task."""
    name = layout.rollout.name
    takers: dict[Ref, str] = session.once(_check_apart, dict)
    for ref in refs_of(layout.all_targets()):
        if takers.setdefault(ref, name) != name:
            raise Failure(f"{ref} is in the rollouts '{takers[ref]}' and '{name}'. Take it out of one.")


def _check_waves(session: Session, layout: Layout, only_wave: str | None) -> list[str]:
    """Returns a line for what could not be checked."""
    rollout, targets = layout.rollout, layout.all_targets()
    check_goals_apply(session, layout.namespace, goals_of(targets))
    stored = read_applications(session, targets)
    changes = dry_run(session, rollout, targets, stored)
    for wave in rollout.waves:
        if wave.on_failure == "revert" and not rollout.existing:
            dry_run_snapshots(session, layout.targets(wave), stored)
        predict_retirement(session.dry(), layout, wave)
        if (analysis := analysis_of(session, layout, wave)) and only_wave in (None, "", wave.name):
            _probe(session, analysis)
    _warn_of_unknown_facts(session, layout)
    # A later wave alone deploys the commits that the first one pinned.
    return _check_sources(session, layout.namespace, changes) if only_wave in (None, "", rollout.waves[0].name) else []


def _probe(session: Session, analysis: Analysis) -> None:
    try:
        analysis.probe()
    except Failure as failure:
        if not session.check_mode:
            raise
        # A pull request's check may run where Prometheus cannot be reached, or before it is installed.
        session.warn(f"A real run would fail here. {failure}")


def _check_sources(session: Session, namespace: str, changes: Mapping[Ref, Change]) -> list[str]:
    """Renders each distinct source that is new or may have moved. Returns a line for what could not be checked."""
    candidates: dict[str, list[Intent]] = defaultdict(list)
    # Those that the server can render as they are stored come first.
    for ref, change in sorted(changes.items(), key=lambda entry: not _is_renderable(entry[1])):
        intent = Intent(ref, dig(change.after, "spec", default={}))
        if (change.changed or intent.may_move) and is_wanted(session):
            candidates[sources_digest(intent.spec)].append(intent)
    previewer, found = Previewer(session, namespace), dict[str, Preview]()
    # One whose cluster is down must not stand for all.
    for turn in range(_CANDIDATES):
        due = [key for key, own in candidates.items() if own[turn:] and (key not in found or found[key].skipped)]
        found.update(zip(due, previewer.run([candidates[key][turn] for key in due], compare=False), strict=True))
    previews = list(found.values())
    check_renders(previews)
    return [f"Not rendered beforehand, because {reason}." for reason in {one.skipped: 1 for one in previews} if reason][
        :3
    ]


def _is_renderable(change: Change) -> bool:
    return bool(change.before and change.after and renders_alike(change.before["spec"], change.after["spec"]))


def _entry(layout: Layout, wave: Wave, only: str | None) -> Object:
    targets = layout.targets(wave)
    return {
        "name": wave.name,
        "clusters": [target.cluster for target in targets],
        "applications": len(refs_of(targets)),
        "retired": sum(len(target.retired) for target in targets),
        "gate": wave.gate or None,
        "chosen": not only or only == wave.name,
    }


def _line(wave: Wave, entry: Object) -> list[str]:
    settings = stated(
        on_failure=wave.on_failure,
        max_parallel=wave.max_parallel,
        max_failures=wave.max_failures or None,
        soak=wave.soak or None,
        percent=wave.percent,
        analysis="yes" if wave.analysis else None,
        gate=wave.gate or None,
        retires=entry["retired"] or None,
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
