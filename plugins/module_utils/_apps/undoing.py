"""After a write that the owners' guard let through: whether a set or a parent has undone the change of a spec."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from .._base.errors import Forbidden
from .._base.fields import Object, dig
from .._kube.batch import read_all
from .._kube.objects import Ref
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._model.application import exact_digest, is_automated
from .._model.kinds import APPLICATION, APPLICATION_SET
from .._model.sync import SyncPlan
from .applicationsets import wait_generated
from .monitor import Monitor
from .owners import generating_set, tracking_names


def undone_by_owners(
    session: Session, changes: Iterable[Change], deadline: Deadline, namespace: str | None = None
) -> dict[Ref, str]:
    """After the write. Makes each owner look now, since a wait could end before it does. A message for each loss.

    `namespace` is the instance's, for Applications outside it.
    """
    edited = [] if session.check_mode else _of_specs(changes)
    sets = {change.ref: owner for change in edited if (owner := generating_set(change.before))}
    parents = {change.ref: _possible_parents(change, namespace) for change in edited if change.ref not in sets}
    with suppress(Forbidden):
        existing = read_all(session, set(sets.values()))
        wait_generated(session, deadline, [Change(ref, None, None, changed=False) for ref in existing])
    owners, undone = _ask_parents(session, parents, deadline)
    owners.update(sets)
    stored = read_all(session, owners)
    for change in edited:
        if change.ref in stored and _digest(stored[change.ref]) != _digest(change.after):
            undone.add(change.ref)
    return {ref: _undone(ref, owner) for ref, owner in owners.items() if ref in undone}


def _ask_parents(
    session: Session, candidates: dict[Ref, list[Ref]], deadline: Deadline
) -> tuple[dict[Ref, Ref], set[Ref]]:
    """Each child's parent, and the children that differ from what a parent with auto-sync wants."""
    try:
        stored = read_all(session, {ref for refs in candidates.values() for ref in refs}, _as_parent)
    except Forbidden:
        return {}, set()
    # Tracking marks get copied, so only the parent's own list is proof.
    parents = {
        child: ref
        for child, refs in candidates.items()
        for ref in refs
        if child in stored.get(ref, {}).get("children", ())
    }
    if not parents:
        return {}, set()
    plans = dict.fromkeys(parents.values(), SyncPlan("refresh"))
    with Monitor(session.branch(), plans) as monitor:
        monitor.run(plans, deadline)
    stored, undone = read_all(session, plans, _as_parent), set()
    for child, ref in parents.items():
        if dig(stored.get(ref), "children", default={}).get(child) != "OutOfSync":
            continue
        if stored[ref]["automated"]:
            undone.add(child)
        else:
            session.warn(f"The next sync of {ref} undoes this change to {child}. Make it in that one's source too.")
    return parents, undone


def _as_parent(application: Object) -> Object:
    children = {
        APPLICATION.ref(item["name"], item.get("namespace")): item.get("status")
        for item in dig(application, "status", "resources", default=[])
        if (item.get("group"), item.get("kind")) == (APPLICATION.group, APPLICATION.name)
        and not item.get("requiresPruning")
    }
    automated = is_automated(dig(application, "spec", "syncPolicy"))
    return {"metadata": application["metadata"], "children": children, "automated": automated}


def _possible_parents(change: Change, namespace: str | None) -> list[Ref]:
    names = tracking_names(change.ref, change.before)
    refs = [APPLICATION.ref(name, home or namespace or change.ref.namespace) for home, name in names]
    # A root that deploys itself is judged by its own wait.
    return [ref for ref in refs if ref != change.ref]


def _of_specs(changes: Iterable[Change]) -> list[Change]:
    edited = (change for change in changes if change.changed and change.before and change.after)
    return [change for change in edited if _digest(change.before) != _digest(change.after)]


def _digest(application: Object | None) -> str:
    return exact_digest(dig(application, "spec", default={}))


def _undone(ref: Ref, owner: Ref) -> str:
    place = "the set's template" if owner.kind == APPLICATION_SET else "that Application's source"
    return f"{ref} is managed by {owner}, which undoes this change to its spec. Make the change in {place}."
