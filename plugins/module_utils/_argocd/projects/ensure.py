"""The module `project`: one AppProject or a list of them, present or absent."""

from __future__ import annotations

from ..._kube.batch import read_all, reconcile_all
from ..._kube.errors import Failure, listing
from ..._kube.goals import Resource
from ..._kube.objects import Object, Params, Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..deletion import Consent, Forecast
from ..discovery import instance_namespace
from ..kinds import PROJECT
from ..removal import plan_removal
from .spec import desired_project
from .users import shut_out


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
