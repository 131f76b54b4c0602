"""What an ApplicationSet generates: as Argo CD's server foresees it, and as the controller has done it.

A set's status names no generation. But the controller removes the refresh annotation near the end of each pass that
got as far as writing Applications. It may do so in a pass that began before the change, and it reports success only
afterwards. So the status is believed after the second removal.
"""

from __future__ import annotations

import functools
import secrets
from collections.abc import Iterable, Sequence

from .._base.errors import Failure, Forbidden, deleted_meanwhile, listing
from .._base.fields import Object, clone, dig, maps_at, same, text_at
from .._base.files import compact_json
from .._instance.api import ServerRefusal, Unavailable, is_wanted, open_api
from .._kube.batch import read_all
from .._kube.goals import Rules
from .._kube.kinds import SECRET
from .._kube.objects import Ref, annotations_of, condition, finalizers_of, is_deleting, labels_of, without_status
from .._kube.reconcile import edit
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, Patience, wait_until
from .._model.generators import as_cluster, reads_clusters
from .._model.kinds import APPLICATION, APPLICATION_SET, SECRET_TYPE, SET_REFRESH
from .._model.normalisation import normal_application_spec
from .._model.ownership import changed_paths, set_claim

_PASSES = 2
# Trying again does not fix these.
_LASTING_REASONS = ("RenderTemplateParamsError",)


def with_set_conditions(obj: Object) -> Object:
    """A trim for reading before a write. It keeps what tells a set's earlier error from one that the write caused."""
    conditions = dig(obj.pop("status", None), "conditions")
    if conditions and obj["kind"] == APPLICATION_SET.name:
        obj["status"] = {"conditions": conditions}
    return obj


def generate_applications(session: Session, namespace: str, ref: Ref, spec: Object) -> dict[Ref, Object]:
    """By Argo CD's server, which sees what is stored. Raises Unavailable."""
    view = session.client.predicted(SECRET)
    if view and namespace in view.namespaces and reads_clusters(spec) and _clusters_change(session, namespace):
        raise Unavailable("an earlier task would change the clusters, which Argo CD's server does not know")

    def generate() -> list[Object] | ServerRefusal:
        try:
            return open_api(session, namespace).generate(ref.namespace, ref.name, spec)
        except ServerRefusal as refusal:
            return refusal

    found = session.once((generate_applications, ref, compact_json(spec)), generate)
    if isinstance(found, ServerRefusal):
        raise Unavailable(f"Argo CD says: {found}")
    return {APPLICATION.ref(text_at(obj, "metadata", "name"), ref.namespace): obj for obj in found}


def _clusters_change(session: Session, namespace: str) -> bool:
    selector = f"{SECRET_TYPE}=cluster"
    stored = session.client.list_stored(SECRET, namespace, selector=selector)
    before, after = (
        sorted(compact_json(as_cluster(one)) for one in found)
        for found in (stored, session.client.list(SECRET, namespace, selector=selector))
    )
    return before != after


def foresee_generated(session: Session, namespace: str, changes: Iterable[Change]) -> dict[Ref, list[Change]]:
    """For check mode: the Applications that each changed set would create or update, as the task's own changes."""
    found: dict[Ref, list[Change]] = {}
    sets = [one for one in changes if one.ref.kind == APPLICATION_SET and one.changed and one.after]
    for change in sets if session.check_mode and is_wanted(session) else ():
        applicationset = change.after or {}
        try:
            generated = generate_applications(
                session, namespace or str(change.ref.namespace), change.ref, applicationset["spec"]
            )
            stored = read_all(session, generated, without_status)
        except (Unavailable, Forbidden) as reason:
            session.warn(
                f"What the ApplicationSets would add and change is not shown, because {str(reason).rstrip('.')}."
            )
            continue
        regenerated = (_regenerated(applicationset, ref, stored.get(ref), obj) for ref, obj in generated.items())
        found[change.ref] = [session.record(one) for one in regenerated if one.changed]
    return found


def _regenerated(applicationset: Object, ref: Ref, stored: Object | None, generated: Object) -> Change:
    metadata: Object = {"labels": labels_of(generated), "annotations": annotations_of(generated)}
    spec = normal_application_spec(generated["spec"])
    if stored is None:
        owner = {"apiVersion": APPLICATION_SET.api_version, "kind": APPLICATION_SET.name, "controller": True}
        owner |= {key: dig(applicationset, "metadata", key, default="") for key in ("name", "uid")}
        metadata |= {"finalizers": finalizers_of(generated), "ownerReferences": [owner]}
        blank = ref.blank()
        return Change(ref, None, {**blank, "metadata": blank["metadata"] | metadata, "spec": spec}, changed=True)
    before = {**stored, "spec": normal_application_spec(stored["spec"])}
    wanted = {**before, "metadata": before["metadata"] | metadata, "spec": spec}
    claim, after = set_claim(applicationset, ref), clone(before)
    for *parents, key in (path for path in changed_paths(before, wanted, Rules()) if claim.stated(path) is not None):
        holder = functools.reduce(lambda obj, step: obj.setdefault(step, {}), parents, after)
        holder[key] = dig(wanted, *parents, key)
        if holder[key] is None:
            del holder[key]
    return Change(ref, before, after, changed=not same(before, after))


def wait_generated(session: Session, deadline: Deadline, changes: Sequence[Change]) -> dict[Ref, list[str]]:
    """The names of each set's Applications. Raises as soon as one set has failed."""
    if session.check_mode or not changes:
        return {}
    waits = {change.ref: _Wait(session.branch(), change) for change in changes}
    generated: dict[Ref, list[str]] = {}

    def pending() -> str | None:
        stored = read_all(session, list(waits), trim=dict)
        for ref in list(waits):
            if waits[ref].is_done(stored.get(ref)):
                generated[ref] = _generated_names(session, stored[ref])
                del waits[ref]
        if not waits:
            return None
        errors = [f". It reports: {wait.error}" for wait in waits.values() if wait.error]
        hint = errors[0] if errors else ". Check that it runs and watches that namespace"
        return f"the ApplicationSet controller to handle {listing(waits)}{hint}"

    wait_until(session, deadline, pending)
    return generated


def _generated_names(session: Session, applicationset: Object) -> list[str]:
    names = [item["name"] for item in maps_at(applicationset, "status", "resources")]
    # The status lists at most 5,000.
    if dig(applicationset, "status", "resourcesCount", default=0) > len(names):
        metadata = applicationset["metadata"]
        names = [
            obj["metadata"]["name"]
            for obj in session.client.list(APPLICATION, metadata["namespace"], metadata_only=True)
            if any(owner["uid"] == metadata["uid"] for owner in maps_at(obj, "metadata", "ownerReferences"))
        ]
    return sorted(names)


def _error_of(applicationset: Object | None) -> str | None:
    found = condition(applicationset, "ErrorOccurred")
    return str(found.get("message") or found.get("reason")).rstrip(".") if found else None


class _Wait:
    def __init__(self, session: Session, change: Change) -> None:
        self.error: str | None = None
        self._session = session
        self._ref = change.ref
        self._old_error = _error_of(change.before) if change.changed else None
        self._patience = Patience(self._old_error)
        self._requested = 0

    def is_done(self, applicationset: Object | None) -> bool:
        if applicationset is None or is_deleting(applicationset):
            raise deleted_meanwhile(self._ref)
        self.error = _error_of(applicationset)
        reason = (condition(applicationset, "ErrorOccurred") or {}).get("reason")
        is_answered = SET_REFRESH not in annotations_of(applicationset)
        if not self._requested or (is_answered and self._requested < _PASSES):
            self._requested += 1
            edit(self._session, self._ref, _with_refresh)
            return False
        is_known = is_answered or (reason in _LASTING_REASONS and self.error != self._old_error)
        if self._patience.exhausted(self.error) or (self.error and is_known and reason != "RefreshApplicationError"):
            raise Failure(
                f"Argo CD cannot generate the Applications of {self._ref}: {self.error}. "
                "The set is stored; fix that and run again."
            )
        return is_answered and condition(applicationset, "ResourcesUpToDate") is not None


def _with_refresh(applicationset: Object | None) -> Object | None:
    # A failed pass leaves the annotation, and only a new value starts another.
    if applicationset:
        applicationset["metadata"].setdefault("annotations", {})[SET_REFRESH] = secrets.token_hex(4)
    return applicationset
