"""The module `application_sync`."""

from __future__ import annotations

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
