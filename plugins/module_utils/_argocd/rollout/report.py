"""Where a rollout stands, as data and as lines of a table."""

from __future__ import annotations

from collections.abc import Sequence

from ..._kube.batch import read_all
from ..._kube.objects import Object
from ..._kube.session import Session
from ..sync.judging import live_commits
from ..sync.state import Commits, State, state_of
from .definition import Wave
from .layout import Layout, refs_of
from .rounds import Round
from .sources import source_keys

_COLUMNS = ("wave", "cluster", "application", "commit", "sync", "health")


def rows_of(session: Session, layout: Layout, current: Round, waves: Sequence[Wave]) -> list[Object]:
    refs = refs_of(target for wave in waves for target in layout.targets(wave))
    stored = read_all(session, refs, _standing)
    rows = []
    for wave in waves:
        done = set(current.record(wave.name).clusters)
        for target in layout.targets(wave):
            for ref in target.refs:
                found = stored.get(ref)
                state = found["state"] if found else State(ref, health="Missing")
                commits = _live(state, current.pinned(found["keys"]) if found and target.digest in done else ())
                row = {"wave": wave.name, "cluster": target.cluster, "application": ref.name}
                live = {"commit": ",".join(commits) or None, "sync": state.sync, "health": state.health}
                rows.append({**row, "namespace": ref.namespace, **live})
    return rows


def status_table(rows: list[Object]) -> list[str]:
    shown = [{**row, "commit": ",".join(map(_short, (row["commit"] or "-").split(",")))} for row in rows]
    return table([[name.upper() for name in _COLUMNS], *([row[name] for name in _COLUMNS] for row in shown)])


def table(lines: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]


def _standing(application: Object) -> Object:
    metadata = {key: application["metadata"][key] for key in ("name", "namespace")}
    return {"metadata": metadata, "state": state_of(application), "keys": source_keys(application.get("spec"))}


def _live(state: State, reached: Commits) -> Commits:
    """Commits that render alike all count as in sync, so the comparison may name one that no wave has let through."""
    if state.auto_sync:
        return live_commits(state)
    return reached or state.deployed or live_commits(state)


def _short(commit: str) -> str:
    return commit[:10] if len(commit) >= 40 and ":" not in commit else commit
