"""Which fields a Helm release, an ApplicationSet or an Application would put back, and where they belong."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from .._base.errors import listing
from .._base.fields import Object, dig, maps_at, same, text_at, texts_at
from .._kube.goals import Rules, comparable, is_mark
from .._kube.merge import RECORD
from .._kube.objects import Ref, annotations_of, encoded, labels_of
from .application import DELETION_APPROVED
from .ignore_rules import Path, ignored_paths, is_about
from .kinds import APPLICATION_SET, SYNC_OPTIONS

# In place of a value that the owner sets, where only the field is known. It covers all below it.
OWNED = object()
ALL_FIELDS: Object = {"spec": OWNED, "data": OWNED, "metadata": OWNED, "rules": OWNED, "subjects": OWNED}
# A set carries these over from the live Application.
_KEPT_BY_SETS = ("notified.notifications.argoproj.io", "argocd.argoproj.io/refresh", "argocd.argoproj.io/hydrate")
_ALWAYS_MAPS = (("data",), ("metadata", "labels"), ("metadata", "annotations"))
_RESPECT = "RespectIgnoreDifferences=true"
# The values of the charts argo-cd and argocd-apps, by an object's name, the start of its name, or its kind.
_CHART_VALUES = {
    "argocd-cm": "configs.cm",
    "argocd-cmd-params-cm": "configs.params",
    "argocd-rbac-cm": "configs.rbac",
    "argocd-ssh-known-hosts-cm": "configs.ssh",
    "argocd-tls-certs-cm": "configs.tls.certificates",
    "argocd-gpg-keys-cm": "configs.gpg.keys",
    "argocd-secret": "configs.secret",
    "argocd-notifications-cm": "notifications",
    "argocd-notifications-secret": "notifications.secret.items",
    "argocd-repo-creds-": "configs.credentialTemplates",
    "argocd-repo-": "configs.repositories",
    "argocd-cluster-": "configs.clusterCredentials",
}
_APPS_CHART_VALUES = {"Application": "applications", "AppProject": "projects", "ApplicationSet": "applicationsets"}


@dataclass(frozen=True)
class Claim:
    """One owner's hold on one object."""

    # As a message names it, and where to make a change instead.
    owner: str
    place: str
    # The object as the owner states it. Called only when a field is asked about, since it may cost a request.
    read_fields: Callable[[], Object]
    # None for a Helm release.
    ref: Ref | None = None
    # What it leaves to others.
    freed: tuple[Path, ...] = ()
    # What it overlooks in a comparison, but writes with its next sync.
    overlooked: tuple[Path, ...] = ()
    # It also frees fields by a rule that only Argo CD can evaluate.
    is_unsure: bool = False

    @cached_property
    def fields(self) -> Object:
        return self.read_fields()

    def stated(self, path: Path) -> Any:
        """The owner's value there, OWNED where that is unknown, or None for a field that it leaves alone."""
        if _is_below(path, self.freed):
            return None
        value: Any = self.fields
        for key in path:
            if not isinstance(value, dict):
                return None if value is None else OWNED
            value = value.get(key)
        return value

    def values(self, base: Path) -> Iterator[tuple[Path, Any]]:
        """The texts that it is known to state directly below `base`."""
        stated = self.stated(base)
        for key in stated if isinstance(stated, dict) else ():
            if isinstance(value := self.stated((*base, key)), str):
                yield (*base, key), value

    def undoes(self, path: Path, wanted: Object) -> bool:
        value = self.stated(path)
        return value is not None and not same(value, dig(wanted, *path))

    def advice(self, paths: Collection[Path] = ()) -> str:
        if paths and all(_is_below(path, self.overlooked) for path in paths):
            return f"Its 'ignoreDifferences' does not hold in a sync without {_RESPECT}. Add that sync option"
        return f"Make the change in {self.place}"


@dataclass(frozen=True)
class ForeignOwner:
    """Several have a claim where Helm installed an object and Git deploys it too."""

    claims: tuple[Claim, ...]

    def owns(self, *path: str) -> bool:
        return any(claim.stated(path) is not None for claim in self.claims)

    def contested(self, obj: Object, *base: str) -> Iterator[tuple[Claim, Claim | None, list[Path]]]:
        """Keys below `base` on which a claim disagrees with a later one, or else with whoever wrote `obj`."""
        settled: set[Path] = set()
        for first, second in (*combinations(self.claims, 2), *((claim, None) for claim in self.claims)):
            paths = [
                path
                for path, value in first.values(base)
                if path not in settled
                and (other := second.stated(path) if second else dig(obj, *path, default="")) not in (None, OWNED)
                and not same(value, other)
            ]
            settled.update(paths)
            if paths:
                yield first, second, paths

    def __str__(self) -> str:
        return " and ".join(claim.owner for claim in self.claims)


def changed_paths(current: Object, wanted: Object, rules: Rules) -> list[Path]:
    """What differs in meaning. A list counts as one field, and the collection's bookkeeping as none."""
    paths = _differences(comparable(current, rules), comparable(wanted, rules), ())
    return [path for path in paths if path[0] != "metadata" or not (path[-1] == RECORD or is_mark(path[-1]))]


def _differences(old: Object, new: Object, base: Path) -> Iterator[Path]:
    for key in {**old, **new}:
        path = (*base, key)
        before, after = (one.get(key, {} if path in _ALWAYS_MAPS else None) for one in (old, new))
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, path)
        elif not same(before, after):
            yield path


def _is_below(path: Path, prefixes: Collection[Path]) -> bool:
    return any(path[: len(prefix)] == prefix for prefix in prefixes)


def field_names(paths: Collection[Path]) -> str:
    return listing(f"'{path[-1]}'" if path[0] == "data" else f"'{'.'.join(path)}'" for path in sorted(paths))


def as_stored(manifest: Any) -> Object:
    """A manifest's fields in the form of a stored object."""
    if not isinstance(manifest, dict):
        return {}
    texts = dig(manifest, "stringData", default={})
    data = {**dig(manifest, "data", default={}), **encoded({key: str(text) for key, text in texts.items()})}
    # A key without a value is stored as an empty text.
    return {**manifest, "data": {key: "" if value is None else value for key, value in data.items()}}


def managed_fields(obj: Object, manager: str) -> Object:
    """The fields that the API server has recorded for one writer."""
    fields: Object = {}
    for entry in maps_at(obj, "metadata", "managedFields"):
        if entry.get("manager") == manager and not entry.get("subresource"):
            _add_managed(fields, entry.get("fieldsV1") or {}, obj)
    return fields


def _add_managed(fields: Object, managed: Object, live: Object) -> None:
    for name, below in managed.items():
        if name.startswith("f:"):
            key = name[2:]
            if isinstance(live.get(key), dict):
                _add_managed(fields.setdefault(key, {}), below, live[key])
            else:
                fields[key] = OWNED


def chart_value(ref: Ref, obj: Object) -> str | None:
    """The value of Argo's own charts that an object comes from."""
    if ref.kind.group:
        return _APPS_CHART_VALUES.get(ref.kind.name) if _is_chart(obj, "argocd-apps") else None
    names = (name for name in _CHART_VALUES if ref.name == name or (name.endswith("-") and ref.name.startswith(name)))
    return _CHART_VALUES.get(next(names, "")) if _is_chart(obj, "argo-cd") else None


def _is_chart(obj: Object, chart: str) -> bool:
    return labels_of(obj).get("helm.sh/chart", f"{chart}-").startswith(f"{chart}-")


def set_claim(applicationset: Object, ref: Ref) -> Claim:
    spec, owner = applicationset.get("spec") or {}, APPLICATION_SET.ref_of(applicationset)
    rules = [rule for rule in maps_at(spec, "ignoreApplicationDifferences") if rule.get("name") in (None, "", ref.name)]
    ignored, is_unsure = ignored_paths(rules)
    # An approval needs to last only until the controller has seen it.
    kept = {"labels": (), "annotations": (*_KEPT_BY_SETS, DELETION_APPROVED)}
    preserved = [
        ("metadata", part, key) for part in kept for key in (*kept[part], *texts_at(spec, "preservedFields", part))
    ]
    updates = text_at(spec, "syncPolicy", "applicationsSync") not in ("create-only", "create-delete")
    fields = ALL_FIELDS if updates else {}
    return Claim(str(owner), "that set", lambda: fields, owner, (*ignored, *preserved), is_unsure=is_unsure)


def git_claim(application: Object, owner: Ref, ref: Ref, obj: Object, read_fields: Callable[[], Object]) -> Claim:
    spec = application.get("spec") or {}
    options = [*texts_at(spec, "syncPolicy", "syncOptions"), *annotations_of(obj).get(SYNC_OPTIONS, "").split(",")]
    options = [option.strip() for option in options]
    ignored, is_unsure = ignored_paths([rule for rule in maps_at(spec, "ignoreDifferences") if is_about(rule, ref)])
    place = " or ".join(map(_source_name, maps_at(spec, "sources") or [dig(spec, "source", default={})]))
    if "helm.sh/chart" in labels_of(obj) and (value := chart_value(ref, obj)):
        place = f"the Helm value '{value}' of its source, {place}"
    read = (lambda: ALL_FIELDS) if "Replace=true" in options else read_fields
    if _RESPECT in options:
        return Claim(str(owner), place, read, owner, freed=ignored, is_unsure=is_unsure)
    return Claim(str(owner), place, read, owner, overlooked=ignored)


def _source_name(source: Object) -> str:
    part = f"chart {source['chart']}" if source.get("chart") else f"path {source.get('path') or '.'}"
    return f"{source.get('repoURL') or 'its repository'} ({part}, at {source.get('targetRevision') or 'HEAD'})"
