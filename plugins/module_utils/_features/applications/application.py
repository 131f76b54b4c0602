"""The module `application`: one Application or a list of them, present or absent."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from ..._apps.deletion import Consent, Forecast
from ..._apps.removal import check_confirmations, plan_removal
from ..._apps.sync_holds import end_outdated_holds
from ..._apps.waits import WaitOptions, check_deployable, wait_applied
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._instance.version import check_goals_apply, check_protections_apply, has_auto_sync_switch
from ..._kube.batch import ChangeSet, read_all, reconcile_all
from ..._kube.goals import Resource
from ..._kube.objects import Ref, without_status
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application import Application
from ..._model.application_spec import ApplicationFields, application_ref, desired_application
from ..._model.kinds import APPLICATION
from ..._task.options import Guarded, Namespaced, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationOptions(Guarded, WaitOptions, Waiting, ApplicationFields, Stateful, Namespaced):
    name: str = option("The Application's name. Required, here or in each item of O(each).", required=True)
    wait: bool = option(
        "Wait until the Application is Synced and Healthy with this spec, or with O(state=absent) until it is gone.",
        "It needs O(auto_sync) or someone else who syncs. Auto-sync does not start for a source that differs only in "
        "its hooks, so the task starts that sync.",
        "The task fails if a sync window is closed, or if an ApplicationSet or a parent undoes the change.",
        default=False,
    )


def check_application(options: ApplicationOptions) -> None:
    if options.state == "absent":
        application_ref(options, "")
    else:
        desired_application(options, "")


def ensure_applications(session: Session, items: list[ApplicationOptions]) -> list[Object]:
    by_ref: dict[Ref, ApplicationOptions] = {}
    goals: dict[Ref, Resource] = {}
    # The items of `each` may belong to several instances.
    instances: dict[str, dict[Ref, ApplicationOptions]] = {}
    refs = []
    for options in items:
        namespace = instance_namespace(session, options)
        refs.append(ref := application_ref(options, namespace))
        by_ref[ref] = instances.setdefault(namespace, {})[ref] = options
        if options.state == "present":
            goals[ref] = desired_application(options, namespace, partial(has_auto_sync_switch, session, namespace))
    unwanted = {
        ref: Consent(options.cascade, confirm_deletion=options.confirm_deletion)
        for ref, options in by_ref.items()
        if ref not in goals
    }

    outlines: dict[Ref, Application] = {}

    def trim(application: Object) -> Object:
        if (ref := APPLICATION.ref_of(application)) in unwanted:
            outlines[ref] = Application.outline(application)
        return without_status(application)

    session.ignore_owners(ref for ref, options in by_ref.items() if options.ignore_owner)
    stored = read_all(session, refs, trim)
    removal = plan_removal(Forecast(session), unwanted, stored)
    for namespace, members in instances.items():
        _check(session, namespace, members, goals, stored, outlines)
    written = reconcile_all(session, list(goals.values()), known=stored)
    _conclude(session, instances, written)
    deleted = removal.carry_out(Deadline(max(options.wait_timeout for options in items)))
    _conclude(session, instances, deleted)

    changes = {**written.changes, **deleted.changes}
    _wait(session, instances, changes)
    touched = {change.ref for change, cluster in session.changes}
    return [{"changed": changes[ref].changed or ref in touched, "resource": changes[ref].after} for ref in refs]


def _conclude(session: Session, instances: Mapping[str, Mapping[Ref, ApplicationOptions]], done: ChangeSet) -> None:
    for namespace, members in instances.items():
        end_outdated_holds(session, (done.changes[ref] for ref in members if ref in done.changes), namespace)
    done.raise_errors()


def _check(
    session: Session,
    namespace: str,
    members: Mapping[Ref, ApplicationOptions],
    goals: Mapping[Ref, Resource],
    stored: Mapping[Ref, Object],
    outlines: Mapping[Ref, Application],
) -> None:
    wanted = [goals[ref] for ref in members if ref in goals]
    check_goals_apply(session, namespace, wanted)
    check_deployable(session, [goal for goal in wanted if members[goal.ref].wait], stored, namespace)
    leaving = {ref: options for ref, options in members.items() if ref not in goals and ref in stored}
    check_protections_apply(session, namespace, [stored[ref] for ref, options in leaving.items() if options.cascade])
    for waits in (True, False):
        unconfirmed = {
            ref: options.cascade
            for ref, options in leaving.items()
            if options.wait == waits and not options.confirm_deletion
        }
        check_confirmations(session, unconfirmed, outlines, waits=waits)


def _wait(
    session: Session, instances: Mapping[str, Mapping[Ref, ApplicationOptions]], changes: Mapping[Ref, Change]
) -> None:
    """The items of `each` wait side by side, for the longest of their timeouts."""
    awaited = {ref: options for members in instances.values() for ref, options in members.items() if options.wait}
    if not awaited:
        return
    deadline = Deadline(max(options.wait_timeout for options in awaited.values()))
    plans = {ref: options.wait_plan for ref, options in awaited.items() if options.state == "present"}
    for namespace, members in instances.items():
        wait_applied(session, [changes[ref] for ref in members if ref in plans], deadline, namespace, plans=plans)
    wait_gone(session, deadline, [ref for ref in awaited if ref not in plans])
