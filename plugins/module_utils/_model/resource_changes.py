"""What a sync does to each resource, from rendered manifests and Argo CD's last comparison."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.fields import Object, clone, dig, maps_at, same, text_at, texts_at
from .._kube.kinds import NAMESPACE
from .._kube.objects import LAST_APPLIED, Kind, Ref, annotations_of, last_applied
from .application import TRACKING_ID
from .ignore_rules import InstanceRules, Path, ignored_paths, is_about
from .kinds import SYNC_OPTIONS
from .three_way import Sides, as_typed, managed_part, merged

CREATED, CHANGED, PRUNED = "created", "changed", "pruned"
# It has left the source, and stays.
KEPT = "kept"
HOOK = "hook"
UNKNOWN = "unknown"
CERTAIN = (CREATED, CHANGED, PRUNED)

HIDDEN_VALUES = "Argo CD hides its values, so they may change"

_CONTROLLER = "argocd-controller"
_BOOKKEEPING = (LAST_APPLIED, TRACKING_ID, "argocd.argoproj.io/installation-id")
_SYNC_HOOKS = frozenset(("PreSync", "Sync", "PostSync", "pre-install", "pre-upgrade", "post-install", "post-upgrade"))
_BUILT_IN = re.compile(r"[a-z]*|(rbac\.authorization|networking|admissionregistration|storage|scheduling)\.k8s\.io")
# For a kind of which the Application has no resource yet.
_CLUSTER_SCOPED = re.compile(
    r"Cluster.*|Namespace|Node|PersistentVolume|CSIDriver|APIService|CustomResourceDefinition|.*WebhookConfiguration|"
    r"(Storage|Priority|Runtime|Ingress|Gateway|VolumeSnapshot)Class|ValidatingAdmissionPolicy.*|"
    r"SecurityContextConstraints"
)

Key = tuple[str, str, str, str]


@dataclass(frozen=True)
class ResourceChange:
    action: str
    ref: Ref
    before: Object | None = None
    after: Object | None = None
    note: str = ""


@dataclass(frozen=True)
class SyncScope:
    """How the sync is asked for."""

    spec: Object
    rules: InstanceRules
    prune: bool = True
    # The sync option for a resource that has none of its own, such as Prune=false.
    default_prune: str = ""
    # What the last sync gave the destination's namespace.
    namespace_metadata: Object | None = None
    # Whether the manifests are of the commits that the controller last compared.
    is_compared: bool = False
    # Tracked by a mark that was copied, so never pruned.
    foreign: frozenset[Key] = frozenset()


def key_of(item: Object) -> Key:
    """Of an entry of managed-resources, or of `status.resources`."""
    return text_at(item, "group"), text_at(item, "kind"), text_at(item, "namespace"), text_at(item, "name")


def resource_changes(manifests: Sequence[Object], managed: Sequence[Object], scope: SyncScope) -> list[ResourceChange]:
    known = {key_of(item): item for item in managed}
    wanted = _addressed(manifests, known, text_at(scope.spec, "destination", "namespace"))
    found = []
    for key, (ref, manifest) in wanted.items():
        if scope.rules.excludes(ref, text_at(scope.spec, "destination", "server")):
            continue
        if (hooks := _hook_types(manifest)) is not None:
            found += [ResourceChange(HOOK, ref)] if hooks & _SYNC_HOOKS else []
        elif change := _applied(ref, manifest, known.get(key, {}), scope):
            found.append(change)
    # Argo CD adds this one to the manifests itself.
    managed_metadata = dig(scope.spec, "syncPolicy", "managedNamespaceMetadata")
    home = ("", NAMESPACE.name, "", text_at(scope.spec, "destination", "namespace"))
    if managed_metadata is not None and home not in wanted:
        known.pop(home, None)
        found += _relabelled(NAMESPACE.ref(home[3]), managed_metadata, scope)
    for key, item in known.items():
        if key not in wanted and key not in scope.foreign and (live := _state(item, "liveState")):
            found.append(_left(_ref(live, key), live, scope))
    return sorted(found, key=lambda change: (change.ref.kind.name, change.ref.namespace or "", change.ref.name))


def _relabelled(ref: Ref, metadata: Object, scope: SyncScope) -> list[ResourceChange]:
    before, after = (_plain({"metadata": one}, ref) for one in (scope.namespace_metadata, metadata))
    is_written = "CreateNamespace=true" in texts_at(scope.spec, "syncPolicy", "syncOptions")
    return [ResourceChange(CHANGED, ref, before, after)] if is_written and not same(before, after) else []


def _state(item: Object, name: str) -> Object | None:
    state: Object | None = json.loads(item.get(name) or "null")
    return state


def _ref(obj: Object, key: Key) -> Ref:
    return Ref(Kind(text_at(obj, "apiVersion"), key[1], ""), key[3], key[2] or None)


def _addressed(manifests: Sequence[Object], known: dict[Key, Object], namespace: str) -> dict[Key, tuple[Ref, Object]]:
    """Of two with one address, the later source's wins."""
    namespaced = {key[:2]: bool(key[2]) for key in known}
    for crd in (obj.get("spec") for obj in manifests if obj.get("kind") == "CustomResourceDefinition"):
        namespaced[text_at(crd, "group"), text_at(crd, "names", "kind")] = dig(crd, "scope") != "Cluster"
    found = {}
    for obj in manifests:
        group, kind = text_at(obj, "apiVersion").rpartition("/")[0], text_at(obj, "kind")
        has_namespace = namespaced.get((group, kind), not _CLUSTER_SCOPED.fullmatch(kind))
        name = text_at(obj, "metadata", "name") or f"{text_at(obj, 'metadata', 'generateName')}*"
        key = (group, kind, (text_at(obj, "metadata", "namespace") or namespace) if has_namespace else "", name)
        found[key] = (_ref(obj, key), obj)
    return found


def _hook_types(manifest: Object) -> set[str] | None:
    """None for what is no hook. Argo CD's own annotation hides Helm's."""
    annotations = annotations_of(manifest)
    text = annotations.get("argocd.argoproj.io/hook") or annotations.get("helm.sh/hook", "crd-install")
    return None if text == "crd-install" else {word.strip() for word in text.split(",")}


def _left(ref: Ref, live: Object, scope: SyncScope) -> ResourceChange:
    own = [option.strip() for option in annotations_of(live).get(SYNC_OPTIONS, "").split(",")]
    stated = next((one for one in own if one.startswith("Prune=")), scope.default_prune)
    if stated == "Prune=false" or not scope.prune:
        return ResourceChange(
            KEPT, ref, note=f"It has left the source, but {'has Prune=false' if scope.prune else 'prune is off'}"
        )
    note = "The prune needs confirming" if stated == "Prune=confirm" else ""
    return ResourceChange(PRUNED, ref, _plain(live, ref), None, note)


def _applied(ref: Ref, manifest: Object, item: Object, scope: SyncScope) -> ResourceChange | None:
    live, target = _state(item, "liveState"), _state(item, "targetState")
    new = _plain(manifest, ref)
    if live is None:
        return ResourceChange(CREATED, ref, None, new)
    is_secret = (ref.kind.group, ref.kind.name) == ("", "Secret")
    compared = _plain(_state(item, "normalizedLiveState") or live, ref)
    old = _plain(target, ref) if target else None
    is_same_manifest, is_modified = same(new, old), bool(item.get("modified"))
    after = compared
    if is_modified or not is_same_manifest:
        applied = _last_applied(live)
        sides = Sides(
            _plain(live, ref), compared, _plain(applied, ref) if applied else old, None if is_modified else old
        )
        if is_secret:
            sides = sides._replace(applied={**(sides.applied or {}), "stringData": _secret_keys(applied, old)})
        after = _without_empty_metadata(merged(sides, new))
        for path in _ignored(ref, live, scope):
            _restore(after, compared, path)
        if is_modified and is_same_manifest and same(after, compared) and not is_secret:
            after = _plain(_state(item, "predictedLiveState") or compared, ref)
    if is_secret and not same(after, compared) and _only_loses_keys(compared, after):
        return ResourceChange(
            UNKNOWN, ref, compared, after, "A key that has left the source stays if it was stringData"
        )
    if not same(after, compared):
        return ResourceChange(CHANGED, ref, compared, after)
    if is_secret and is_modified and scope.is_compared:
        return ResourceChange(CHANGED, ref, note="Argo CD hides its values")
    if is_secret and new.get("stringData") and not scope.is_compared:
        return ResourceChange(UNKNOWN, ref, note=HIDDEN_VALUES)
    return None


def _only_loses_keys(before: Object, after: Object) -> bool:
    """The server turns stringData into data, so the two cannot be told apart."""
    old, new = (dig(side, "stringData", default={}) for side in (before, after))
    return new.keys() < old.keys() and same({**before, "stringData": None}, {**after, "stringData": None})


def _secret_keys(applied: Object, old: Object | None) -> Object:
    """The server may hide a Secret's whole annotation."""
    return dict.fromkeys([*dig(applied, "data", default={}), *dig(applied, "stringData", default={})], "hidden") or dig(
        old, "stringData", default={}
    )


def _last_applied(live: Object) -> Object:
    for entry in maps_at(live, "metadata", "managedFields"):
        if (entry.get("manager"), entry.get("operation")) == (_CONTROLLER, "Apply") and not entry.get("subresource"):
            return dict(managed_part(live, entry.get("fieldsV1") or {".": {}}))
    return last_applied(live)


def _plain(obj: Object, ref: Ref) -> Object:
    """Without status, the server's metadata, Argo CD's marks and a Secret's values."""
    metadata = {key: dig(obj, "metadata", key) for key in ("labels", "annotations", "finalizers", "ownerReferences")}
    metadata["annotations"] = {key: text for key, text in annotations_of(obj).items() if key not in _BOOKKEEPING}
    content = {key: value for key, value in obj.items() if key != "status"}
    if (ref.kind.group, ref.kind.name) == ("", "Secret"):
        keys = [*(content.pop("data", None) or ()), *(content.pop("stringData", None) or ())]
        content |= {"stringData": dict.fromkeys(keys, "hidden")} if keys else {}
    elif _BUILT_IN.fullmatch(ref.kind.group):
        content = as_typed(content)
    blank = ref.blank()
    return _without_empty_metadata({**content, **blank, "metadata": blank["metadata"] | metadata})


def _without_empty_metadata(obj: Object) -> Object:
    return {**obj, "metadata": {key: value for key, value in obj["metadata"].items() if value}}


def _ignored(ref: Ref, live: Object, scope: SyncScope) -> Iterator[Path]:
    """A field that is live and ignored shows in the comparison. These rules also cover one that is new."""
    rules = [rule for rule in (*maps_at(scope.spec, "ignoreDifferences"), *scope.rules.ignored) if is_about(rule, ref)]
    yield from ignored_paths(rules)[0]
    managers = {name for rule in rules for name in texts_at(rule, "managedFieldsManagers")}
    for entry in maps_at(live, "metadata", "managedFields"):
        if entry.get("manager") in managers:
            yield from _managed_paths(entry.get("fieldsV1") or {}, ())


def _managed_paths(fields: Object, base: Path) -> Iterator[Path]:
    for name, below in fields.items():
        if name.startswith("f:"):
            yield from _managed_paths(below, (*base, name[2:])) if below else [(*base, name[2:])]


def _restore(after: Any, before: Any, path: Path) -> None:
    """Undoes a change at one path. `after` shares its unchanged parts with `before`, and its new ones with nobody."""
    step, rest = path[0], path[1:]
    if isinstance(after, list) and step.isdigit() and int(step) < len(after) and rest:
        known = before[int(step)] if isinstance(before, list) and int(step) < len(before) else None
        _restore(after[int(step)], known, rest)
    elif isinstance(after, dict) and after is not before:
        known = dig(before, step)
        if rest:
            _restore(after.get(step), known, rest)
        if known is not None and not rest:
            after[step] = clone(known)
        elif known is None and (not rest or after.get(step) == {}):
            after.pop(step, None)


def changed_leaves(before: Any, after: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """What makes two diffs the same one, whatever else differs between their clusters."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted({*before, *after}):
            yield from changed_leaves(before.get(key), after.get(key), (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for position, pair in enumerate(zip(before, after, strict=True)):
            yield from changed_leaves(*pair, (*path, position))
    elif not same(before, after):
        yield path, before, after
