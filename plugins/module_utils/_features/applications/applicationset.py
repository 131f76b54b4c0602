"""The module `applicationset`: one ApplicationSet or a list of them, present or absent."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..._apps.applicationsets import foresee_generated, wait_generated, with_set_conditions
from ..._apps.deletion import Consent, ConsentOptions, Forecast, check_consent, foreseen
from ..._apps.removal import plan_removal, wait_applications_gone
from ..._base.errors import InvalidInput
from ..._base.fields import Object, clone, dig
from ..._base.problems import Problems
from ..._instance.discovery import instance_namespace
from ..._instance.version import check_goals_apply
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Resource
from ..._kube.names import check_name, check_namespace
from ..._kube.objects import Ref, without_status
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application_spec import SpecOptions, check_revisions
from ..._model.applicationset import APPLICATION_SET_RULES, applicationset_problems
from ..._model.kinds import APPLICATION_SET
from ..._task.options import ApiUser, Guarded, Namespaced, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationSetOptions(ApiUser, Guarded, ConsentOptions, Waiting, SpecOptions, Stateful, Namespaced):
    cascade: bool | None = option(
        "It must be stated to delete the set if one of its Applications has the resources finalizer or delete hooks. "
        "V(true) deletes them, and those with the finalizer take their workloads along. V(false) keeps them and their "
        "workloads.",
        "An edit that drops or renames such an Application needs V(true).",
    )
    name: str = option("The ApplicationSet's name. Required, here or in each item of O(each).", required=True)
    app_namespace: str | None = option("The namespace of the ApplicationSet itself, where that is not the instance's.")
    wait: bool = option(
        "Wait until the controller has generated the Applications of this spec, or until a deletion has finished.",
        "It does not wait for their health; M(gitops.argocd.application_sync) does.",
        default=False,
    )


def check_applicationset(options: ApplicationSetOptions) -> None:
    with Problems() as problems:
        ref = problems.check(_ref, options, "") or APPLICATION_SET.ref(options.name, "")
        if options.state == "present":
            problems.check(_desired, options, ref)


def ensure_applicationsets(session: Session, items: list[ApplicationSetOptions]) -> list[Object]:
    namespaces = [instance_namespace(session, options) for options in items]
    refs = [_ref(options, namespace) for options, namespace in zip(items, namespaces, strict=True)]
    by_ref = dict(zip(refs, items, strict=True))
    present = {ref: options for ref, options in by_ref.items() if options.state == "present"}
    unwanted = {ref: Consent(options.cascade) for ref, options in by_ref.items() if ref not in present}
    deadline = Deadline(max(options.wait_timeout for options in items))

    session.ignore_owners(ref for ref, options in by_ref.items() if options.ignore_owner)
    stored = read_all(session, by_ref, with_set_conditions)
    forecast = Forecast(session)
    removal = plan_removal(forecast, unwanted, stored)
    goals = {ref: _desired(options, ref) for ref, options in present.items()}
    dropped = {}
    for ref, namespace in zip(refs, namespaces, strict=True):
        if ref in goals:
            check_goals_apply(session, namespace, [goals[ref]])
            dropped[ref] = forecast.of_writes(namespace, [goals[ref]], stored)
            check_consent(dropped[ref], namespace, Consent(by_ref[ref].cascade, by_ref[ref].max_deletions))
    written = reconcile_all(session, list(goals.values()), known=stored, trim=with_set_conditions)
    written.raise_errors()
    regenerated: dict[Ref, list[Change]] = {}
    for ref, namespace in zip(refs, namespaces, strict=True):
        regenerated |= foresee_generated(session, namespace, [written.changes[ref]] if ref in goals else [])
    deleted = removal.carry_out(deadline)
    deleted.raise_errors()
    gone = {ref: foreseen(session, losses) for ref, losses in dropped.items()} | removal.taken_along

    wait_gone(session, deadline, [ref for ref in unwanted if by_ref[ref].wait and ref in stored])
    generated = wait_generated(session, deadline, [written.changes[ref] for ref in present if present[ref].wait])
    wait_applications_gone(session, deadline, [app for ref in gone if by_ref[ref].wait for app in gone[ref]])

    changes = {**written.changes, **deleted.changes}
    results = []
    for change in (changes[ref] for ref in refs):
        result = {"changed": change.changed, "resource": change.after and without_status(change.after)}
        names = {"application_names": generated[change.ref]} if change.ref in generated else {}
        for action in ("created", "updated") if change.ref in regenerated else ():
            names[action] = sorted(one.ref.name for one in regenerated[change.ref] if one.action == action)
        results.append({**result, **names, "deleted": sorted(app.name for app in gone.get(change.ref, ()))})
    return results


def _ref(options: ApplicationSetOptions, namespace: str) -> Ref:
    if options.app_namespace is not None:
        namespace = check_namespace(options.app_namespace, "app_namespace")
    return APPLICATION_SET.ref(check_name(options.name), namespace)


def _desired(options: ApplicationSetOptions, ref: Ref) -> Resource:
    with Problems() as problems:
        spec: Object = clone(options.spec or {})
        problems.check(check_revisions, dig(spec, "template", "spec", default={}))
        # Under `merge`, only the stored object can say whether Go templates are on.
        for problem in applicationset_problems(spec if options.strategy == "merge" else {"goTemplate": False, **spec}):
            problems.add(f"Argo CD could not use the ApplicationSet {ref.name}: {problem}")
        return options.resource(ref, spec, APPLICATION_SET_RULES, partial(_finish, ref))


def _finish(ref: Ref, current: Object | None, wanted: Object) -> None:
    for key in ("generators", "template"):
        if dig(wanted, "spec", key) is None:
            raise InvalidInput(
                f"{ref} has no 'spec.{key}'. Add it. To change only some fields of an existing ApplicationSet, "
                "set 'strategy: merge'."
            )
    if isinstance(template := dig(wanted, "spec", "template", "spec"), dict):
        template.setdefault("project", "default")
