"""Where each Application of a rollout stands, as rows and as lines of text."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.fields import Object
from ..._base.tables import short_commit, table
from ..._kube.batch import read_all
from ..._model.application import Application, Commits, application_of
from ..._model.status import live_commits
from .layout import refs_of, source_keys
from .options import Wave
from .round import Run

_COLUMNS = ("wave", "cluster", "application", "commit", "sync", "health")


def status_of(run: Run) -> Object:
    rows = rows_of(run, run.rollout.waves)
    shown = [{**row, "commit": ",".join(map(short_commit, (row["commit"] or "-").split(",")))} for row in rows]
    lines = table([[name.upper() for name in _COLUMNS], *([row[name] for name in _COLUMNS] for row in shown)])
    return {"applications": rows, "table": lines}


def rows_of(run: Run, waves: Sequence[Wave]) -> list[Object]:
    refs = refs_of(target for wave in waves for target in run.layout.targets(wave))
    stored = read_all(run.session, refs, _standing)
    rows = []
    for wave in waves:
        done = set(run.round.record(wave.name).clusters)
        for target in run.layout.targets(wave):
            for ref in target.refs:
                found = stored.get(ref)
                state = found["state"] if found else Application(ref, health="Missing")
                commits = _live(state, run.round.pinned(found["keys"]) if found and target.digest in done else ())
                row = {"wave": wave.name, "cluster": target.cluster, "application": ref.name}
                live = {"commit": ",".join(commits) or None, "sync": state.sync, "health": state.health}
                rows.append({**row, "namespace": ref.namespace, **live})
    return rows


def _standing(application: Object) -> Object:
    metadata = {key: application["metadata"][key] for key in ("name", "namespace")}
    return {"metadata": metadata, "state": application_of(application), "keys": source_keys(application.get("spec"))}


def _live(state: Application, reached: Commits) -> Commits:
    """Commits that render alike all count as in sync, so the comparison may name one that no wave has let through."""
    if state.auto_sync:
        return live_commits(state)
    return reached or state.deployed or live_commits(state)
