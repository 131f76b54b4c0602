"""Who owns this? The Helm release, set or Application that would undo a write, and the guard that refuses it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

from .._base.errors import Failure, Forbidden, InvalidInput, NotFound, summary
from .._base.fields import Object, dig, maps_at
from .._instance.releases import find_rendered, read_manifest, release_named_by
from .._kube.goals import Rules, owner_of
from .._kube.kinds import SECRET
from .._kube.names import check_name
from .._kube.objects import Ref, annotations_of, is_deleting, labels_of, last_applied
from .._kube.session import Session
from .._model.application import TRACKING_ID
from .._model.generators import Clusters, expand, reads_clusters
from .._model.kinds import APPLICATION, APPLICATION_SET, SECRET_TYPE
from .._model.ownership import (
    ALL_FIELDS,
    Claim,
    ForeignOwner,
    as_stored,
    changed_paths,
    chart_value,
    field_names,
    git_claim,
    managed_fields,
    set_claim,
)
from .._model.templates import may_equal
from .freeze_guard import FreezeGuard

T = TypeVar("T")

_TRACKING_LABELS = ("app.kubernetes.io/instance", "argocd.argoproj.io/instance")
_ANYWAY = "or set 'ignore_owner: true' to write anyway"


def generating_set(application: Object | None) -> Ref | None:
    for owner in dig(application, "metadata", "ownerReferences", default=[]):
        if owner.get("kind") == APPLICATION_SET.name:
            return APPLICATION_SET.ref(owner["name"], dig(application, "metadata", "namespace"))
    return None


def tracking_names(ref: Ref, obj: Object | None) -> list[tuple[str | None, str]]:
    """The namespace, if stated, and name of each Application that the object's marks point to."""
    marks = [annotations_of(obj).get(TRACKING_ID, "").partition(":")[0], *map(labels_of(obj).get, _TRACKING_LABELS)]
    if obj and (release := release_named_by(obj)) and marks[1] == release[0] and not last_applied(obj):
        # The first label is then the chart's own.
        marks[1] = None
    names = []
    for mark in dict.fromkeys(filter(None, marks)):
        home, name = mark.rpartition("_")[::2]
        with suppress(InvalidInput):
            names.append((check_name(home) if home else None, check_name(name)))
    return names


def _tracks_itself(ref: Ref, obj: Object) -> bool:
    """A mark that was copied from another object still names that one."""
    identity = annotations_of(obj).get(TRACKING_ID, "").partition(":")[2]
    return identity.startswith(f"{ref.kind.group}/{ref.kind.name}:") and identity.endswith(f"/{ref.name}")


def find_owners(session: Session, namespace: str, objects: Mapping[Ref, Object]) -> dict[Ref, ForeignOwner]:
    """Of those that have one. `namespace` is the instance's."""
    guard = OwnerGuard(session, namespace)
    return {ref: ForeignOwner(claims) for ref, obj in objects.items() if (claims := guard.claims(session, ref, obj))}


class OwnerGuard:
    """The engine asks it before each write that changes a stored object. It reads an owner once, and only by a sign."""

    def __init__(self, hub: Session, namespace: str | None = None) -> None:
        self._hub, self._namespace = hub, namespace
        self.veto = FreezeGuard(namespace)
        self._waived: set[Ref] = set()
        self._read: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def waive(self, refs: Iterable[Ref]) -> None:
        self._waived.update(refs)

    def permits(self, session: Session, ref: Ref, current: Object, wanted: Object | None, rules: Rules) -> bool:
        if ref in self._waived or is_deleting(current):
            return True
        if wanted is None:
            self.check_deletions(session, {ref: current})
            return True
        if not (paths := changed_paths(current, wanted, rules)):
            # Only our own marks differ. A new owner's label is worth the request that makes sure.
            if owner_of(current) == owner_of(wanted) and _has_sign(ref, current):
                return False
            return not self.claims(session, ref, current)
        for claim in self.claims(session, ref, current):
            undone = [path for path in paths if claim.undoes(path, wanted)]
            if undone and claim.is_unsure:
                session.warn(f"{claim.owner} may undo this change to {ref}, unless its rules ignore the field.")
            elif undone:
                raise Failure(
                    f"{ref} is managed by {claim.owner}, which undoes this change to {field_names(undone)}. "
                    f"{claim.advice(undone)}, {_ANYWAY}."
                )
        return True

    def check_deletions(self, session: Session, objects: Mapping[Ref, Object]) -> None:
        errors = [
            f"{ref} is managed by {claim.owner}, which would create it again. Remove it from {claim.place}, "
            "or set 'ignore_owner: true' to delete it anyway."
            for ref, obj in objects.items()
            if ref not in self._waived and not is_deleting(obj)
            for claim in self.claims(session, ref, obj)
            if claim.ref not in objects and self._may_create(claim, ref)
        ]
        if errors:
            raise Failure(summary(errors), errors=errors)

    def claims(self, session: Session, ref: Ref, obj: Object) -> tuple[Claim, ...]:
        """`session` reaches the object's own cluster."""
        return (*self._by_set(ref, obj), *self._by_git(session, ref, obj), *self._by_helm(session, ref, obj))

    def _once(self, key: Hashable, read: Callable[[], T]) -> T:
        """Not the session's memory, since an earlier item of the task may have changed the owner."""
        with self._lock:
            if key not in self._read:
                self._read[key] = read()
            return cast(T, self._read[key])

    def _by_set(self, ref: Ref, obj: Object) -> Iterator[Claim]:
        owner = generating_set(obj) if ref.kind == APPLICATION else None
        if owner and (applicationset := self._set(owner)) and not is_deleting(applicationset):
            yield set_claim(applicationset, ref)

    def _set(self, ref: Ref) -> Object | None:
        def read() -> Object | None:
            try:
                return self._hub.client.get(ref)
            except Forbidden:
                return ref.blank()

        return self._once(ref, read)

    def _may_create(self, claim: Claim, ref: Ref) -> bool:
        """An Application outlives its place in a set for a moment, or for good where the set may not delete."""
        if not (owner := claim.ref) or owner.kind != APPLICATION_SET:
            return True

        def generated() -> list[str] | None:
            spec, clusters = dig(self._set(owner), "spec"), None
            if spec and reads_clusters(spec):
                with suppress(Forbidden):
                    home = self._namespace or owner.namespace
                    clusters = Clusters(self._hub.client.list(SECRET, home, selector=f"{SECRET_TYPE}=cluster"))
            return [one.name for one in expand(spec, clusters)] if spec else None

        names = self._once((expand, owner), generated)
        return names is None or any(may_equal(pattern, ref.name) for pattern in names)

    def _by_git(self, session: Session, ref: Ref, obj: Object) -> Iterator[Claim]:
        fields = partial(_applied_fields, session, ref, obj)
        for home, name in tracking_names(ref, obj):
            homes = (home,) if home else (None, self._namespace or ref.namespace)
            parents = self._once((homes, name), partial(self._parents, homes, name))
            if parents is None and _tracks_itself(ref, obj):
                yield Claim(f"the Application {name}", "that Application's source", fields)
            # Marks get copied and outlive their Application, so only its own list is proof.
            for parent in parents or ():
                if (ref.kind.group, ref.kind.name, ref.namespace or "", ref.name) in parent["deployed"]:
                    yield git_claim(parent, APPLICATION.ref_of(parent), ref, obj, fields)
                    return

    def _parents(self, homes: tuple[str | None, ...], name: str) -> list[Object] | None:
        """In the whole cluster, since one Argo CD often deploys another. None for a user who may not look."""
        for home in homes:
            with suppress(Forbidden):
                found = self._hub.client.list(APPLICATION, home, name=name, trim=_as_parent)
                return [parent for parent in found if not is_deleting(parent)]
        return None

    def _by_helm(self, session: Session, ref: Ref, obj: Object) -> Iterator[Claim]:
        if not (release := release_named_by(obj)):
            return

        def read() -> list[str] | None:
            try:
                return read_manifest(session, *release)
            except Forbidden:
                return None

        documents = self._once((session.endpoint and str(session.endpoint), release), read)
        owner, value = f"the Helm release {release[1]}/{release[0]}", chart_value(ref, obj)
        place = f"the chart's value '{value}'" if value else "the release's values"
        if documents is None:
            yield Claim(owner, place, partial(_recorded_fields, session, ref, "helm"))
        elif rendered := find_rendered(documents, ref):
            manifest, template = rendered
            yield Claim(
                owner, place if value or not template else f"the values of {template}", partial(as_stored, manifest)
            )


class GitGuard(OwnerGuard):
    """For the modules that act on a Helm release as a whole, and so take Helm's part."""

    def claims(self, session: Session, ref: Ref, obj: Object) -> tuple[Claim, ...]:
        return (*self._by_set(ref, obj), *self._by_git(session, ref, obj))


def _has_sign(ref: Ref, obj: Object) -> bool:
    is_deployed = _tracks_itself(ref, obj) or (tracking_names(ref, obj) and last_applied(obj))
    return bool(generating_set(obj) or is_deployed or release_named_by(obj))


def _as_parent(application: Object) -> Object:
    deployed = {
        tuple(item.get(key, "") for key in ("group", "kind", "namespace", "name"))
        for item in maps_at(application, "status", "resources")
        if not (item.get("requiresPruning") or item.get("hook"))
    }
    return {"metadata": application["metadata"], "spec": application.get("spec"), "deployed": deployed}


def _applied_fields(session: Session, ref: Ref, obj: Object) -> Object:
    """A server-side apply leaves no copy of its manifest, or that of an earlier tool."""
    applied = last_applied(obj)
    if tracking_names(ref, applied):
        return as_stored(applied)
    return _recorded_fields(session, ref, "argocd-controller") or (as_stored(applied) if applied else ALL_FIELDS)


def _recorded_fields(session: Session, ref: Ref, manager: str) -> Object:
    try:
        return managed_fields(session.client.call("GET", ref.path, f"read {ref}"), manager)
    except NotFound:
        return {}
