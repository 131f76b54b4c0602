"""The module `rollback`: a rollout's clusters go back to a release that passed, and are held there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass

from ..._apps.freezes import passing_freezes
from ..._apps.holds import place_holds
from ..._apps.owners import generating_set
from ..._apps.preview import Intent, show_preview
from ..._apps.rollout_history import History, Release, RollbackHold, key_of
from ..._apps.windows import check_windows
from ..._base.errors import Failure, InvalidInput, listing, suggestion, summary
from ..._base.fields import Object, dig
from ..._base.tables import short_commit
from ..._base.threads import run_all
from ..._base.times import timestamp
from ..._instance.discovery import instance_namespace
from ..._kube.batch import reconcile_all
from ..._kube.objects import Ref
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.application import as_deployment, is_automated, is_commit, sources_of
from ..._task.options import ApiUser, Guarded, Namespaced, build, option
from .created import Applied, created_since
from .existing import rolling_sets
from .fleet import StoredFleet, rollout_named
from .hold import withdrawn
from .ledger import Ledger
from .lock import ROUND, Lock
from .options import Wave, check_numbers, check_rollout_name, revision_of
from .revert import KEPT_RESOURCES, drop_snapshots
from .rollout_info import describe
from .round import Round, read_round, round_id
from .snapshots import Snapshot, read_snapshots, snapshot_of
from .table import lines_of, live_rows
from .way_back import WayBack, go_back, goal_of, kept_by


@dataclass(frozen=True, kw_only=True, repr=False)
class RollbackOptions(ApiUser, Guarded, Namespaced):
    name: str | None = option("The rollout's name. It may be omitted where the instance has only one.")
    to: str | None = option(
        "A release in the history, by its number, revision or commit. M(gitops.argocd.rollout_info) lists them.",
        "If omitted, it is the release before the live one, or the last that passed if a later one is partly out. "
        "During a hold it is the release of that hold, so a second run goes no further back.",
    )
    waves: list[str] | None = option("Roll back only these waves. The hold is for the whole rollout.")
    max_parallel: int | None = option("How many clusters change at a time. The wave's own setting if omitted.")
    wait_timeout: int | None = option("Seconds that each cluster has. The wave's own setting if omitted.")
    prune: bool | None = option(
        "Also delete a resource that the release lacks where nothing tells who created it. The wave's own setting if "
        "omitted."
    )
    lock_timeout: int = option("Seconds after which the lock of a run that has died expires.", default=60)


def check_rollback(options: RollbackOptions) -> None:
    check_numbers(options)
    if options.name is not None:
        check_rollout_name(options.name)
    # From an empty variable, these would choose something else without a word.
    for key in ("to", "waves"):
        if (value := getattr(options, key)) is not None and not any(value):
            raise InvalidInput(f"'{key}' is empty. Give it a value, or remove it.")


def roll_back(session: Session, options: RollbackOptions) -> Object:
    namespace = instance_namespace(session, options)
    name = rollout_named(session, namespace, options.name)
    lock = Lock(session, namespace, name, options.lock_timeout)
    with lock.taken(keep=False) as lease:
        return _Rollback(session, options, name, lock, lease).run()


class _Rollback:
    def __init__(self, session: Session, options: RollbackOptions, name: str, lock: Lock, lease: Object | None) -> None:
        self._session, self._name, self._lock = session, name, lock
        self._namespace = str(lock.ref.namespace)
        self._ledger = Ledger(session, lock, lease)
        self._round = read_round(lease)
        self._fleet = StoredFleet(session, self._namespace, name, self._ledger)
        own = {
            key: value for key in ("max_parallel", "wait_timeout", "prune") if (value := vars(options)[key]) is not None
        }
        self._all_waves = {one["name"]: build(Wave, one | own) for one in reversed(self._fleet.waves)}
        for wave in set(options.waves or ()) - self._all_waves.keys():
            raise InvalidInput(f"The rollout '{name}' has no wave '{wave}'. {suggestion(wave, self._all_waves)}")
        self._waves = [wave for wave in self._all_waves.values() if wave.name in (options.waves or [wave.name])]
        self._release = self._named(options.to) if options.to else self._before_live()
        self._ways, self._had, self._kept = self._fleet.ways_to(self._release)

    @property
    def _history(self) -> History:
        return self._ledger.history

    def run(self) -> Object:
        session, stored = self._session, self._fleet.stored
        names = {wave.name for wave in self._waves}
        ways = {ref: way for ref, way in self._ways.items() if way.snapshot.wave in names}
        due = [ref for ref, way in ways.items() if not way.is_back]
        wanted = {ref: goal_of(ref, way).wanted(stored.get(ref)) or {} for ref, way in ways.items()}
        is_new_hold = self._history.hold is None or self._history.hold.release != self._release.number
        marks = self._marks() if is_new_hold else self._ledger.read(dig(vars(self._history.hold), "parts"))
        # A cluster that was down in an earlier run can tell more now.
        found = {} if is_new_hold else self._all_created(due)
        for ref in due:
            noted = {Applied(*one) for one in dig(marks, "created", key_of(ref), default=[])}
            ways[ref].created = noted.union(found.get(ref, ()))
        passing = [*(wanted[ref] for ref in due), *(stored[ref] for ref in due if ref in stored)]
        held = self._check(ways, wanted, due, passing)
        errors: list[str] = []
        if session.check_mode:
            self._predict({ref: ways[ref] for ref in due}, wanted)
        else:
            self._save_hold(marks if is_new_hold else None, has_windows=bool(held))
        place_holds(session, self._namespace, self._name, held, f"Rolled back to release {self._release.number}")
        failed: set[str] = set()
        if not session.check_mode:
            with passing_freezes(session, self._namespace, passing, self._name):
                for wave in self._waves:
                    own = {ref: way for ref, way in ways.items() if way.snapshot.wave == wave.name}
                    if not all(way.is_back for way in own.values()):
                        session.progress(f"Rolling back the wave '{wave.name}' to {_title(self._release)}")
                    runner = go_back(session, self._lock, wave, stored, own)
                    errors += runner.errors
                    failed.update(runner.failures)
            self._drop_snapshots()
        return self._report(ways, failed, errors, changed=is_new_hold)

    def _named(self, to: str) -> Release:
        releases = self._history.releases
        if found := [one for one in releases if str(one.number) == to]:
            return found[0]
        # Of two releases with one revision, a good one comes before a later one.
        for release in sorted(releases, key=lambda one: (one.withdrawn, -one.number)):
            entries = self._fleet.entries(release).values()
            revisions = {revision_of(source) for one in entries for source in sources_of(one["spec"])}
            commits = {commit for one in entries for commit in one["commits"]}
            is_prefix = is_commit(to.lower()) and any(commit.startswith(to.lower()) for commit in commits)
            if is_prefix or to in commits:
                return release
            if to in revisions:
                self._check_one_commit(to)
                return release
        raise Failure(f"The rollout '{self._name}' has no release '{to}'. {self._known()}")

    def _check_one_commit(self, revision: str) -> None:
        if len({tuple(one.commits) for one in self._history.releases if revision in one.revisions}) > 1:
            raise Failure(f"Several releases were made from '{revision}'. Name a number or a commit. {self._known()}")

    def _before_live(self) -> Release:
        live = self._history.live
        if live and self._history.hold:
            return live
        good = [one for one in self._history.releases if not one.withdrawn]
        if live and self._history.under_way and not all(way.is_back for way in self._fleet.ways_to(live)[0].values()):
            return live
        if len(good) < 2:
            raise Failure(
                f"The rollout '{self._name}' has no good release before the live one. {self._known()} "
                "Roll an earlier revision out, or use application_sync with 'action: rollback'."
            )
        return good[-2]

    def _known(self) -> str:
        titles = [_title(one) + " (rolled back)" * one.withdrawn for one in reversed(self._history.releases)]
        return f"Its history has {listing(titles)}." if titles else "No release has passed all its waves yet."

    def _marks(self) -> Object:
        """Read before the first write, since each sync replaces the result that tells what the last one created."""
        session, stored, hold = self._session, self._fleet.stored, self._history.hold or self._history.lifted
        due = [ref for ref, way in self._ways.items() if not way.is_back]
        by_spec = {ref for ref in due if self._fleet.differs_in_spec_alone(ref, self._ways[ref])}
        deadline = Deadline(max(wave.wait_timeout for wave in self._waves))
        earlier = self._ledger.read(hold.parts if hold else [])
        # A hold that marked nothing could not tell a new release.
        leaving = {ref: stored.get(ref) for ref in due or (() if hold else stored)}
        marks = withdrawn(session, earlier, self._round, leaving, by_spec if due else set(stored), deadline)
        created = self._all_created(due).items()
        return {**marks, "created": {key_of(ref): sorted(map(astuple, own)) for ref, own in created if own}}

    def _all_created(self, due: list[Ref]) -> dict[Ref, set[Applied]]:
        known = [ref for ref in due if ref in self._fleet.stored and ref in self._had]
        return dict(zip(known, run_all(self._created, known), strict=True))

    def _created(self, ref: Ref) -> set[Applied]:
        before, application = self._ways[ref].snapshot, self._session.client.get(ref) or {}
        prune = self._all_waves[before.wave].prune
        return created_since(self._session, self._namespace, application, before, set(self._had[ref]), prune=prune)

    def _check(
        self, ways: dict[Ref, WayBack], wanted: dict[Ref, Object], due: list[Ref], passing: list[Object]
    ) -> list[Object]:
        """Meets every refusal before the first write. Returns the Applications that need a window against auto-sync."""
        dry, stored = self._session.dry(), self._fleet.stored
        with passing_freezes(dry, self._namespace, passing, self._name):
            reconcile_all(dry, [goal_of(ref, ways[ref]) for ref in due], known=stored).raise_errors()
            check_windows(dry, [wanted[ref] for ref in due], self._namespace)
        foreign = [wanted[ref] for ref, way in ways.items() if not way.restores_spec]
        rolling = rolling_sets(dry, foreign)
        held = [
            ref
            for ref, one in wanted.items()
            if is_automated(dig(one, "spec", "syncPolicy")) or generating_set(one) in rolling
        ]
        try:
            place_holds(dry, self._namespace, self._name, [wanted[ref] for ref in held], "")
        except Failure as failure:
            if not all(ways[ref].restores_spec for ref in held):
                raise
            self._session.warn(f"Auto-sync goes on, to the earlier spec, and prunes if that says so. {failure}")
            return []
        for ref in held:
            ways[ref].held = True
        return [wanted[ref] for ref in held]

    def _predict(self, ways: dict[Ref, WayBack], wanted: dict[Ref, Object]) -> None:
        session, stored, intents = self._session, self._fleet.stored, []
        for ref, way in ways.items():
            commits = tuple(way.snapshot.commits)
            deployment = as_deployment(way.snapshot.spec or {}, commits)
            # Where the spec stays, the operation carries the earlier sources.
            sync = {key: one for key, one in deployment.items() if key.startswith("revision") or not way.restores_spec}
            before = stored.get(ref) and {**ref.blank(), "spec": stored[ref]["spec"]}
            after = {**ref.blank(), "spec": wanted[ref]["spec"], "operation": {"sync": sync}}
            session.record(Change(ref, before, after, changed=True))
            spec = {key: one for key, one in wanted[ref]["spec"].items() if key not in ("source", "sources")}
            spec.update({key: one for key, one in deployment.items() if key.startswith("source")})
            intents.append(Intent(ref, spec, commits, prune=False))
        show_preview(session, self._namespace, intents)

    def _save_hold(self, marks: Object | None, *, has_windows: bool) -> None:
        """The round goes in the same write, so that no approved later wave can carry the withdrawn release on."""
        history = self._history
        history.has_windows = history.has_windows or has_windows
        if marks is None:
            self._ledger.save()
            return
        for release in history.releases:
            release.withdrawn = release.number > self._release.number or (
                release.withdrawn and release is not self._release
            )
        history.hold = RollbackHold(self._release.number, timestamp(), self._ledger.write(marks))
        history.under_way, history.lifted = False, None
        self._ledger.save({ROUND: asdict(Round(round_id(), "", ""))})

    def _drop_snapshots(self) -> None:
        """Those of an unfinished wave. A later revert would go back to them, and not to this release."""
        snapshots: dict[Ref, Snapshot] = dict(read_snapshots(self._ledger))
        snapshots.update({ref: found for ref, one in self._fleet.stored.items() if (found := snapshot_of(one))})
        names = {wave.name for wave in self._waves}
        back = {
            ref: one for ref, one in snapshots.items() if ref in self._ways and self._ways[ref].snapshot.wave in names
        }
        drop_snapshots(self._session, self._lock, self._ledger, back)

    def _report(self, ways: dict[Ref, WayBack], failed: set[str], errors: list[str], *, changed: bool) -> Object:
        session, staying = self._session, set(self._kept)

        def outcome(ref: Ref, cluster: str) -> str:
            if ref not in ways:
                return "kept" if ref in staying else "not chosen"
            if cluster in failed:
                return "failed"
            return "held" if ways[ref].is_back else "to roll back" if session.check_mode else "rolled back"

        places = self._fleet.places(self._ways)
        rows = live_rows(session, [(ref, wave, cluster, outcome(ref, cluster)) for ref, wave, cluster in places])
        kept = kept_by(session, ways)
        removed = [f"{one.kind} {one.name} of {ref.name}" for ref, way in ways.items() for one in sorted(way.created)]
        notes = {
            "Deleted, if that release lacks them": removed if session.check_mode else [],
            "These Applications are not in that release, and stay as they are": [ref.name for ref in self._kept],
            KEPT_RESOURCES: kept,
        }
        state = "would be held" if session.check_mode else "is held"
        lines = [*lines_of(rows), *(f"{note}: {listing(names)}." for note, names in notes.items() if names)]
        result: Object = {
            "changed": changed,
            "name": self._name,
            "target": describe(self._release),
            "applications": rows,
            "kept": [ref.name for ref in self._kept],
            "kept_resources": kept,
            "table": [*lines, f"The rollout '{self._name}' {state} at {_title(self._release)} until a new release."],
        }
        if errors:
            message = f"The rollback failed on {listing(sorted(failed))}. Fix that and run it again.\n{summary(errors)}"
            raise Failure(message, **result, errors=errors, failed_clusters=sorted(failed))
        return result


def _title(release: Release) -> str:
    return f"release {release.number} ({_few(release.revisions)} at {_few(map(short_commit, release.commits))})"


def _few(texts: Iterable[str]) -> str:
    return listing(texts, 3)
