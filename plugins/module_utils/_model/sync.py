"""What is asked of one Application, the operation that does it, and what a failure says."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .._base.errors import Failure, listing, summary
from .._base.fields import Object, dig, stated
from .._kube.objects import Ref
from .application import (
    ALL_KEPT,
    INFO_ACTION,
    INFO_ID,
    INFO_KEPT,
    INFO_SPEC,
    Application,
    Commits,
    commits_of,
    exact_digest,
    first_lines,
    health_line,
    portable_source,
    sources_digest,
    sources_of,
)
from .kinds import SKIP_RECONCILE
from .status import (
    FIX_OR_GO_BACK,
    UNNAMED,
    attempted,
    describe_health,
    health_advice,
    health_of,
    is_released,
    resolved,
    same_revisions,
)
from .symptoms import fixes_for

INITIATOR = "gitops.argocd"


@dataclass(frozen=True)
class Asked:
    """The spec that a task wrote, or found as it wanted it."""

    version: int
    digest: str

    @classmethod
    def of(cls, application: Object) -> Asked:
        """From the object as the API server returned it."""
        return cls(int(application["metadata"].get("resourceVersion") or 0), exact_digest(application["spec"]))


@dataclass(frozen=True)
class SyncPlan:
    action: str = "sync"
    # One for each source. With none, or "" for a source, it is what the spec resolves to.
    revisions: Commits = ()
    prune: bool = False
    force: bool = False
    # Needs a Monitor with the same `selected`.
    resources: tuple[Object, ...] = ()
    skip_synced: bool = True
    # Synced is enough, even at a commit that was never synced and whose hooks never ran.
    trust_synced: bool = False
    # Earlier versions of the Application are not looked at, and another spec is a failure.
    asked: Asked | None = None
    # The write that `asked` is from also asked for a comparison, while no other request was pending.
    asked_refresh: bool = False
    # A wait may sync what auto-sync passes over: a spec that differs only in its hooks.
    completes_auto_sync: bool = False
    accept_suspended: bool = False
    # Confirms a prune that Prune=confirm holds.
    confirm_deletion: bool = False
    # False ends once the request is written.
    wait: bool = True
    hard_refresh: bool = False
    history_id: int | None = None
    # For a rollback: sources and revisions in the form of an entry of the history, which need not have it. Hooks run.
    deployment: Object | None = None
    # A sync window keeps auto-sync away, so it counts as off.
    held: bool = False
    # What it leaves in the cluster is meant to stay, and fails neither this sync nor later ones.
    keeps_leftovers: bool = False


@dataclass(frozen=True)
class SyncResult:
    ref: Ref
    # As last seen. None if it never was.
    state: Application | None
    # What is live, one for each source. After a refresh, what the comparison resolved.
    commits: Commits = ()
    changed: bool = False
    # A whole message that names the Application. None is success.
    failure: str | None = None
    timed_out: bool = False
    # It is absent or being deleted. `failure` is set too, and the caller decides whether that counts.
    gone: bool = False
    superseded_by: str | None = None
    # The failure is a wait for a person, not a fault of the release: it is Suspended, or a prune needs confirming.
    held: bool = False

    @property
    def sync(self) -> str:
        return self.state.sync if self.state else "Unknown"

    @property
    def health(self) -> str:
        return self.state.health if self.state else "Unknown"

    def summary(self) -> Object:
        """For a module's result."""
        return {
            "name": self.ref.name,
            "namespace": self.ref.namespace,
            "changed": self.changed,
            "sync": self.sync,
            "health": self.health,
            "revision": self.commits[0] if self.commits else None,
            "revisions": list(self.commits),
            **stated(msg=self.failure, superseded_by=self.superseded_by),
        }


class Refusal(Failure):
    """What Argo CD's own server would refuse. The message lacks the Application's name."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.advice = advice


def check_revision_count(state: Application, plan: SyncPlan) -> None:
    if plan.revisions and len(plan.revisions) != len(state.targets) and plan.action != "rollback":
        raise Refusal(
            f"it has {len(state.targets)} source(s), and the task gives {len(plan.revisions)} revision(s)",
            "Give 'revisions' with one for each source, and \"\" for a source that follows its spec.",
        )


def follows_spec(state: Application, plan: SyncPlan) -> bool:
    """Whether the plan needs the revision that the spec names, of at least one source."""
    if plan.action == "rollback":
        return False
    pairs = zip(plan.revisions, state.targets, strict=False)
    return not plan.revisions or any(revision in ("", target) for revision, target in pairs)


def sync_request(state: Application, plan: SyncPlan) -> Object | None:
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


def _check_auto_sync_agrees(state: Application, commits: Commits) -> None:
    for position, (commit, target) in enumerate(zip(commits, state.targets, strict=True)):
        if commit not in ("", target, *state.commits[position : position + 1]):
            raise Refusal(
                f"it cannot be synced to {commit}, because auto-sync keeps it at {target}",
                "Change its 'revision', or turn auto-sync off.",
            )


def _is_live(state: Application, plan: SyncPlan, commits: Commits) -> bool:
    operation = attempted(state, commits)
    if state.compared and same_revisions(commits, state.commits):
        # Synced says nothing of hooks, nor of a leftover with IgnoreExtraneous.
        if (operation and operation.failed) or (plan.prune and state.prunable):
            return False
        return state.in_sync and (plan.trust_synced or bool(plan.resources) or is_released(state))
    return operation is not None and operation.succeeded and all(commits) and operation.prune >= plan.prune


def rollback_entry(state: Application, plan: SyncPlan) -> Object:
    """The entry of the history to go back to."""
    if state.auto_sync:
        raise Refusal("auto-sync would undo a rollback", "Turn auto-sync off, or change its 'revision' instead.")
    if plan.deployment:
        return plan.deployment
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


def rollback_request(state: Application, plan: SyncPlan, entry: Object) -> Object | None:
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
    sources = list(map(portable_source, sources_of(entry)))
    return stated(
        **_revision_fields(commits_of(entry), multi_source=multi_source),
        source=None if multi_source else next(iter(sources), None),
        sources=sources if multi_source else None,
        prune=plan.prune,
        syncStrategy={"hook" if plan.deployment else "apply": {"force": plan.force}},
        syncOptions=dig(state.policy, "syncOptions"),
        resources=[stated(**resource) for resource in plan.resources] or None,
    )


def _revision_fields(commits: Commits, *, multi_source: bool) -> Object:
    if not any(commits):
        return {}
    return {"revisions": list(commits)} if multi_source else {"revision": commits[0]}


def operation_for(state: Application, plan: SyncPlan, request: Object, operation_id: str) -> Object:
    retry = dig(state.policy, "retry") if plan.action == "sync" else None
    if retry and plan.revisions:
        # With `refresh`, a retry would move on to the newest commit.
        retry = {key: value for key, value in retry.items() if key != "refresh"}
    info = {INFO_ID: operation_id, INFO_SPEC: state.spec_digest, INFO_ACTION: plan.action}
    if (plan.keeps_leftovers or state.accepted) and not plan.prune:
        info[INFO_KEPT] = ALL_KEPT if plan.keeps_leftovers else " ".join(state.accepted)
    return stated(
        sync=request,
        retry=retry,
        initiatedBy={"username": INITIATOR},
        info=[{"name": name, "value": value} for name, value in info.items()],
    )


def failure_message(ref: Ref, state: Application | None, cause: str, advice: str, *, diagnose: bool = True) -> str:
    """Every failure of one Application is worded here. Only Argo CD's words are diagnosed, not our own requests'."""
    separator = "\n" if "\n" in cause else " "
    next_steps = " ".join(filter(None, (advice, fixes_for(cause) if diagnose else None)))
    return f"{ref}: {cause.rstrip('.')}.{separator}{next_steps}".rstrip()


def with_unhealthy(result: SyncResult, tree: Iterable[Object]) -> SyncResult:
    """Names the resources, which Argo CD 3 keeps out of the status. The Application's own come before their pods."""
    nodes = [node for node in tree if dig(node, "health", "status") not in (None, "Healthy")]
    lines = first_lines([health_line(node) for node in sorted(nodes, key=lambda node: bool(node.get("parentRefs")))])
    if not (lines and result.failure):
        return result
    return replace(result, failure="\n- ".join([result.failure.replace(UNNAMED, FIX_OR_GO_BACK), *lines]))


def failures_message(failed: Sequence[SyncResult], total: int) -> str:
    details = summary(one.failure for one in failed)
    return details if total == 1 else f"{len(failed)} of {total} Applications failed.\n{details}"


def awaited_refresh(state: Application) -> str:
    if state.paused:
        return f"Argo CD's controller, which ignores it because of the annotation {SKIP_RECONCILE}"
    return "Argo CD's application controller to answer a refresh request"


def awaited_operation(state: Application, *, is_own: bool) -> str:
    operation = state.operation
    whose = "its sync" if is_own or operation is None else f"the operation that {operation.initiator} started"
    if operation is None or not operation.phase:
        return f"Argo CD's application controller to take up {whose}"
    return f"{whose}, which is {operation.phase}" + (f": {operation.message}" if operation.message else "")


def timeout_advice(state: Application | None, *, is_compared: bool) -> str:
    if state and state.busy and state.operation and state.operation.phase:
        return "The operation goes on. Wait again, raise 'wait_timeout', or stop it with 'action: terminate'."
    if state and (state.busy or not is_compared):
        return (
            "Check that the controller runs, and that it serves this namespace (application.namespaces). "
            "If it is only busy, raise 'wait_timeout'."
        )
    return "Fix that, or raise 'wait_timeout', and run again."


def health_drops(
    watched: Mapping[Ref, SyncResult | None],
    seen: Iterable[tuple[Ref, Application | None]],
    may_suspend: Container[Ref] = (),
) -> list[SyncResult]:
    """The results so far of those that were seen without their health, as failures."""
    found = {}
    for ref, state in seen:
        if ref not in watched:
            continue
        if state is None or state.deleting:
            deleted = soak_failure(ref, watched[ref], state, "it was deleted during the soak", "Find out by whom.")
            found[ref] = replace(deleted, gone=True)
        elif (health := health_of(state, existing_only=state.sync != "Synced")) != "Healthy":
            if health == "Suspended" and ref in may_suspend:
                continue
            cause = f"during the soak, {describe_health(state, health)}"
            found[ref] = soak_failure(ref, watched[ref], state, cause, health_advice(state))
    return list(found.values())


def soak_failure(
    ref: Ref, earlier: SyncResult | None, state: Application | None, cause: str, advice: str
) -> SyncResult:
    return replace(earlier or SyncResult(ref, state), state=state, failure=failure_message(ref, state, cause, advice))
