"""The module `applicationset`: one ApplicationSet or a list of them, present or absent."""

from __future__ import annotations

from ..._kube.batch import read_all, reconcile_all
from ..._kube.objects import Object, Params, without_status
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..discovery import instance_namespace
from ..removal import Consent, plan_removal, wait_applications_gone
from .spec import applicationset_ref, desired_applicationset
from .waiting import wait_generated, with_set_conditions


def ensure_applicationsets(session: Session, items: list[Params]) -> list[Object]:
    refs = [applicationset_ref(params, instance_namespace(session, params)) for params in items]
    by_ref = dict(zip(refs, items, strict=True))
    present = {ref: params for ref, params in by_ref.items() if params["state"] == "present"}
    unwanted = {ref: Consent(params["cascade"]) for ref, params in by_ref.items() if ref not in present}
    deadline = Deadline(max(params["wait_timeout"] for params in items))

    stored = read_all(session, by_ref, with_set_conditions)
    removal = plan_removal(session, unwanted, stored)
    goals = [desired_applicationset(params, ref.namespace or "") for ref, params in present.items()]
    written = reconcile_all(session, goals, known=stored, trim=with_set_conditions)
    written.raise_errors()
    deleted = removal.carry_out(deadline)
    deleted.raise_errors()

    leaving = [ref for ref in unwanted if by_ref[ref]["wait"] and ref in stored]
    wait_gone(session, deadline, leaving)
    wait_applications_gone(session, deadline, [app for ref in leaving for app in removal.generated.get(ref, ())])
    generated = wait_generated(session, deadline, [written.changes[ref] for ref in present if present[ref]["wait"]])

    changes = {**written.changes, **deleted.changes}
    results = []
    for change in (changes[ref] for ref in refs):
        names = {"applications": generated[change.ref]} if change.ref in generated else {}
        results.append({"changed": change.changed, "resource": change.after and without_status(change.after), **names})
    return results
