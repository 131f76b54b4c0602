"""Whether an Application runs what it should. Pure."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ..._base.errors import listing
from ..._base.tables import short_commit
from ..._base.times import parse_time
from ..._model.application import Application, Commits
from ..._model.status import LiveRevision, same_revisions

DRIFTED, UNKNOWN, BEHIND, CHANGING, HELD, NONE = "drifted", "unknown", "behind", "changing", "held", "none"
# Worst first.
DRIFT_STATES = (DRIFTED, UNKNOWN, BEHIND, CHANGING, HELD, NONE)


@dataclass(frozen=True, slots=True)
class Due:
    """What a rollout or a rollback wants an Application to run."""

    commits: Commits = ()
    # Such as "release 4 of the rollout web".
    source: str = ""
    # When it was found to run them.
    since: str = ""
    held: bool = False
    # A round has started and not passed, so other commits may be right too.
    under_way: bool = False
    # What the rollback of one Application has left.
    withdrawn: Commits = ()


def drift_of(
    state: Application, deployed: LiveRevision, due: Due, compared_at: str, stale_before: datetime | None
) -> tuple[str, str]:
    """One of DRIFT_STATES, and why."""
    doubt = _doubt(state, compared_at, stale_before)
    if state.busy or state.deleting:
        what = "it is being deleted" if state.deleting else "a sync is running"
        since = state.deletion_timestamp or (state.operation.started_at if state.operation else "")
        if _is_before(since, stale_before):
            return UNKNOWN, f"{what} since {since}"
        return (UNKNOWN, doubt) if doubt else (CHANGING, what)
    # What was deployed is on record, so these two need no comparison.
    if deployed.partly and not due.under_way:
        return DRIFTED, f"a failed or selective sync has applied only a part of {shown(deployed.partly)}"
    is_other = bool(due.commits and deployed.commits) and not same_revisions(due.commits, deployed.commits)
    if is_other and not due.under_way:
        return DRIFTED, f"{due.source} is {shown(due.commits)}"
    if due.withdrawn and (deployed.commits, deployed.sources_digest) == (due.withdrawn, state.sources_digest):
        return DRIFTED, "it has a hold, but runs the release that the rollback left"
    if doubt:
        return UNKNOWN, doubt
    is_own = deployed.commits == state.commits and deployed.sources_digest == state.sources_digest
    if is_own and not state.in_sync and not deployed.partly:
        what = listing(state.out_of_sync, 3) or "its namespace's metadata"
        return DRIFTED, f"the cluster differs from its own commit: {what}"
    if is_other or deployed.partly:
        return CHANGING, f"a round has started and not passed, and {due.source} is {shown(due.commits)}"
    if not deployed.commits:
        if due.commits and not due.under_way:
            return DRIFTED, f"it has no sync on record, and {due.source} is {shown(due.commits)}"
        return _undeployed(state)
    if due.held:
        return HELD, "a rollback holds it"
    return (NONE, "") if state.in_sync else (BEHIND, _awaited(state, deployed, due))


def as_released(state: Application, deployed: LiveRevision, due: Due, created: str) -> LiveRevision:
    """A rollout does not sync what already matches, so Argo CD's record may name another commit that renders alike."""
    if not due.commits or deployed.partly or same_revisions(due.commits, deployed.commits):
        return deployed
    if state.compared and same_revisions(due.commits, state.commits):
        has_matched = state.in_sync
    else:
        # No sync has come since the release passed. A wave may have tolerated its failure, though.
        has_failed = state.errors or (
            state.operation and state.operation.failed and state.operation.commits == due.commits
        )
        has_matched = _is_before(deployed.at or created, parse_time(due.since)) and not has_failed
    return LiveRevision(due.commits, state.targets, state.sources_digest) if has_matched else deployed


def shown(commits: Commits) -> str:
    return ",".join(map(short_commit, commits))


def _doubt(state: Application, compared_at: str, stale_before: datetime | None) -> str:
    """Why the status cannot be believed."""
    if state.paused:
        return "Argo CD skips it, because of skip-reconcile"
    if error := state.error("InvalidSpecError", "ComparisonError", "UnknownError"):
        return error
    if not state.compared:
        return "Argo CD has not compared its present spec"
    if state.sync not in ("Synced", "OutOfSync"):
        return f"its sync status is {state.sync}"
    if _is_before(compared_at, stale_before):
        return f"Argo CD has not compared it since {compared_at[:10]}; check the controller"
    return ""


def _undeployed(state: Application) -> tuple[str, str]:
    if state.operation and not state.operation.whole:
        # With 'revisionHistoryLimit: 0', that has replaced the only record.
        return UNKNOWN, "it has no whole sync on record"
    return BEHIND, _failure(state) or "it has no sync on record"


def _awaited(state: Application, deployed: LiveRevision, due: Due) -> str:
    what = "a change of its spec" if deployed.commits == state.commits else shown(state.commits)
    return _failure(state) or f"{what} awaits {'release' if due.commits else 'a sync'}"


def _failure(state: Application) -> str:
    operation = state.operation
    if operation is None or not operation.failed or operation.commits != state.commits:
        return ""
    return f"the sync of {shown(operation.commits)} failed: {operation.message}"


def _is_before(time: str, limit: datetime | None) -> bool:
    moment = parse_time(time)
    return bool(moment and limit and moment < limit)
