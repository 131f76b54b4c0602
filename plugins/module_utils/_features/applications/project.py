"""The module `project`: one AppProject or a list of them, present or absent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

from ..._apps.deletion import Consent, Forecast
from ..._apps.project_users import shut_out
from ..._apps.removal import plan_removal
from ..._base.errors import Failure, listing
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Resource
from ..._kube.objects import Params, Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import PROJECT
from ..._model.project import desired_project
from ..._task.options import Labelled, Merged, Namespaced, Options, Stateful, Waiting, option


@dataclass(frozen=True, kw_only=True, repr=False)
class DestinationOptions(Options):
    server: str | None = option("A cluster's API server URL.")
    name: str | None = option("A cluster's name.")
    namespace: str | None = option("A namespace in that cluster.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ProjectOptions(Waiting, Labelled, Merged, Stateful, Namespaced):
    name: str = option("The project's name. Required, here or in each item of O(each).", required=True)
    description: str | None = option("What the project is for.")
    source_repos: list[str] | None = option(
        "Globs of the repositories that its Applications may use. A leading C(!) forbids one."
    )
    destinations: list[Annotated[Object, DestinationOptions]] | None = option(
        "Where its Applications may deploy. Each value is a glob, and a leading C(!) forbids."
    )
    spec: Object | None = option("Any fields of the AppProject's spec, under Argo CD's own names. V(null) removes one.")
    allow_in_use: bool = option(
        "Delete the project although Applications use it, or narrow it although that shuts some of them out.",
        default=False,
    )


def ensure_projects(session: Session, items: list[Params]) -> list[Object]:
    refs = [PROJECT.ref(params["name"], instance_namespace(session, params)) for params in items]
    stored = read_all(session, refs)
    goals: list[Resource] = []
    unwanted: dict[Ref, Consent] = {}
    for ref, params in zip(refs, items, strict=True):
        if params["state"] == "absent":
            unwanted[ref] = Consent(allow_in_use=params["allow_in_use"])
            continue
        goals.append(desired_project(params, ref.namespace or ""))
        if ref in stored and not params["allow_in_use"]:
            _check_still_permitted(session, goals[-1], stored[ref])
    removal = plan_removal(Forecast(session), unwanted, stored)

    written = reconcile_all(session, goals, known=stored)
    written.raise_errors()
    deleted = removal.carry_out(Deadline(max(params["wait_timeout"] for params in items)))
    deleted.raise_errors()
    changes = {**written.changes, **deleted.changes}
    return [{"changed": changes[ref].changed, "resource": changes[ref].after} for ref in refs]


def _check_still_permitted(session: Session, goal: Resource, current: Object) -> None:
    if lost := shut_out(session, current, goal.wanted(current)):
        raise Failure(
            f"{goal.ref} would no longer permit these Applications, which would stop syncing: {listing(lost)}. "
            "Add what they need to the project's options, change them first, or set 'allow_in_use: true'."
        )
