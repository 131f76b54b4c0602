"""The module `project`: one AppProject or a list of them, present or absent."""

from __future__ import annotations

from dataclasses import dataclass

from ..._apps.deletion import Consent, Forecast
from ..._apps.freezes import keeping_freezes
from ..._apps.project_users import shut_out
from ..._apps.removal import plan_removal
from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, clone, same, stated
from ..._base.problems import Problems
from ..._instance.discovery import instance_namespace
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Resource
from ..._kube.names import check_name
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.application_spec import SpecOptions
from ..._model.kinds import PROJECT
from ..._model.project import PROJECT_RULES, SHORT_OPTIONS, keep_role_tokens, project_problems
from ..._task.options import Guarded, Namespaced, Options, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class DestinationOptions(Options):
    server: str | None = option("A cluster's API server URL.")
    name: str | None = option("A cluster's name.")
    namespace: str | None = option("A namespace in that cluster.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ProjectOptions(Guarded, Waiting, SpecOptions, Stateful, Namespaced):
    name: str = option("The project's name. Required, here or in each item of O(each).", required=True)
    description: str | None = option("What the project is for.")
    source_repos: list[str] | None = option(
        "Globs of the repositories that its Applications may use. A leading C(!) forbids one."
    )
    destinations: list[DestinationOptions] | None = option(
        "Where its Applications may deploy. Each value is a glob, and a leading C(!) forbids."
    )
    allow_in_use: bool = option(
        "Delete the project although Applications use it, or narrow it although that shuts some of them out.",
        default=False,
    )


def check_project(options: ProjectOptions) -> None:
    if options.state == "present":
        _desired(options, "")
    elif check_name(options.name) == "default":
        raise InvalidInput(
            "Argo CD creates the project 'default' again, with every right. To lock it instead, keep it present with "
            "'strategy: replace', 'source_repos: []' and 'destinations: []'."
        )


def ensure_projects(session: Session, items: list[ProjectOptions]) -> list[Object]:
    refs = [PROJECT.ref(options.name, instance_namespace(session, options)) for options in items]
    session.ignore_owners(ref for ref, options in zip(refs, items, strict=True) if options.ignore_owner)
    stored = read_all(session, refs)
    goals: list[Resource] = []
    unwanted: dict[Ref, Consent] = {}
    for ref, options in zip(refs, items, strict=True):
        if options.state == "absent":
            unwanted[ref] = Consent(allow_in_use=options.allow_in_use)
            continue
        goals.append(keeping_freezes(session, _desired(options, ref.namespace or "")))
        if ref in stored and not options.allow_in_use:
            _check_still_permitted(session, goals[-1], stored[ref])
    removal = plan_removal(Forecast(session), unwanted, stored)

    written = reconcile_all(session, goals, known=stored)
    written.raise_errors()
    deleted = removal.carry_out(Deadline(max(options.wait_timeout for options in items)))
    deleted.raise_errors()
    changes = {**written.changes, **deleted.changes}
    return [{"changed": changes[ref].changed, "resource": changes[ref].after} for ref in refs]


def _desired(options: ProjectOptions, namespace: str) -> Resource:
    with Problems() as problems:
        ref = PROJECT.ref(options.name, namespace)
        problems.check(check_name, options.name)
        spec: Object = clone(options.spec or {})
        for name, key in SHORT_OPTIONS.items():
            value = getattr(options, name)
            if name == "destinations" and value:
                value = [_destination(item) for item in value]
            if value is not None and not same(spec.setdefault(key, value), value):
                problems.add(f"'{name}' contradicts 'spec.{key}'. State it in one place.")
        # Lists are replaced whole, so the stated ones are the ones that will be stored.
        for problem in project_problems(ref.name, spec):
            problems.add(f"Argo CD would refuse the AppProject {ref.name}: {problem}")
        return options.resource(ref, spec, PROJECT_RULES, keep_role_tokens)


def _destination(item: DestinationOptions) -> Object:
    if not item.server and not item.name:
        raise InvalidInput("An item of 'destinations' names no cluster. Add 'server' or 'name'; '*' means all.")
    return stated(**vars(item))


def _check_still_permitted(session: Session, goal: Resource, current: Object) -> None:
    if lost := shut_out(session, current, goal.wanted(current)):
        raise Failure(
            f"{goal.ref} would no longer permit these Applications, which would stop syncing: {listing(lost)}. "
            "Add what they need to the project's options, change them first, or set 'allow_in_use: true'."
        )
