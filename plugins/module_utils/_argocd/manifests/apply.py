"""The module `apply`: many manifests in one task."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.batch import Outcome, summary
from ..._kube.errors import Failure, InvalidInput, listing
from ..._kube.objects import Object, Params, Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..applicationsets.waiting import wait_generated
from ..bulk import Policy, apply_bulk, policy_of, report, wait_applications
from ..discovery import expect_instance, instance_namespace
from ..kinds import APPLICATION_SET, PROJECT
from ..projects.users import shut_out
from .files import find_files
from .goals import goal_of
from .objections import objections
from .reading import KINDS, Manifest, from_definitions, from_files
from .strays import check_strays, find_strays

_MAX_WARNINGS = 20


def check_apply(params: Params) -> None:
    if params["src"] is None and params["definitions"] is None:
        raise InvalidInput("There is nothing to apply. Set 'src' or 'definitions'.")
    if "" in (params["src"] or ()):
        raise InvalidInput("'src' holds an empty path. For the playbook's own folder, write '.'.")
    if policy_of(params).exclusive and params["state"] == "absent":
        raise InvalidInput("'state: absent' removes what the manifests name, so 'exclusive' has no meaning. Drop it.")
    from_definitions(params["definitions"] or ())


def apply_manifests(session: Session, params: Params) -> Object:
    sources = find_files(session.runtime, params["src"] or ())
    manifests = from_files(sources.files)
    manifests += from_definitions(params["definitions"] or ())
    policy = policy_of(params)
    needs_instance = manifests and (params["namespace"] or policy.owner or not all(one.namespace for one in manifests))
    namespace = instance_namespace(session, params) if needs_instance else ""
    by_ref = _addressed(manifests, namespace)
    deadline = Deadline(params["wait_timeout"])

    def check_stale(stale: list[Ref]) -> None:
        check_strays(find_strays(sources, manifests), stale, namespace)

    if params["state"] == "absent":
        outcome = apply_bulk(session, namespace, [], policy, remove=list(by_ref), deadline=deadline)
    else:
        # Unlike an Application, a project counts only in the instance's own namespace.
        for home in {ref.namespace or "" for ref in by_ref if ref.kind == PROJECT}:
            expect_instance(session, home)
        _warn_of_objections(session, by_ref, params["strategy"])
        goals = [goal_of(manifest, ref, params["strategy"], policy.cascade) for ref, manifest in by_ref.items()]
        stages = [[goal for goal in goals if goal.ref.kind == kind] for kind in KINDS.values()]
        kinds = list(KINDS.values())
        outcome = apply_bulk(
            session, namespace, stages, policy, kinds=kinds, deadline=deadline, check_stale=check_stale
        )
    for ref in outcome.errors.keys() & by_ref.keys():
        outcome.errors[ref] = _placed(outcome.errors[ref], ref, by_ref[ref])
    result = report(outcome)
    _warn_of_narrowed_projects(session, outcome)
    if params["wait"]:
        try:
            _wait(session, namespace, outcome, policy, deadline)
        except Failure as failure:
            failure.result = {**result, "errors": [str(failure)], **failure.result}
            raise
    return result


def _addressed(manifests: list[Manifest], namespace: str) -> dict[Ref, Manifest]:
    by_ref: dict[Ref, Manifest] = {}
    problems = []
    for manifest in manifests:
        ref = manifest.ref(namespace)
        if (first := by_ref.setdefault(ref, manifest)) is not manifest:
            problems.append(f"{manifest.place}: {ref} is also in {first.place}. Keep one of them.")
    if problems:
        raise InvalidInput(summary(problems), errors=problems)
    return by_ref


def _placed(error: Failure, ref: Ref, manifest: Manifest) -> Failure:
    """An error about the connection or a missing CRD is the same for all, and stays one message."""
    return Failure(f"{manifest.place}: {error}") if ref.name in str(error) else error


def _warn_of_objections(session: Session, by_ref: Mapping[Ref, Manifest], strategy: str) -> None:
    warnings = [
        f"{manifest.place}: {ref}: {objection}"
        for ref, manifest in by_ref.items()
        for objection in objections(manifest, is_whole=strategy != "merge")
    ]
    for warning in warnings[:_MAX_WARNINGS]:
        session.warn(warning)
    if len(warnings) > _MAX_WARNINGS:
        session.warn(f"The manifests draw {len(warnings) - _MAX_WARNINGS} more warnings.")


def _warn_of_narrowed_projects(session: Session, outcome: Outcome) -> None:
    for ref, change in outcome.changes.items():
        if ref.kind != PROJECT or not (change.changed and change.before and change.after):
            continue
        if lost := shut_out(session, change.before, change.after):
            session.warn(f"{ref} no longer permits these Applications, so they stop syncing: {listing(lost)}.")


def _wait(session: Session, namespace: str, outcome: Outcome, policy: Policy, deadline: Deadline) -> None:
    kept = [change for change in outcome.changes.values() if change.after]
    wait_generated(session, deadline, [change for change in kept if change.ref.kind == APPLICATION_SET])
    wait_applications(session, namespace, outcome, policy, deadline)
    wait_gone(session, deadline, [ref for ref, change in outcome.changes.items() if not change.after])
