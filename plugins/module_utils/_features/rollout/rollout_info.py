"""The module `rollout_info`: a rollout's stored plan, the state of its waves, and its releases."""

from __future__ import annotations

from dataclasses import dataclass

from ..._apps.rollout_history import Release, history_of, lease_of, read_parts
from ..._base.errors import listing
from ..._base.fields import Object
from ..._base.tables import short_commit, table
from ..._instance.discovery import instance_namespace
from ..._kube.session import Session
from ..._task.options import Namespaced, option
from .fleet import rollout_named
from .lock import is_locked
from .options import check_rollout_name
from .round import Round, read_round


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutInfoOptions(Namespaced):
    name: str | None = option("The rollout's name. It may be omitted where the instance has only one.")


def check_rollout_info(options: RolloutInfoOptions) -> None:
    if options.name is not None:
        check_rollout_name(options.name)


def read_rollout(session: Session, options: RolloutInfoOptions) -> Object:
    namespace = instance_namespace(session, options)
    name = rollout_named(session, namespace, options.name)
    lease = session.client.get(lease_of(name, namespace))
    history, stored = history_of(lease), read_round(lease) or Round("", "", "")
    plan = read_parts(session, lease_of(name, namespace), history.plan)
    waves = [
        {**{key: value for key, value in wave.items() if key != "rule"}, "state": stored.record(wave["name"]).state}
        for wave in plan.get("waves") or [{"name": wave, "clusters": []} for wave in stored.waves]
    ]
    live, hold = history.live, history.hold
    releases = [{**describe(one), "live": one is live} for one in reversed(history.releases)]
    lines = table(
        [["WAVE", "STATE", "CLUSTERS"], *([w["name"], w["state"], listing(w["clusters"], 20)] for w in waves)]
    )
    if releases:
        rows = (_row(one, is_held=hold is not None) for one in releases)
        lines += ["", *table([["RELEASE", "PASSED", "REVISION", "COMMIT", "STATE"], *rows])]
    return {
        "name": name,
        "existing": plan.get("existing"),
        "waves": waves,
        "round": stored.id if stored.waves else None,
        "commits": sorted(set(stored.commits.values())),
        "running": is_locked(lease),
        "releases": releases,
        "hold": hold and {"release": hold.release, "since": hold.since},
        "table": lines,
    }


def describe(release: Release) -> Object:
    return {key: value for key, value in vars(release).items() if key != "parts"}


def _row(release: Object, *, is_held: bool) -> list[str]:
    state = ("held" if is_held else "live") if release["live"] else "rolled back" if release["withdrawn"] else ""
    names = [listing(release["revisions"], 3), listing(map(short_commit, release["commits"]), 3)]
    return [str(release["number"]), release["passed_at"], *names, state]
