"""Whether an operation is needed and allowed, and what it holds. Pure."""

from __future__ import annotations

from ..._kube.errors import Failure, listing
from ..._kube.objects import Object, dig, stated
from .judging import attempted, is_released, resolved, same_revisions
from .plan import Plan
from .state import INFO_ACTION, INFO_ID, INFO_SPEC, Commits, State, commits_of, sources_digest

INITIATOR = "gitops.argocd"


class Refusal(Failure):
    """What Argo CD's own server would refuse. The message lacks the Application's name."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.advice = advice


def check_revision_count(state: State, plan: Plan) -> None:
    if plan.revisions and len(plan.revisions) != len(state.targets) and plan.action != "rollback":
        raise Refusal(
            f"it has {len(state.targets)} source(s), and the task gives {len(plan.revisions)} revision(s)",
            "Give 'revisions' with one for each source, and \"\" for a source that follows its spec.",
        )


def follows_spec(state: State, plan: Plan) -> bool:
    """Whether the plan needs the revision that the spec names, of at least one source."""
    if plan.action == "rollback":
        return False
    pairs = zip(plan.revisions, state.targets, strict=False)
    return not plan.revisions or any(revision in ("", target) for revision, target in pairs)


def sync_request(state: State, plan: Plan) -> Object | None:
    """The operation's `sync`, or None if there is nothing to do."""
    commits = resolved(plan.revisions, state)
    # A resource that was pruned is no longer listed.
    if state.unmatched and state.compared and same_revisions(commits, state.commits) and not plan.prune:
        raise Refusal(f"it has no {listing(state.unmatched)}", "Correct 'resources'.")
    if state.auto_sync:
        _check_auto_sync_agrees(state, commits)
    if plan.skip_synced and _is_live(state, plan, commits):
        return None
    sources = list(state.operation_sources) if any(commits) else []
    if sources:
        # With `sources`, an empty revision of a `ref` source would mean HEAD.
        commits = tuple(commit or target for commit, target in zip(commits, state.targets, strict=True))
    return stated(
        **_revision_fields(commits, multi_source=state.multi_source),
        sources=sources or None,
        prune=plan.prune,
        syncStrategy={"hook": {"force": plan.force}},
        syncOptions=dig(state.policy, "syncOptions"),
        resources=[stated(**resource) for resource in plan.resources] or None,
    )


def _check_auto_sync_agrees(state: State, commits: Commits) -> None:
    for position, (commit, target) in enumerate(zip(commits, state.targets, strict=True)):
        if commit not in ("", target, *state.commits[position : position + 1]):
            raise Refusal(
                f"it cannot be synced to {commit}, because auto-sync keeps it at {target}",
                "Change its 'revision', or turn auto-sync off.",
            )


def _is_live(state: State, plan: Plan, commits: Commits) -> bool:
    operation = attempted(state, commits)
    if state.compared and same_revisions(commits, state.commits):
        # Synced says nothing of hooks, nor of a leftover with IgnoreExtraneous.
        if (operation and operation.failed) or (plan.prune and state.prunable):
            return False
        return state.in_sync and (plan.trust_synced or bool(plan.resources) or is_released(state))
    return operation is not None and operation.succeeded and all(commits) and operation.prune >= plan.prune


def rollback_entry(state: State, plan: Plan) -> Object:
    """The entry of the history to go back to."""
    if state.auto_sync:
        raise Refusal("auto-sync would undo a rollback", "Turn auto-sync off, or change its 'revision' instead.")
    entries = list(state.history)
    operation = state.operation
    if plan.history_id is not None:
        entries = [entry for entry in entries if entry.get("id", 0) == plan.history_id]
    elif plan.revisions:
        entries = [entry for entry in entries if same_revisions(plan.revisions, commits_of(entry))]
    elif operation is None or not (operation.failed or operation.action == "rollback"):
        # A failed sync is not in the history, and a repeated rollback must not undo the first.
        entries = entries[:-1]
    if not entries:
        known = listing(f"{entry.get('id', 0)} ({', '.join(commits_of(entry))})" for entry in state.history)
        raise Refusal(
            f"its history has no such deployment to go back to. It holds: {known or 'nothing'}",
            "Choose one with 'history_id', or sync with 'revision'.",
        )
    return entries[-1]


def rollback_request(state: State, plan: Plan, entry: Object) -> Object | None:
    operation = state.operation
    is_live = (
        operation is not None
        and operation.succeeded
        and operation.whole
        and operation.prune >= plan.prune
        and (operation.commits, operation.sources_digest) == (commits_of(entry), sources_digest(entry))
    )
    if is_live and plan.skip_synced:
        return None
    multi_source = bool(entry.get("sources"))
    return stated(
        **_revision_fields(commits_of(entry), multi_source=multi_source),
        source=None if multi_source else entry.get("source"),
        sources=entry.get("sources"),
        prune=plan.prune,
        syncStrategy={"apply": {"force": plan.force}},
        syncOptions=dig(state.policy, "syncOptions"),
    )


def _revision_fields(commits: Commits, *, multi_source: bool) -> Object:
    if not any(commits):
        return {}
    return {"revisions": list(commits)} if multi_source else {"revision": commits[0]}


def operation_for(state: State, plan: Plan, request: Object, operation_id: str) -> Object:
    retry = dig(state.policy, "retry") if plan.action == "sync" else None
    if retry and plan.revisions:
        # With `refresh`, a retry would move on to the newest commit.
        retry = {key: value for key, value in retry.items() if key != "refresh"}
    info = {INFO_ID: operation_id, INFO_SPEC: state.spec_digest, INFO_ACTION: plan.action}
    return stated(
        sync=request,
        retry=retry,
        initiatedBy={"username": INITIATOR},
        info=[{"name": name, "value": value} for name, value in info.items()],
    )
