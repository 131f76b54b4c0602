"""Where each Application of a rollout stands and what became of it, as rows and as lines of text."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence

from ..._apps.rollout_history import key_of
from ..._base.fields import Object
from ..._base.tables import short_commit, table
from ..._kube.batch import read_all
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._model.application import Application, application_of
from ..._model.status import LiveRevision, deployed_of
from .layout import Target, source_keys
from .options import Wave, digest
from .round import FAILED, FINISHED, PENDING, REVERTED, Round, Run, WaveRecord

_COLUMNS = ("wave", "cluster", "application", "outcome", "revision", "commit", "sync", "health")


def status_of(run: Run) -> Object:
    rows = rows_of(run, run.rollout.waves)
    return {"applications": rows, "table": lines_of(rows)}


def lines_of(rows: Sequence[Object]) -> list[str]:
    shown = [{**row, "commit": ",".join(map(short_commit, (row["commit"] or "").split(",")))} for row in rows]
    return table([[name.upper() for name in _COLUMNS], *([row[name] or "-" for name in _COLUMNS] for row in shown)])


def rows_of(run: Run, waves: Sequence[Wave]) -> list[Object]:
    places, reached = [], set[Ref]()
    for wave in waves:
        record = run.round.record(wave.name)
        done = set(record.clusters)
        for target in run.layout.targets(wave):
            for ref in (*target.refs, *target.retired):
                outcome = "held" if run.ledger.history.hold else _outcome(record, target, ref, done)
                places.append((ref, wave.name, target.cluster, outcome))
            reached.update(target.refs if target.digest in done else ())
    return live_rows(run.session, places, run.round, reached)


def _outcome(record: WaveRecord, target: Target, ref: Ref, done: Container[str]) -> str:
    if noted := record.outcomes.get(digest(key_of(ref))) or record.outcomes.get(digest(target.cluster)):
        return noted
    if target.digest not in done:
        return "not started" if record.state in (PENDING, FINISHED, REVERTED, FAILED) else "unfinished"
    if record.state == FINISHED:
        return "retired" if ref in target.retired else "released"
    # With no cluster to blame, it was the gate.
    return FAILED if record.state == FAILED and not record.outcomes else "synced"


def live_rows(
    session: Session,
    places: Sequence[tuple[Ref, str, str, str]],
    pins: Round | None = None,
    reached: Container[Ref] = (),
) -> list[Object]:
    """A place is an Application with its wave, its cluster and its outcome. Those in `reached` run the round's pins."""
    stored: Mapping[Ref, Object] = read_all(session, [place[0] for place in places], _standing)
    rows = []
    for ref, wave, cluster, outcome in places:
        found = stored.get(ref, {"state": Application(ref, health="Missing"), "live": LiveRevision(), "keys": ()})
        state, deployed = found["state"], found["live"]
        # One that matched its pin from the start may have no record of a sync.
        commits = deployed.commits or (pins.pinned(found["keys"]) if pins and ref in reached else ())
        row = {"wave": wave, "cluster": cluster, "application": ref.name, "namespace": ref.namespace}
        live = {"revision": ",".join(deployed.targets) or None, "commit": ",".join(commits) or None}
        rows.append({**row, "outcome": outcome, **live, "sync": state.sync, "health": state.health})
    return rows


def _standing(application: Object) -> Object:
    state, metadata = application_of(application), {key: application["metadata"][key] for key in ("name", "namespace")}
    keys = source_keys(application.get("spec"))
    return {"metadata": metadata, "state": state, "live": deployed_of(application, state), "keys": keys}
