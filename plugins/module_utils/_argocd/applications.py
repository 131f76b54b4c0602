"""The module `application`: one Application or a list of them, present or absent."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._kube.batch import read_all, reconcile_all
from .._kube.objects import Object, Ref, dig
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, wait_gone
from .application_spec import application_ref, desired_application
from .deletion import Consent, Forecast
from .discovery import instance_namespace
from .removal import plan_removal
from .sync.waits import wait_healthy


def ensure_applications(session: Session, items: list[Mapping[str, Any]]) -> list[Object]:
    namespaces = [instance_namespace(session, params) for params in items]
    refs = [application_ref(params, namespace) for params, namespace in zip(items, namespaces, strict=True)]
    goals = [
        desired_application(params, namespace)
        for params, namespace in zip(items, namespaces, strict=True)
        if params["state"] == "present"
    ]
    by_ref = dict(zip(refs, items, strict=True))
    unwanted = {ref: Consent(params["cascade"]) for ref, params in by_ref.items() if params["state"] == "absent"}

    stored = read_all(session, refs)
    removal = plan_removal(Forecast(session), unwanted, stored)
    written = reconcile_all(session, goals, known=stored)
    written.raise_errors()
    deleted = removal.carry_out(Deadline(max(params["wait_timeout"] for params in items)))
    deleted.raise_errors()

    changes = {**written.changes, **deleted.changes}
    for ref in refs:
        warn_if_generated(session, changes[ref])
    _wait(session, {ref: params for ref, params in by_ref.items() if params["wait"]})
    return [{"changed": changes[ref].changed, "resource": changes[ref].after} for ref in refs]


def _wait(session: Session, awaited: Mapping[Ref, Mapping[str, Any]]) -> None:
    """The items of `each` wait side by side, for the longest of their timeouts."""
    if awaited:
        deadline = Deadline(max(params["wait_timeout"] for params in awaited.values()))
        wait_healthy(session, [ref for ref, params in awaited.items() if params["state"] == "present"], deadline)
        wait_gone(session, deadline, [ref for ref, params in awaited.items() if params["state"] == "absent"])


def warn_if_generated(session: Session, change: Change) -> None:
    for owner in dig(change.before, "metadata", "ownerReferences", default=[]) if change.changed else ():
        if owner["kind"] == "ApplicationSet":
            session.warn(f"The ApplicationSet {owner['name']} will undo this change to {change.ref}. Change the set.")
