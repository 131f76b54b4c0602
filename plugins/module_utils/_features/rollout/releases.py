"""The releases that passed: what each Application ran, kept so that a rollback needs no tag."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..._apps.rollout_history import Release, key_of
from ..._base.fields import Object, dig, grouped, text_at
from ..._base.times import timestamp
from ..._kube.batch import read_all
from ..._kube.merge import read_record
from ..._kube.objects import Ref
from ..._model.application import as_deployment, exact_digest, sources_of
from .created import deployed_resources
from .layout import Target, refs_of, source_keys, wave_digest
from .options import Wave, digest, revision_of
from .round import FAILED, FINISHED, Run
from .snapshots import operated, own_metadata, owned_applications

MAX_RELEASES = 10
# Of the revisions and of the commits, in the index.
_MAX_SHOWN = 10


def note_release(run: Run) -> None:
    """If all waves have now finished the round."""
    history, waves = run.ledger.history, run.rollout.waves
    if not _has_passed(run) or (run.round.released == _mark(run) and not history.under_way):
        return
    if all(run.round.record(wave.name).digest == wave_digest(run.layout.targets(wave)) for wave in waves):
        _record(run, refs_of(run.layout.all_targets()))


def note_missed_release(run: Run) -> None:
    """Before a new round replaces one that passed without a record: its run was killed, or kept no history."""
    if run.earlier and not run.round.released and _has_passed(run):
        if run.round.digest == run.rollout.digest:
            note_release(run)
        if not (run.round.released or run.rollout.existing):
            # The options may be others by now, but the Applications still have the specs of that round.
            namespaces = [namespace for record in run.round.waves.values() for namespace in record.namespaces]
            _record(run, owned_applications(run.session, run.rollout.name, namespaces))


def _has_passed(run: Run) -> bool:
    names = {*run.round.waves, *(wave.name for wave in run.rollout.waves)}
    is_finished = all(run.round.record(name).state == FINISHED for name in names)
    return is_finished and run.rollout.is_whole and not run.session.check_mode


def _mark(run: Run) -> str:
    return digest(sorted(record.digest for record in run.round.waves.values()))


def _record(run: Run, refs: Iterable[Ref]) -> None:
    history = run.ledger.history
    found = read_all(run.session, refs, lambda one: {"metadata": one["metadata"], "entry": _entry(run, one)})
    entries = {key_of(ref): one["entry"] for ref, one in found.items() if all(one["entry"]["commits"])}
    for ref in refs_of(target for wave in run.rollout.waves for target in _tolerated(run, wave)):
        # A rollback may bring it to this release, but nobody may take it to be there.
        entries.get(key_of(ref), {})["failed"] = True
    last = history.live
    earlier = run.ledger.read(last.parts).get("applications", {}) if last else {}
    if last and _is_same_release(earlier, entries):
        if entries.keys() != earlier.keys():
            entries = {key: earlier.get(key, entry) for key, entry in entries.items()}
            last.parts = run.ledger.write({"applications": entries})
    elif entries:
        release = Release(
            number=max((one.number for one in history.releases), default=0) + 1,
            passed_at=timestamp(),
            revisions=_few(revision_of(source) for one in entries.values() for source in sources_of(one["spec"])),
            commits=_few(commit for one in entries.values() for commit in one["commits"]),
            parts=run.ledger.write({"applications": entries}),
        )
        history.releases.append(release)
        if len(history.releases) > MAX_RELEASES:
            # However many were withdrawn since, there must be one to go back to.
            history.releases.remove(next(one for one in history.releases if one is not last))
    # Each wave has lifted those of its clusters, except where 'max_failures' let one fail.
    history.has_windows = history.has_windows and any(map(run.pending, run.rollout.waves))
    history.under_way, history.lifted, run.round.released = False, None, _mark(run)
    run.save()


def _tolerated(run: Run, wave: Wave) -> list[Target]:
    outcomes = run.round.record(wave.name).outcomes
    return [target for target in run.layout.targets(wave) if outcomes.get(digest(target.cluster)) == FAILED]


def _entry(run: Run, application: Object) -> Object:
    spec = application["spec"]
    entry = {
        "commits": list(run.round.pinned(source_keys(spec))),
        "resources": deployed_resources(application),
        "operated": operated(application),
    }
    if run.rollout.existing:
        return {**entry, "spec": {**as_deployment(spec, ()), "destination": spec.get("destination")}}
    fields = read_record(application).get("spec", {})
    return {**entry, "spec": spec, "fields": fields, "metadata": own_metadata(application)}


def _is_same_release(earlier: Mapping[str, Object], entries: Mapping[str, Object]) -> bool:
    """A cluster that joins or leaves makes no new release."""

    def by_cluster(applications: Mapping[str, Object]) -> dict[str, Object]:
        homes = grouped(applications, lambda key: _cluster(applications[key]))
        return {
            cluster: {key: (exact_digest(applications[key]["spec"]), applications[key]["commits"]) for key in keys}
            for cluster, keys in homes.items()
        }

    before, after = by_cluster(earlier), by_cluster(entries)
    common = before.keys() & after.keys()
    return bool(common) and all(before[cluster] == after[cluster] for cluster in common)


def _cluster(entry: Object) -> str:
    destination = dig(entry, "spec", "destination")
    return text_at(destination, "name") or text_at(destination, "server")


def _few(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))[:_MAX_SHOWN]
