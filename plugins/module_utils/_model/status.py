"""What a freshly compared Application's state means. Pure."""

from __future__ import annotations

import enum
from dataclasses import dataclass, replace

from .._base.fields import Object, dig, maps_at, text_at
from .._base.times import parse_time
from .application import Application, Commits, Operation, commits_of, is_commit, sources_digest, synced_sources

# Argo CD's caches of projects, clusters and live objects lag, so what may be an effect of that must hold for a while.
GLANCE = 1.0
SETTLING = 2.0
DRIFT = 15.0
RECHECK = 5.0

_BLOCKED = "sync operation blocked by sync window"
FIX_OR_GO_BACK = "Fix that, or go back to the previous revision."
UNNAMED = (
    "Argo CD's UI shows which resource. To have it named here, let the task reach Argo CD's server (see 'api'), or "
    "set controller.resource.health.persist to true with gitops.argocd.cmd_params."
)


class Judgement(enum.Enum):
    DONE = enum.auto()
    FAILED = enum.auto()
    WAITING = enum.auto()


@dataclass(frozen=True)
class Verdict:
    kind: Judgement
    # Of a failure, its cause. Of a wait, what for.
    reason: str = ""
    advice: str = ""
    # Seconds after which another comparison is asked for. DONE and FAILED count only if that one agrees.
    patience: float = 0.0
    # As in SyncResult.
    held: bool = False


@dataclass(frozen=True)
class Expected:
    """Empty `commits` accept whatever the spec resolves to."""

    commits: Commits = ()
    # The task named these commits, so no later one will do.
    pinned: bool = False
    # The id of the operation that this task started.
    operation: str | None = None
    # A rollback deploys an earlier source, which the spec no longer describes.
    sources_digest: str | None = None
    partial: bool = False
    # As in SyncPlan.
    trust_synced: bool = False
    accept_suspended: bool = False


def same_revisions(wanted: Commits, found: Commits) -> bool:
    """A wanted commit may be abbreviated, and "" is any."""
    return len(wanted) == len(found) and all(map(_same_revision, wanted, found))


def _same_revision(wanted: str, found: str) -> bool:
    is_prefix = is_commit(wanted.lower()) and is_commit(found) and found.startswith(wanted.lower())
    return wanted in ("", found) or bool(is_prefix)


def resolved(wanted: Commits, state: Application) -> Commits:
    """`wanted`, with the compared commit for each source where it names what the spec does."""
    wanted = wanted or ("",) * len(state.targets)
    if not state.compared or state.error("ComparisonError") or len(state.commits) != len(wanted):
        return wanted
    return tuple(
        commit if revision == target or _same_revision(revision, commit) or _is_dry(revision, state) else revision
        for revision, target, commit in zip(wanted, state.targets, state.commits, strict=True)
    )


def _is_dry(revision: str, state: Application) -> bool:
    """Whether it is the commit from which the synced branch was hydrated."""
    hydration = state.hydration
    if hydration is None or hydration.staged or hydration.phase != "Hydrated":
        return False
    return _same_revision(revision, hydration.dry_commit)


def is_released(state: Application) -> bool:
    """Whether a sync has deployed what was compared. Hooks do not count for the sync status, so Synced cannot tell."""
    return has_released_sources(state) and state.released is not None and state.released.commits == state.commits


def has_released_sources(state: Application) -> bool:
    return state.released is not None and state.released.sources_digest == state.sources_digest


def attempted(state: Application, commits: Commits) -> Operation | None:
    """The last operation, if it was a whole sync of the present spec at these commits."""
    operation = state.operation
    if operation is None or not operation.whole or not any(commits) or not same_revisions(commits, operation.commits):
        return None
    is_present = operation.sources_digest == state.sources_digest and operation.spec_digest in ("", state.spec_digest)
    return operation if is_present else None


def live_commits(state: Application) -> Commits:
    if not (state.compared and state.in_sync):
        return state.deployed
    return state.released.commits if state.has_hooks and state.released else state.commits


@dataclass(frozen=True, slots=True)
class LiveRevision:
    """What runs. Without commits, Argo CD has no record of it."""

    commits: Commits = ()
    # The branches, tags or versions that the sources named then.
    targets: Commits = ()
    sources_digest: str = ""
    # When the sync ended. Empty if none was needed.
    at: str = ""
    # Since then, a running, failed or selective sync has applied a part of these other commits.
    partly: Commits = ()


def deployed_of(app: Object, state: Application) -> LiveRevision:
    """What the last whole sync deployed, also a rollback. The comparison may name a commit that never got there."""
    progress = dig(app, "status", "operationState", default={})
    request, result = dig(progress, "operation", "sync", default={}), progress.get("syncResult") or {}
    is_real = bool(result) and not request.get("dryRun")
    last_sync = _deployed(result, text_at(progress, "finishedAt")) if is_real else LiveRevision()
    history = maps_at(app, "status", "history")
    whole = _deployed(history[-1], text_at(history[-1], "deployedAt")) if history else LiveRevision()
    # With 'revisionHistoryLimit: 0' only the operation tells. Auto-sync selects resources when it heals its own commit.
    is_healing = not history and dig(progress, "operation", "initiatedBy", "automated")
    if is_real and progress.get("phase") == "Succeeded" and (is_healing or not request.get("resources")):
        return whole if whole.commits == last_sync.commits else last_sync
    resources = maps_at(result, "resources") if is_real else []
    has_applied = any(one.get("status") in ("Synced", "Pruned") and not one.get("hookType") for one in resources)
    is_mixed = has_applied and last_sync.commits != whole.commits
    if state.compared and state.in_sync and (is_mixed or not whole.commits):
        # No whole sync got it there, but all that the compared commits hold is in the cluster.
        return LiveRevision(state.commits, state.targets, state.sources_digest, last_sync.at if has_applied else "")
    return replace(whole, partly=last_sync.commits) if is_mixed else whole


def _deployed(record: Object, at: str) -> LiveRevision:
    targets = tuple(source.get("targetRevision") or "HEAD" for source in synced_sources(record))
    return LiveRevision(commits_of(record), targets, sources_digest(record), at)


def judge_comparison(state: Application, *, needs_source: bool = True) -> Verdict | None:
    """None if the comparison can be relied on. Another revision can be synced though the spec's does not render."""
    if error := state.error("InvalidSpecError", "UnknownError"):
        return Verdict(Judgement.FAILED, error, "Correct the Application, its project or its cluster.", GLANCE)
    if needs_source and (verdict := _judge_hydration(state)):
        return verdict
    if not state.compared:
        return Verdict(Judgement.WAITING, "a comparison with its present spec", patience=GLANCE)
    error = state.error("ComparisonError")
    if error and (needs_source or "failed to load live state" in error.lower()):
        return Verdict(
            Judgement.FAILED, error, "Check its source, and Argo CD's access to that and the cluster.", GLANCE
        )
    return None


def _judge_hydration(state: Application) -> Verdict | None:
    hydration = state.hydration
    if hydration is None or (hydration.phase == "Hydrated" and not hydration.requested):
        return None
    if hydration.phase == "Failed":
        commit = f" of {hydration.dry_commit}" if hydration.dry_commit else ""
        advice = "The synced branch still has the earlier manifests. Fix the dry source or the push, and run again."
        # A request makes the hydrator try again.
        patience = RECHECK if hydration.requested else SETTLING
        return Verdict(Judgement.FAILED, f"the hydration{commit} failed: {hydration.message}", advice, patience)
    hint = "" if hydration.phase == "Hydrating" else ", which needs hydrator.enabled in argocd-cmd-params-cm"
    return Verdict(Judgement.WAITING, f"the source hydrator{hint}")


def is_blocked(operation: Operation) -> bool:
    return operation.phase == "Running" and operation.message.lower().startswith(_BLOCKED)


def awaits_confirmation(state: Application) -> bool:
    operation = state.operation
    if operation is None or operation.phase != "Running" or "pruning confirmation" not in operation.message:
        return False
    return not is_approved(state.deletion_approved, operation.started_at)


def is_approved(approved_at: str, since: str) -> bool:
    """Argo CD takes a confirmation only for what began no later."""
    approved, begun = parse_time(approved_at), parse_time(since)
    return bool(approved and begun and approved >= begun)


def judge_running(state: Application) -> Verdict | None:
    """A failure, if the running operation cannot end by itself."""
    operation = state.operation
    if operation is None or operation.phase != "Running":
        return None
    if awaits_confirmation(state):
        advice = (
            "The sync stays paused. Confirm it in Argo CD, or run application_sync with 'confirm_deletion: true'. "
            "That module's 'action: terminate' stops it and keeps the resources."
        )
        return Verdict(
            Judgement.FAILED, f"its sync is {operation.message}, because of Prune=confirm", advice, held=True
        )
    if operation.message.startswith("waiting for healthy state") and state.health == "Suspended":
        cause = f"its sync is {operation.message}, and {describe_health(state, state.health)}"
        advice = "Argo CD starts no later wave or hook until that is resumed. Resume it, and run again."
        return None if state.may_resume else Verdict(Judgement.FAILED, cause, advice, RECHECK, held=True)
    return None


def judge_operation(operation: Operation) -> Verdict:
    """Of one that failed."""
    commits = f" of {', '.join(operation.commits)}" if any(operation.commits) else ""
    lines = [f"the sync{commits} ended as {operation.phase}: {operation.message}", *operation.failures]
    return Verdict(Judgement.FAILED, "\n- ".join(lines), "Fix that, and sync again.")


def judge(state: Application, expected: Expected) -> Verdict:
    """Whether an Application with no running operation is synced and healthy."""
    wanted = resolved(expected.commits, state)
    is_other_source = expected.sources_digest not in (None, state.sources_digest)
    if not expected.commits or (same_revisions(wanted, state.commits) and not is_other_source):
        return judge_comparison(state) or _judge_against_spec(state, expected)

    # The status describes another revision than the wanted one, so only the last operation can tell what is live.
    operation = state.operation
    if operation is None or operation.id != expected.operation:
        operation = attempted(state, wanted)
    if operation and operation.failed:
        return judge_operation(operation)
    if operation and (expected.pinned or not state.auto_sync):
        verdict = judge_comparison(state, needs_source=False) or judge_health(
            state, existing_only=True, accept_suspended=expected.accept_suspended
        )
        # While the spec's revision does not render, Argo CD updates health only on request.
        is_followed = verdict.kind is Judgement.WAITING and not state.error("ComparisonError")
        return verdict if is_followed else replace(verdict, patience=SETTLING)
    if not expected.pinned:
        return judge(state, replace(expected, commits=(), sources_digest=None))
    shown = ", ".join(revision or "any" for revision in wanted)
    if expected.operation:
        return Verdict(Judgement.FAILED, f"its sync of {shown} was superseded", "Find out why, and sync again.")
    waiting = f"revision {shown}, while its spec resolves to {', '.join(state.commits)}"
    return judge_comparison(state) or Verdict(Judgement.WAITING, waiting, patience=RECHECK)


def _judge_against_spec(state: Application, expected: Expected) -> Verdict:
    operation = attempted(state, state.commits)
    if operation and operation.failed:
        return judge_operation(operation)
    if state.in_sync:
        health = judge_health(state, existing_only=expected.partial, accept_suspended=expected.accept_suspended)
        return _judge_hooks(state, expected) or health
    if state.sync != "OutOfSync":
        return Verdict(Judgement.WAITING, f"its sync status, which is {state.sync}", patience=RECHECK)
    if error := state.error("SyncError"):
        return Verdict(Judgement.FAILED, error, "Auto-sync does not try again. Fix that, and sync it.", GLANCE)
    return _judge_difference(state, operation, is_own=expected.operation is not None)


def _judge_hooks(state: Application, expected: Expected) -> Verdict | None:
    """A branch that moved is no reason: the task asked for neither commit."""
    if expected.trust_synced or expected.partial or not state.has_hooks or state.released is None:
        return None
    if is_released(state) if expected.pinned else has_released_sources(state):
        return None
    what = f"{', '.join(state.commits)} with its present sources"
    if not state.auto_sync:
        return Verdict(Judgement.WAITING, f"a sync of {what}, which nothing has started: its hooks have not run")
    advice = (
        "Auto-sync does not start for hooks alone. Sync it with application_sync, "
        "or accept this with that module's 'when_synced: skip'."
    )
    return Verdict(Judgement.FAILED, f"it is Synced, but its hooks have not run for {what}", advice, SETTLING)


def _judge_difference(state: Application, synced: Operation | None, *, is_own: bool) -> Verdict:
    """Health says nothing yet: it may be the previous revision's."""
    names = ", ".join(state.out_of_sync) or "no resource, so perhaps its managedNamespaceMetadata"
    if not is_own and not state.auto_sync:
        return Verdict(Judgement.WAITING, f"a sync, which nothing has started: auto-sync is off. Out of sync: {names}")
    was_pruned = state.operation is not None and state.operation.prune
    if state.only_pruning_left and not was_pruned and not dig(state.policy, "automated", "prune"):
        advice = "Sync with 'prune: true' to delete what left the source."
        return Verdict(Judgement.FAILED, f"it stays OutOfSync until this is pruned: {names}", advice, SETTLING)
    will_heal = state.auto_sync and (not synced or dig(state.policy, "automated", "selfHeal"))
    if will_heal or state.health == "Progressing":
        return Verdict(Judgement.WAITING, f"{'auto-sync' if will_heal else 'it'} to bring this in sync: {names}")
    advice = "Something changes or holds it in the cluster. Stop that, or add the field to 'ignoreDifferences'."
    return Verdict(Judgement.FAILED, f"it is still OutOfSync after a successful sync: {names}", advice, DRIFT)


def health_of(state: Application, *, existing_only: bool = False) -> str:
    """`existing_only` overlooks what is Missing because it belongs to another revision, or was not selected."""
    if (existing_only or (state.accepted and state.in_sync)) and state.health != "Unknown":
        return state.live_health or state.health
    return state.health


def judge_health(state: Application, *, existing_only: bool = False, accept_suspended: bool = False) -> Verdict:
    health = health_of(state, existing_only=existing_only)
    if health == "Healthy" or (health == "Suspended" and accept_suspended):
        return Verdict(Judgement.DONE)
    if health == "Suspended" and not state.may_resume:
        advice = "A paused Deployment or a suspended Job does that. Resume it, or set 'accept_suspended: true'."
        return Verdict(Judgement.FAILED, describe_health(state, health), advice, GLANCE, held=True)
    if health == "Degraded":
        return Verdict(Judgement.FAILED, describe_health(state, health), health_advice(state), GLANCE)
    return Verdict(Judgement.WAITING, f"it to become Healthy: {describe_health(state, health)}")


def describe_health(state: Application, health: str) -> str:
    return "\n- ".join([f"it is {health}", *state.unhealthy])


def health_advice(state: Application) -> str:
    return FIX_OR_GO_BACK if state.unhealthy else UNNAMED
