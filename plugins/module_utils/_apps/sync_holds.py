"""The hold that `application_sync` places when it rolls back under auto-sync. It lasts until there is a new release."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .._base.errors import listing
from .._base.fields import Object, dig, grouped, texts_at
from .._kube.objects import Ref
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._model.application import Application, exact_digest
from .._model.freezes import SYNC_HOLD, DenyWindow, list_holds
from .._model.kinds import APPLICATION
from .._model.sync import SyncPlan, SyncResult, failure_message
from .freezes import check_thawed, recent_project
from .holds import hold_states, lift_states
from .monitor import Monitor

_REASON = "rolled back with application_sync"
_HOW_TO_END = "To deploy it all the same, run application_sync with 'end_hold: true'."


def hold_releases(session: Session, namespace: str, states: list[Application]) -> None:
    """Each is held for as long as its spec, and the commits that this resolves to, are the present ones."""
    releases = {
        one.ref: {"spec": one.exact_digest, "commits": list(one.commits if is_resolved(one) else one.deployed)}
        for one in states
        # While its source cannot be read, what a first rollback noted is better than what that one deployed.
        if is_resolved(one) or not any(hold.name == SYNC_HOLD for hold in holds_on(session, one)[1])
    }
    hold_states(session, namespace, SYNC_HOLD, states, _REASON, releases)


def is_resolved(state: Application) -> bool:
    return state.compared and any(state.commits) and not state.error("ComparisonError", "InvalidSpecError")


def holds_on(session: Session, state: Application, namespace: str | None = None) -> tuple[str, list[DenyWindow]]:
    """The instance's namespace, and every hold on the Application."""
    project = recent_project(session, state.ref, state.project, lambda: state.controller_namespace or namespace)
    home = dig(project, "metadata", "namespace", default="")
    return home, [hold for hold in list_holds([project]) if hold.covers(state)]


def may_be_held(state: Application) -> bool:
    """By its status alone, so that a task on Applications that auto-sync keeps current reads no project."""
    is_automatic = state.operation is None or state.operation.initiator == "auto-sync"
    return state.auto_sync and not (is_automatic and state.sync == "Synced")


def still_held(
    session: Session, monitor: Monitor, plans: Mapping[Ref, SyncPlan], deadline: Deadline, own_hold: str | None = None
) -> dict[Ref, SyncResult]:
    """The results of those that the task is to leave alone. It lifts the holds that a new release has ended.

    `own_hold` names one that the task ends itself.
    """
    states = [state for ref in plans if (state := monitor.state(ref)) and may_be_held(state)]
    found = {}
    for one in states:
        namespace, holds = holds_on(session, one)
        if others := [hold for hold in holds if hold.name != own_hold]:
            found[one.ref] = namespace, others
    refreshes = {
        ref: SyncPlan("refresh", asked=plans[ref].asked, hard_refresh=plans[ref].hard_refresh) for ref in found
    }
    # It also ends what the monitor had begun before.
    compared = monitor.run(refreshes, deadline) if found else {}
    results = {ref: result for ref, result in compared.items() if ref not in found}
    released, names = [], []
    for ref, (namespace, holds) in found.items():
        result = compared[ref]
        if result.failure or not (state := result.state):
            results[ref] = result
            continue
        if not (lasting := [hold for hold in holds if not _has_ended(hold, namespace, state)]):
            released.append(state)
            continue
        results[ref] = replace(result, commits=state.deployed)
        if any(plans[ref].revisions):
            cause = f"it cannot get to the stated revision during {lasting[0]}"
            results[ref] = replace(results[ref], failure=failure_message(ref, state, cause, _HOW_TO_END))
        else:
            names.append((str(lasting[0]), ref.name))
    for hold, pairs in grouped(names, lambda pair: pair[0]).items():
        session.warn(
            f"The spec's release is not deployed to {listing(name for _hold, name in pairs)}, because of {hold}. "
            f"{_HOW_TO_END}"
        )
    end_holds(session, released, SYNC_HOLD)
    return results


def _has_ended(hold: DenyWindow, namespace: str, state: Application) -> bool:
    """Only its own rollout knows when another hold ends."""
    release = dig(hold.details, "releases", state.ref.name_from(namespace))
    if hold.name != SYNC_HOLD or not release:
        return False
    has_moved = is_resolved(state) and list(state.commits) != texts_at(release, "commits")
    return has_moved or state.exact_digest != dig(release, "spec")


def end_holds(session: Session, states: Iterable[Application], name: str | None = None) -> None:
    """Those of that name, or all. That releases something, which a freeze forbids."""
    held: dict[tuple[str, str], list[Application]] = {}
    for state in states:
        namespace, holds = holds_on(session, state)
        for hold in holds:
            if name in (None, hold.name):
                held.setdefault((namespace, hold.name), []).append(state)
    for (namespace, _name), own in held.items():
        check_thawed(session, namespace, own)
    for (namespace, hold_name), own in held.items():
        lift_states(session, namespace, hold_name, own)


def end_outdated_holds(session: Session, changes: Iterable[Change], namespace: str | None) -> None:
    """After a write of Applications. A hold ends with the spec that was rolled back, and with the Application."""
    outdated: dict[str, list[Application]] = {}
    for change in changes:
        if (
            change.ref.kind == APPLICATION
            and change.changed
            and _spec_of(change.before) not in ("", _spec_of(change.after))
        ):
            state = Application.outline(change.before or {})
            home, holds = holds_on(session, state, namespace)
            if any(hold.name == SYNC_HOLD for hold in holds):
                outdated.setdefault(home, []).append(state)
    for home, states in outdated.items():
        lift_states(session, home, SYNC_HOLD, states)


def _spec_of(application: Object | None) -> str:
    return exact_digest(application.get("spec") or {}) if application else ""
