"""Takes a failed wave's Applications back to their snapshots."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from ..._apps.rollout_history import key_of
from ..._base.errors import Failure, listing, summary
from ..._base.fields import Object
from ..._base.threads import attempt_all, run_all
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Edit
from ..._kube.objects import Ref, is_deleting
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application import last_deployment, with_short_status
from ..._model.normalisation import APPLICATION_RULES
from .created import Applied, created_by_wave
from .layout import source_keys
from .ledger import Ledger
from .lock import Lock
from .options import Wave, digest
from .round import FAILED, MAX_EXCEPTIONS, REVERTED, REVERTING, Run
from .snapshots import (
    LedgerSnapshot,
    Snapshot,
    discard,
    keep_snapshots,
    operated,
    owned_applications,
    read_snapshots,
    snapshots_of_wave,
    whole,
    without_snapshot,
)
from .way_back import WayBack, go_back, kept_by

KEPT_RESOURCES = (
    "These are not in the earlier commit, but stay, because they hold data, say Prune=false or =confirm, or are "
    "not known to have been created since"
)


def revert(run: Run, wave: Wave) -> tuple[str, Object]:
    """Sentences for the failure's message, and return values."""
    record = run.round.waves[wave.name]
    record.state, record.clusters = REVERTING, []
    run.save()
    run.session.progress(f"Reverting the wave '{wave.name}'")
    stored, touched = _touched(run, wave)
    existing = [ref for ref, snapshot in touched.items() if snapshot.existed]
    found = attempt_all(lambda ref: _way_back(run, wave, ref, touched[ref]), existing)
    ways = {ref: way for ref, way in zip(existing, found, strict=True) if isinstance(way, WayBack)}
    runner = go_back(run.session, run.lock, wave, stored, ways)

    ended = {ref: touched[ref] for ref in ways if touched[ref].cluster not in runner.failures}
    unknown = [ref for ref, snapshot in ended.items() if not snapshot.commits]
    same = [ref for ref, snapshot in ended.items() if _is_same_release(run, snapshot, stored[ref])]
    stays = {*unknown, *same}
    new = [ref for ref, snapshot in touched.items() if not snapshot.existed]
    kept = kept_by(run.session, ways)
    exceptions = {**{ref: "revert failed" for ref in existing if ref not in ended}, **dict.fromkeys(new, "kept")}
    exceptions.update(dict.fromkeys(stays, "not reverted"))
    record.outcomes = {
        # A cluster can fail before anything is written there.
        **{key: word for key, word in record.outcomes.items() if word == FAILED},
        **{digest(snapshot.cluster): REVERTED for snapshot in touched.values()},
        **{digest(key_of(ref)): word for ref, word in list(exceptions.items())[:MAX_EXCEPTIONS]},
    }
    record.state = REVERTED
    run.save()
    unreached = {ref: one for ref, one in _noted(run, wave).items() if ref not in touched}
    drop_snapshots(run.session, run.lock, run.ledger, {**ended, **unreached})
    problems = [str(way) for way in found if isinstance(way, Failure)]
    result: Object = {
        "reverted": [ref.name for ref in ended if ref not in stays],
        "not_reverted": [ref.name for ref in ended if ref in stays],
        "kept": [ref.name for ref in new],
        "kept_resources": kept,
        "revert_errors": problems + runner.errors,
    }
    return _describe(result, [ref.name for ref in unknown], [ref.name for ref in same]), result


def _noted(run: Run, wave: Wave) -> dict[Ref, LedgerSnapshot]:
    noted = read_snapshots(run.ledger)
    return {ref: one for ref, one in noted.items() if (one.round, one.wave) == (run.round.id, wave.name)}


def _touched(run: Run, wave: Wave) -> tuple[dict[Ref, Object], dict[Ref, Snapshot]]:
    """The Applications as they are stored, and the snapshots of those that the wave has reached."""
    noted = _noted(run, wave)
    retired = read_all(run.session, [ref for ref, one in noted.items() if one.metadata])
    with suppress(Failure):
        # One that is still being deleted cannot be created again, and says so on its way back.
        wait_gone(run.session, Deadline(wave.wait_timeout), [ref for ref, one in retired.items() if is_deleting(one)])
    stored = owned_applications(run.session, run.rollout.name, run.round.waves[wave.name].namespaces)
    touched = snapshots_of_wave(stored, run.round.id, wave.name)
    stored.update(read_all(run.session, [ref for ref in noted if ref not in stored], with_short_status))
    for ref, snapshot in noted.items():
        # These were all taken before the wave began.
        current = stored.get(ref)
        # One that an interrupted revert has created again has deployed nothing yet.
        is_gone = is_deleting(current) or not last_deployment(current or {})
        is_operated = current and ("operation" in current or operated(current) != snapshot.operated)
        if is_operated or (snapshot.metadata and is_gone):
            touched[ref] = snapshot
    return stored, touched


def _way_back(run: Run, wave: Wave, ref: Ref, snapshot: Snapshot) -> WayBack:
    """Read before the spec goes back, since the next sync replaces the result of the wave's."""
    is_retired = isinstance(snapshot, LedgerSnapshot) and bool(snapshot.metadata)
    created: set[Applied] = set()
    if not is_retired and snapshot.commits and (application := run.session.client.get(ref)):
        created = created_by_wave(run.session, run.layout.namespace, application, snapshot, prune=wave.prune)
    restores_spec = is_retired or not isinstance(snapshot, LedgerSnapshot)
    return WayBack(whole(run.session, ref, snapshot), created, restores_spec, held=run.ledger.history.has_windows)


def _is_same_release(run: Run, snapshot: Snapshot, application: Object) -> bool:
    return not snapshot.rewritten and tuple(snapshot.commits) == run.round.pinned(source_keys(application["spec"]))


def drop_snapshots(session: Session, lock: Lock, ledger: Ledger, snapshots: Mapping[Ref, Snapshot]) -> None:
    carried = {ref: one for ref, one in snapshots.items() if not isinstance(one, LedgerSnapshot)}
    lock.check()
    goals = [Edit(ref, without_snapshot, APPLICATION_RULES) for ref in carried]
    reconcile_all(session.branch(), goals, trim=with_short_status).raise_errors()
    run_all(partial(discard, session), [ref for ref, snapshot in carried.items() if snapshot.overflow])
    if len(carried) < len(snapshots):
        keep_snapshots(ledger, {ref: one for ref, one in read_snapshots(ledger).items() if ref not in snapshots})
        ledger.save()


def _describe(result: Object, unknown: list[str], same: list[str]) -> str:
    sentences = {
        "Reverted to the earlier spec and commit": result["reverted"],
        "Not reverted but for their spec, because nothing records which commit they ran before": unknown,
        "Not reverted, because they ran this spec and commit before the wave": same,
        "These did not exist before, and stay as they are with what they deployed": result["kept"],
        KEPT_RESOURCES: result["kept_resources"],
    }
    lines = [f"{sentence}: {listing(names)}." for sentence, names in sentences.items() if names]
    if result["revert_errors"]:
        lines.append(f"The revert did not succeed everywhere:\n{summary(result['revert_errors'])}")
    return "\n".join(lines) or "There was nothing to revert."
