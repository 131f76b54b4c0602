"""The module `application_sync`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from ..._apps.children import Children
from ..._apps.monitor import Monitor
from ..._apps.waits import WaitOptions, raise_failures
from ..._base.errors import Failure, InvalidInput, nearest
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import APPLICATION
from ..._model.sync import SyncPlan, SyncResult
from ..._task.options import Options, Waiting, option
from .application_info import SelectionOptions, check_selection

_ACTIONS_OF = {
    "revision": ("sync", "wait", "rollback"),
    "revisions": ("sync", "wait", "rollback"),
    "prune": ("sync", "rollback"),
    "force": ("sync", "rollback"),
    "resources": ("sync", "wait"),
    "recursive": ("sync", "wait", "refresh"),
    "hard_refresh": ("sync", "wait", "refresh"),
    "history_id": ("rollback",),
    "accept_suspended": ("sync", "wait", "rollback"),
    "confirm_deletion": ("sync", "wait", "rollback"),
}


@dataclass(frozen=True, kw_only=True, repr=False)
class ResourceOptions(Options):
    group: str = option("The API group, such as C(apps). Empty for the core group.", default="")
    kind: str = option("The kind.", required=True)
    name: str = option("The name.", required=True)
    namespace: str | None = option("The namespace. Any, if omitted.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationSyncOptions(WaitOptions, Waiting, SelectionOptions):
    action: Literal["sync", "wait", "refresh", "rollback", "terminate"] = option(
        "What to do.",
        default="sync",
        meanings={
            "sync": "Compare afresh, sync if that is needed, and wait until Synced and Healthy.",
            "wait": "Wait until Synced and Healthy, and start no sync.",
            "refresh": "Compare afresh.",
            "rollback": "Deploy an entry of the history again, and wait until Healthy. The spec stays as it is.",
            "terminate": "Stop the running operation, if there is one.",
        },
    )
    revision: str | None = option(
        "The only revision that counts. A sync deploys it without changing the spec, which auto-sync does not allow.",
        "For V(wait), a commit or the spec's own revision. For V(rollback), a commit in the history.",
    )
    revisions: list[str] | None = option(
        "As O(revision), with one for each item of C(spec.sources). An empty string follows the spec."
    )
    history_id: int | None = option(
        "The entry of the history to roll back to.",
        "With neither this nor O(revision), it is the deployment before the last sync.",
    )
    prune: bool = option(
        "Delete resources that left the source, also those with C(IgnoreExtraneous). One with C(Prune=false) stays.",
        "Without it, a sync that leaves the Application OutOfSync fails.",
        default=False,
    )
    force: bool = option("Delete and create again a resource that cannot be updated.", default=False)
    resources: list[ResourceOptions] | None = option(
        "Sync, or wait for, only these resources. Such a sync runs no hooks and is not added to the history."
    )
    when_synced: Literal["once", "skip", "sync"] = option(
        "What to do with an Application that is Synced already. Hooks do not count for that status, so a commit that "
        "changes only a hook is Synced before it has run.",
        default="once",
        meanings={
            "once": "Sync it if this commit was never synced with these sources, or if that sync failed.",
            "skip": "Start no operation, unless the last sync of this revision failed. A wait does not ask "
            "whether hooks ran.",
            "sync": "Sync it all the same, which runs its hooks.",
        },
    )
    hard_refresh: bool = option(
        "Render the manifests again instead of taking them from Argo CD's cache.", default=False
    )
    recursive: bool = option(
        "Do the same to the Applications that these deploy, down to the leaves, also to those that appear meanwhile.",
        "O(prune) and O(force) apply to them too. O(revision) and O(resources) do not.",
        default=False,
    )
    wait: bool = option(
        "Whether to wait for the outcome. With V(false), the task ends once the request is written.", default=True
    )

    constraints: ClassVar[Mapping[str, Any]] = {
        "mutually_exclusive": [("name", "selector"), ("revision", "revisions", "history_id")],
        "required_one_of": [("name", "selector")],
    }


def check_sync(options: ApplicationSyncOptions) -> None:
    check_selection(options)
    action = options.action
    for name, actions in _ACTIONS_OF.items():
        if (value := getattr(options, name)) is not None and value is not False and action not in actions:
            raise InvalidInput(f"'{name}' has no meaning with 'action: {action}'. Remove it.")
    # From an empty variable, these would widen the task without a word.
    for name in ("revision", "revisions", "resources"):
        if (value := getattr(options, name)) is not None and not any(value):
            raise InvalidInput(f"'{name}' is empty. Give it a value, or remove it.")
    if not options.wait and (action == "wait" or options.recursive):
        raise InvalidInput(f"'wait: false' contradicts '{'action: wait' if action == 'wait' else 'recursive'}'.")
    if options.history_id is not None and options.selector:
        raise InvalidInput("Each Application numbers its own history. Use 'history_id' with 'name'.")


def _plan(options: ApplicationSyncOptions) -> SyncPlan:
    return SyncPlan(
        action=options.action,
        revisions=(options.revision,) if options.revision else tuple(options.revisions or ()),
        prune=options.prune,
        force=options.force,
        resources=tuple(map(vars, options.resources or ())),
        skip_synced=options.when_synced != "sync",
        trust_synced=options.when_synced == "skip",
        accept_suspended=options.accept_suspended,
        confirm_deletion=options.confirm_deletion,
        wait=options.wait,
        hard_refresh=options.hard_refresh,
        history_id=options.history_id,
    )


def sync_applications(session: Session, options: ApplicationSyncOptions) -> Object:
    namespace = options.app_namespace or instance_namespace(session, options)
    plan, deadline = _plan(options), Deadline(options.wait_timeout)
    chosen: set[Ref] = set()

    def is_chosen(app: Object) -> bool:
        return not chosen or APPLICATION.ref_of(app) in chosen

    is_rollback = plan.action == "rollback"
    with Monitor(session, selected=plan.resources, selected_in=is_chosen, history=is_rollback) as monitor:
        monitor.view.open(namespace, name=options.name, selector=options.selector)
        refs = [state.ref for state in monitor.view.states(namespace)]
        if not refs:
            return _nothing_found(session, options, namespace)
        if options.recursive:
            chosen.update(refs)
            monitor.view.open(namespace)
            ended = Children(session, monitor, plan, deadline).run(refs)
        else:
            ended = monitor.run(dict.fromkeys(refs, plan), deadline)
    return _report(list(ended.values()), refs[0] if options.name else None)


def _nothing_found(session: Session, options: ApplicationSyncOptions, namespace: str) -> Object:
    if options.name is None:
        problem = f"No Application in the namespace '{namespace}' matches '{options.selector}'."
    else:
        problem = f"{APPLICATION.ref(options.name, namespace)} does not exist: it was deleted, or never created."
    if not session.check_mode:
        raise Failure(f"{problem} {_hint(session, options.name, namespace)}")
    session.warn(f"{problem} A real run needs an earlier step to create it.")
    return {"changed": options.action in ("sync", "rollback"), "applications": [], "gone": []}


def _hint(session: Session, name: str | None, namespace: str) -> str:
    if name is None:
        return "Check the selector and the namespace."
    others = session.client.list(APPLICATION, namespace, metadata_only=True)
    match = nearest(name, [app["metadata"]["name"] for app in others])
    return f"Did you mean '{match}'?" if match else "Check the name and the namespace."


def _report(ended: list[SyncResult], named: Ref | None) -> Object:
    result: Object = {
        "applications": [one.summary() for one in ended if not one.gone],
        "gone": [one.ref.name for one in ended if one.gone],
    }
    if named:
        summary = ended[0].summary()
        result.update({key: summary[key] for key in ("sync", "health", "revision", "revisions")})
    failed = [one for one in ended if one.failure and (not one.gone or one.ref == named)]
    raise_failures(failed, len(ended), **result)
    return result
