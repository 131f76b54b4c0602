"""The module `application_sync`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from ..._apps.children import Family
from ..._apps.monitor import Monitor
from ..._apps.waits import raise_failures
from ..._base.errors import Failure, InvalidInput, nearest
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.names import check_name, check_namespace, parse_selector
from ..._kube.objects import Params, Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import APPLICATION
from ..._model.sync import SyncPlan, SyncResult
from ..._task.options import Namespaced, Options, Waiting, option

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
class ApplicationSyncOptions(Waiting, Namespaced):
    name: str | None = option(
        "The Application. The task fails if it is absent or gets deleted. Give this or O(selector)."
    )
    selector: str | None = option(
        "A label selector, such as C(env=pro,tier in (web,api)). It must match at least one Application.",
        "A match that is deleted meanwhile is returned in RV(gone), and the others decide the result.",
    )
    app_namespace: str | None = option(
        "The namespace of the Applications themselves, where that is not the instance's."
    )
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
    resources: list[Annotated[Object, ResourceOptions]] | None = option(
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
    accept_suspended: bool = option(
        "Take the health Suspended, as of a paused Deployment, for a success. Otherwise it fails at once.",
        default=False,
    )
    confirm_deletion: bool = option(
        "Confirm a prune that C(Prune=confirm) holds, also in an operation that was running before the task.",
        "Otherwise the task fails at once, and the operation stays paused.",
        default=False,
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


def check_choice(params: Params) -> None:
    """The options that choose Applications."""
    if params["name"] is not None:
        check_name(params["name"])
    if params["selector"] is not None:
        parse_selector(params["selector"])
    if params["app_namespace"] is not None:
        check_namespace(params["app_namespace"], "app_namespace")


def check_sync(params: Params) -> None:
    check_choice(params)
    action = params["action"]
    for option, actions in _ACTIONS_OF.items():
        if params[option] is not None and params[option] is not False and action not in actions:
            raise InvalidInput(f"'{option}' has no meaning with 'action: {action}'. Remove it.")
    # From an empty variable, these would widen the task without a word.
    for option in ("revision", "revisions", "resources"):
        if params[option] is not None and not any(params[option]):
            raise InvalidInput(f"'{option}' is empty. Give it a value, or remove it.")
    if not params["wait"] and (action == "wait" or params["recursive"]):
        raise InvalidInput(f"'wait: false' contradicts '{'action: wait' if action == 'wait' else 'recursive'}'.")
    if params["history_id"] is not None and params["selector"]:
        raise InvalidInput("Each Application numbers its own history. Use 'history_id' with 'name'.")


def plan_of(params: Params) -> SyncPlan:
    return SyncPlan(
        action=params["action"],
        revisions=(params["revision"],) if params["revision"] else tuple(params["revisions"] or ()),
        prune=params["prune"],
        force=params["force"],
        resources=tuple(params["resources"] or ()),
        skip_synced=params["when_synced"] != "sync",
        trust_synced=params["when_synced"] == "skip",
        accept_suspended=params["accept_suspended"],
        confirm_deletion=params["confirm_deletion"],
        wait=params["wait"],
        hard_refresh=params["hard_refresh"],
        history_id=params["history_id"],
    )


def sync_applications(session: Session, params: Params) -> Object:
    namespace = params["app_namespace"] or instance_namespace(session, params)
    plan, deadline = plan_of(params), Deadline(params["wait_timeout"])
    chosen: set[Ref] = set()

    def is_chosen(app: Object) -> bool:
        return not chosen or APPLICATION.ref_of(app) in chosen

    is_rollback = plan.action == "rollback"
    with Monitor(session, selected=plan.resources, selected_in=is_chosen, history=is_rollback) as monitor:
        monitor.view.open(namespace, name=params["name"], selector=params["selector"])
        refs = [state.ref for state in monitor.view.states(namespace)]
        if not refs:
            return _nothing_found(session, params, namespace)
        if params["recursive"]:
            chosen.update(refs)
            monitor.view.open(namespace)
            outcomes = Family(session, monitor, plan, deadline).run(refs)
        else:
            outcomes = monitor.run(dict.fromkeys(refs, plan), deadline)
    return _report(list(outcomes.values()), refs[0] if params["name"] else None)


def _nothing_found(session: Session, params: Params, namespace: str) -> Object:
    if params["name"] is None:
        problem = f"No Application in the namespace '{namespace}' matches '{params['selector']}'."
    else:
        problem = f"{APPLICATION.ref(params['name'], namespace)} does not exist: it was deleted, or never created."
    if not session.check_mode:
        raise Failure(f"{problem} {_hint(session, params['name'], namespace)}")
    session.warn(f"{problem} A real run needs an earlier step to create it.")
    return {"changed": params["action"] in ("sync", "rollback"), "applications": [], "gone": []}


def _hint(session: Session, name: str | None, namespace: str) -> str:
    if name is None:
        return "Check the selector and the namespace."
    others = session.client.list(APPLICATION, namespace, metadata_only=True)
    match = nearest(name, [app["metadata"]["name"] for app in others])
    return f"Did you mean '{match}'?" if match else "Check the name and the namespace."


def _report(outcomes: list[SyncResult], named: Ref | None) -> Object:
    result: Object = {
        "applications": [outcome.summary() for outcome in outcomes if not outcome.gone],
        "gone": [outcome.ref.name for outcome in outcomes if outcome.gone],
    }
    if named:
        summary = outcomes[0].summary()
        result.update({key: summary[key] for key in ("sync", "health", "revision", "revisions")})
    failed = [outcome for outcome in outcomes if outcome.failure and (not outcome.gone or outcome.ref == named)]
    raise_failures(failed, len(outcomes), **result)
    return result
