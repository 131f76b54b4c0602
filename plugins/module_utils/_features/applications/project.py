"""The module `project`: one AppProject or a list of them, present or absent."""

from __future__ import annotations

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
