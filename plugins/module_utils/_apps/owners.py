"""Whether the ApplicationSet or the parent Application that manages an Application undoes a change of its spec."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from .._base.errors import Failure, Forbidden, InvalidInput, summary
from .._base.fields import Object, dig
from .._kube.batch import read_all
from .._kube.names import check_name
from .._kube.objects import Ref, annotations_of, is_deleting, labels_of
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._model.application import TRACKING_ID, exact_digest, is_automated
from .._model.kinds import APPLICATION, APPLICATION_SET
from .._model.sync import SyncPlan
from .applicationsets import wait_generated
from .monitor import Monitor

_TRACKING_LABELS = ("app.kubernetes.io/instance", "argocd.argoproj.io/instance")


def generating_set(application: Object | None) -> Ref | None:
    for owner in dig(application, "metadata", "ownerReferences", default=[]):
        if owner.get("kind") == APPLICATION_SET.name:
            return APPLICATION_SET.ref(owner["name"], dig(application, "metadata", "namespace"))
    return None


def check_not_generated(session: Session, changes: Iterable[Change]) -> None:
    """Before the write, of predicted changes. Raises where a set is sure to put the spec back."""
    generated = {change.ref: owner for change in _of_specs(changes) if (owner := generating_set(change.before))}
    try:
        stored = read_all(session, set(generated.values()))
        undoing = {ref for ref, applicationset in stored.items() if _restores_whole_spec(applicationset)}
    except Forbidden:
        undoing = set(generated.values())
    if errors := [_undone(ref, owner) for ref, owner in generated.items() if owner in undoing]:
        raise Failure(summary(errors), errors=errors)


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
    labels = labels_of(change.before)
    marks = [annotations_of(change.before).get(TRACKING_ID, "").partition(":")[0], *map(labels.get, _TRACKING_LABELS)]
    refs = []
    for mark in filter(None, marks):
        home, name = mark.rpartition("_")[::2]
        with suppress(InvalidInput):
            refs.append(
                APPLICATION.ref(check_name(name), check_name(home) if home else namespace or change.ref.namespace)
            )
    # A root that deploys itself is judged by its own wait.
    return [ref for ref in refs if ref != change.ref]


def _of_specs(changes: Iterable[Change]) -> list[Change]:
    edited = (change for change in changes if change.changed and change.before and change.after)
    return [change for change in edited if _digest(change.before) != _digest(change.after)]


def _digest(application: Object | None) -> str:
    return exact_digest(dig(application, "spec", default={}))


def _restores_whole_spec(applicationset: Object) -> bool:
    spec = applicationset.get("spec") or {}
    updates = dig(spec, "syncPolicy", "applicationsSync") not in ("create-only", "create-delete")
    return updates and not spec.get("ignoreApplicationDifferences") and not is_deleting(applicationset)


def _undone(ref: Ref, owner: Ref) -> str:
    place = "the set's template" if owner.kind == APPLICATION_SET else "that Application's source"
    return f"{ref} is managed by {owner}, which undoes this change to its spec. Make the change in {place}."


def warn_if_generated(session: Session, change: Change) -> None:
    if change.changed and (owner := generating_set(change.before)):
        session.warn(f"The ApplicationSet {owner.name} will undo this change to {change.ref}. Change the set.")
