"""A wave on its way forward: pinned, synced and soaked, or in check mode predicted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ..._apps.deletion import Forecast
from ..._apps.monitor import Monitor
from ..._apps.rollout_history import key_of
from ..._apps.sync_holds import still_held
from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._kube.goals import Goal, Resource
from ..._kube.objects import Ref
from ..._kube.session import Change
from ..._kube.waiting import Deadline
from ..._model.application import Application, Commits, application_of, exact_digest, is_automated
from ..._model.kinds import REFRESH
from ..._model.status import Expected, Judgement, health_of, judge, judge_health, same_revisions
from ..._model.sync import INITIATOR, SyncPlan, SyncResult
from .analysis import Analysis
from .layout import Target, refs_of, source_keys
from .options import Wave, digest
from .retire import begin_retirement, retire
from .round import FAILED, MAX_EXCEPTIONS, STARTED, Run
from .runner import Runner
from .snapshots import Snapshot, set_aside, with_snapshot


class Prediction(Runner):
    """Check mode cannot ask for a comparison, so it goes by the stored status. `changes` are those of the dry run."""

    def __init__(
        self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object], changes: dict[Ref, Change]
    ) -> None:
        super().__init__(run.session, run.lock, wave, monitor, stored)
        self.run = run
        self._changes = changes
        # What a real run would sync: its cluster is not done, or the stored status shows a fault.
        self._held = held_alone(run, wave, monitor, changes)
        self.due = set(refs_of(run.pending(wave))) - self._held

    def write(self, goals: list[Goal]) -> list[Change | Failure]:
        return [self.session.record(self._changes[goal.ref]) for goal in goals]

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        if rewritten or ref in self._held:
            return None
        state, pinned = self.monitor.state(ref), _pinned(self.run, self.stored[ref])
        if ref in self.due or not state or state.commits == pinned:
            return _sync_plan(self.wave, pinned if all(pinned) else ())
        return None

    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncResult:
        if result.failure:
            self.due.add(result.ref)
        return result


class Deploy(Runner):
    """Pins each source's commit, syncs to it, and keeps the wave's record."""

    def __init__(self, run: Run, wave: Wave, monitor: Monitor, stored: dict[Ref, Object]) -> None:
        super().__init__(run.session, run.lock, wave, monitor, stored)
        self.run = run
        self._round = run.round
        self._record = run.round.waves[wave.name]
        self._targets = {target.cluster: target for target in run.layout.targets(wave)}
        digests = set(self._record.clusters)
        self._done_before = {name for name, target in self._targets.items() if target.digest in digests}
        # Finished earlier in this round and untouched since, so only to be looked at.
        self._resting: set[Ref] = set()
        self._held: set[Ref] = set()

    @property
    def has_failed(self) -> bool:
        # With no cluster left, the wave would vouch for a commit that nothing runs.
        return len(self.failures) > self.wave.max_failures or len(self.failures) == len(self._targets)

    def deploy(self, changes: Mapping[Ref, Change]) -> None:
        """`changes` are those of the dry run."""
        self._held = held_alone(self.run, self.wave, self.monitor, changes)
        self.needs = {ref: needs for target in self._targets.values() for ref, needs in target.needs.items()}
        self.drive({name: self._goals(target) for name, target in self._targets.items()})
        sound = [] if self.has_failed else [self._targets[name] for name in self._sound()]
        # One forecast for all turns, since it lists every Application.
        waiting, forecast = begin_retirement(self.run, self.wave, sound), Forecast(self.session)
        while waiting and not self.has_failed:
            width = self.wave.max_parallel or len(waiting)
            deleted, errors = retire(self.run, self.wave, waiting[:width], forecast)
            self.changed.update(deleted)
            for cluster, error in errors.items():
                self.fail_cluster(cluster, error)
            del waiting[:width]
            self.checkpoint()

    def soak(self, analysis: Analysis | None) -> None:
        deadline = Deadline(self.wave.soak)
        self.session.progress(f"The wave '{self.wave.name}' is synced and healthy. It soaks for {self.wave.soak} s.")
        while not self.has_failed:
            self._watch(Deadline(min(analysis.interval, deadline.remaining)) if analysis else deadline)
            is_last = deadline.passed
            if analysis and not self.has_failed:
                for cluster, failed in analysis.measure(self._sound(), last=is_last).items():
                    self.fail_cluster(cluster, failed.message, held=not failed.is_fault)
                self.checkpoint()
            if is_last:
                return

    def _sound(self) -> list[str]:
        return [name for name in self._targets if name not in self.failures]

    def _watch(self, deadline: Deadline) -> None:
        while not self.has_failed:
            watched = [ref for name in self._sound() for ref in self._targets[name].refs]
            dropped = self.monitor.soak(watched, deadline.remaining)
            if not dropped:
                return
            for result in dropped:
                self.fail(result.ref, str(result.failure), held=_is_suspended(result.state))
            self.checkpoint()

    def may_start(self) -> bool:
        return not self.has_failed

    def may_go_on(self) -> bool:
        # A revert does not wait for the other clusters to fail too.
        return not (self.has_failed and self.has_fault and self.wave.on_failure == "revert")

    def checkpoint(self) -> None:
        done = self._done_before.union(self.ended).difference(self.failures)
        self._record.clusters = sorted(self._targets[name].digest for name in done)
        if self.changed.intersection(done):
            # What was just deployed has not been through the soak and the gate.
            self._record.state = STARTED
        held = {digest(key_of(ref)): "held" for ref in sorted(self._held, key=str)[:MAX_EXCEPTIONS]}
        self._record.outcomes = {**dict.fromkeys(map(digest, self.failures), FAILED), **held}
        if self._record.state == STARTED and self.run.rollout.is_whole:
            self.run.ledger.history.under_way = True
        self.run.save()

    def first_plan(self, ref: Ref, cluster: str, *, rewritten: bool) -> SyncPlan | None:
        if ref in self._held:
            return None
        if cluster in self._done_before and not rewritten:
            self._resting.add(ref)
            return SyncPlan("refresh")
        return self._sync(ref) if all(_pinned(self.run, self.stored[ref])) else SyncPlan("refresh")

    def next_plan(self, result: SyncResult, plan: SyncPlan) -> SyncPlan | SyncResult:
        if plan.action == "sync" or result.gone or result.timed_out:
            return result
        if plan.action == "terminate":
            return result if result.failure else self._plan(result.ref)
        ref, keys = result.ref, source_keys(self.stored[result.ref]["spec"])
        if result.failure:
            # The branch's newest commit may be broken while the pinned one is fine.
            return self._sync(ref) if all(_pinned(self.run, self.stored[ref])) else result
        if keys and (len(result.commits) != len(keys) or not all(result.commits)):
            return replace(result, failure=f"{ref}: Argo CD names no commit for one of its sources. Run again.")
        for key, commit in zip(keys, result.commits, strict=False):
            self._round.commits.setdefault(key, commit)
        if (
            ref in self._resting
            and result.state
            and _is_at_rest(result.state, _pinned(self.run, self.stored[ref]), self.wave)
        ):
            return result
        return self._sync(ref)

    def _goals(self, target: Target) -> list[Resource]:
        if self.run.rollout.existing:
            return target.applications
        goals = [replace(one, adjust=(*one.adjust, _with_refresh)) for one in target.applications]
        if self.wave.on_failure != "revert" or target.cluster in self._done_before:
            return goals
        blank = Snapshot(self._round.id, self.wave.name, target.cluster)
        return [with_snapshot(goal, blank, self._record.matched, partial(set_aside, self.session)) for goal in goals]

    def _sync(self, ref: Ref) -> SyncPlan:
        state, pinned = self.monitor.state(ref), _pinned(self.run, self.stored[ref])
        running = state.operation if state and state.busy else None
        if running and running.initiator == INITIATOR:
            is_same_spec = running.spec_digest == application_of(self.stored[ref]).spec_digest
            if not (is_same_spec and same_revisions(pinned, running.commits)):
                # An earlier round's sync would hold this one up, or go on to prune for a commit that was withdrawn.
                return SyncPlan("terminate")
        return self._plan(ref)

    def _plan(self, ref: Ref) -> SyncPlan:
        plan = _sync_plan(self.wave, _pinned(self.run, self.stored[ref]))
        policy = dig(self.stored[ref], "spec", "syncPolicy")
        if self.run.ledger.history.has_windows and is_automated(policy):
            # A rollback's window stays until the wave has passed, so this sync does what auto-sync would.
            return replace(plan, held=True, prune=plan.prune or bool(dig(policy, "automated", "prune")))
        return plan

    def warn_if_behind(self) -> None:
        for name in set(self.ended).difference(self.failures):
            for ref in self._targets[name].refs:
                state, pinned = self.monitor.state(ref), _pinned(self.run, self.stored[ref])
                if state and pinned and state.commits != pinned:
                    self.session.warn(
                        f"A source of the rollout '{self.run.rollout.name}' has moved on. This round keeps its "
                        f"commit, so Applications may be OutOfSync. A later run from the wave '{self._round.first}' "
                        "takes the new one."
                    )
                    return


def held_alone(run: Run, wave: Wave, monitor: Monitor, changes: Mapping[Ref, Change]) -> set[Ref]:
    """Those that application_sync has rolled back and holds, and for which the wave has no new release."""
    plans = {ref: SyncPlan("sync") for ref, change in changes.items() if not change.changed}
    found = still_held(run.session, monitor, plans, Deadline(wave.wait_timeout), run.rollout.name)
    return {ref for ref, result in found.items() if not result.failure}


def _with_refresh(current: Object | None, wanted: Object) -> None:
    """A new spec asks for its comparison in the same write. Not where an operation could outdate that unseen."""
    is_new = current is None or exact_digest(current["spec"]) != exact_digest(wanted["spec"])
    if is_new and "operation" not in wanted and not is_automated(wanted["spec"].get("syncPolicy")):
        wanted["metadata"].setdefault("annotations", {}).setdefault(REFRESH, "normal")


def _pinned(run: Run, application: Object) -> Commits:
    return run.round.pinned(source_keys(application["spec"]))


def _sync_plan(wave: Wave, commits: Commits) -> SyncPlan:
    return SyncPlan("sync", revisions=commits, prune=wave.prune, confirm_deletion=wave.confirm_deletion)


def _is_suspended(state: Application | None) -> bool:
    return state is not None and health_of(state, existing_only=True) == "Suspended"


def _is_at_rest(state: Application, pinned: Commits, wave: Wave) -> bool:
    if state.busy:
        return False
    if state.commits != pinned:
        return judge_health(state, existing_only=True, accept_suspended=wave.accept_suspended).kind is Judgement.DONE
    return judge(state, Expected(pinned, pinned=True, accept_suspended=wave.accept_suspended)).kind is Judgement.DONE
