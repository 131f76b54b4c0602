"""One task from options to result. The fast path and the ordinary module both come through here."""

from __future__ import annotations

import os
import traceback
from dataclasses import replace
from typing import Any

from .._base.errors import Failure, summary
from .._base.fields import Object
from .._base.runtime import Runtime
from .._kube.session import Session
from .._kube.waiting import Deadline
from .masking import secrets_in
from .module import Each, Module, Result
from .options import ApiUser, Guarded, Options, Waiting
from .output import finish, with_masked_progress
from .sensitive.places import Search
from .validation import validate_task

# What the collection's own playbooks and roles can ask of any task, by a variable with one more underscore.
# A later task removes what a deleted Application needs until it is gone.
AWAIT_DELETIONS = "_argocd_await_deletions"
# The task is so drastic that the user should see where it acts.
NAME_CLUSTER = "_argocd_name_cluster"
# A later task renders what this one predicts.
NO_API = "_argocd_no_api"
WISHES = (AWAIT_DELETIONS, NAME_CLUSTER, NO_API)


def execute(module: Module, given: Object, runtime: Runtime, *, diff: bool = False) -> Result:
    """Never raises: a failure is a result with `failed` and `msg`."""
    session = Session(with_masked_progress(replace(runtime, search=Search()), given), {})
    given = dict(given)
    awaits_deletions = given.pop(AWAIT_DELETIONS, False)
    names_cluster = given.pop(NAME_CLUSTER, False)
    if given.pop(NO_API, False):
        session = replace(session, api={"enabled": False})
    place = {}
    try:
        runtime.hide(*secrets_in(given, module.argument_spec))
        connection, items = validate_task(module, given)
        session = replace(session, options=connection)
        if names_cluster:
            place = {"cluster": str(session.client.endpoint)}
            session.progress(f"The cluster is {place['cluster']}")
        if given.get("each") is not None:
            result = _run_each(module, session, items)
        elif module.each is Each.TOGETHER:
            result = _only(module.logic(_session_for(module, session, items), items))
        else:
            result = module.logic(_session_for(module, session, items), items[0])
        if awaits_deletions and module.departures and items:
            module.departures(session, Deadline(max(item.wait_timeout for item in items if isinstance(item, Waiting))))
    except Failure as failure:
        result = {**failure.result, "failed": True, "msg": str(failure)}
    except Exception as error:
        result = {"failed": True, "msg": _unexpected(error), "exception": traceback.format_exc()}
    finally:
        if module.each is not Each.IN_ORDER or given.get("each") is None:
            session.predict(change for change, cluster in session.changes)
        session.close()
    return finish({**result, **place}, session, diff, given, module.reveals)


def _session_for(module: Module, session: Session, items: list[Options]) -> Session:
    """Where only some of the items ignore owners, their logic says which objects those are."""
    if api := next((item.api for item in items if isinstance(item, ApiUser) and item.api), None):
        session = replace(session, api=api | (session.api or {}))
    if not (module.guard and items):
        return session
    heeding = [item for item in items if isinstance(item, Guarded) and not item.ignore_owner]
    guard = module.guard(session, getattr((heeding or items)[0], "namespace", None))
    return replace(session, guard=guard if heeding else None, veto=guard.veto)


def _only(outcomes: list[Result | Failure]) -> Result:
    if isinstance(outcomes[0], Failure):
        raise outcomes[0]
    return outcomes[0]


def _run_each(module: Module, session: Session, items: list[Options]) -> Result:
    def run_one(options: Options) -> Result:
        branch = session.branch()
        try:
            result = module.logic(_session_for(module, branch, [options]), options)
        finally:
            session.changes.extend(branch.changes)
            session.predict(change for change, cluster in branch.changes)
        return {**result, "changed": bool(branch.changes or result.get("changed"))}

    outcomes: list[Any]
    if module.each is Each.TOGETHER:
        outcomes = module.logic(_session_for(module, session, items), items) if items else []
    else:
        outcomes = [run_one(options) for options in items]
    return _combine(
        [_entry(module.name_of(options), outcome) for options, outcome in zip(items, outcomes, strict=True)]
    )


def _entry(name: str | None, outcome: Result | Failure) -> Result:
    if isinstance(outcome, Failure):
        return {"name": name, "changed": False, "failed": True, "msg": str(outcome)}
    # Whole objects stay out: Ansible takes seconds to pass a thousand of them on.
    return {"name": name, **{key: value for key, value in outcome.items() if key != "resource"}}


def _combine(entries: list[Result]) -> Result:
    changed = [entry for entry in entries if entry["changed"]]
    diffs = [diff for entry in entries for diff in entry.pop("diff", ())]
    result = {"changed": bool(changed), "each": entries, "changed_names": [e["name"] for e in changed if e["name"]]}
    if diffs:
        result["diff"] = diffs
    if failed := [entry for entry in entries if entry.get("failed")]:
        errors = [f"{entry['name']}: {entry.pop('msg')}" for entry in failed]
        message = f"{len(failed)} of {len(entries)} failed.\n{summary(errors)}" if len(entries) > 1 else errors[0]
        raise Failure(message, **result, errors=errors, failed_names=[entry["name"] for entry in failed])
    return result


def _unexpected(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        f"gitops.argocd met something that it does not handle ({type(error).__name__}: {str(error)[:200]}, at "
        f"{os.path.basename(frame.filename)}:{frame.lineno}). Please report this as a bug. Running again is safe."
    )
