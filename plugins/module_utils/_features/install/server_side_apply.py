"""Server-side apply that writes only what a dry run shows to differ."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial

from ..._base.errors import Conflict, Failure, Forbidden, InvalidInput, NotFound, being_deleted
from ..._base.fields import Object, clone, dig, text_at
from ..._base.files import short_digest
from ..._base.threads import attempt_all, run_all
from ..._instance.manifests import INSTALLED, KNOWN_KINDS, other_instances_subjects
from ..._kube.goals import Edit, Rules, differs
from ..._kube.kinds import CLUSTER_ROLE_BINDING, CONFIG_MAP, CRD, NAMESPACE, SECRET
from ..._kube.objects import PREFIX, Kind, Ref, annotations_of, encoded, is_deleting, labels_of, without_status
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._model.kinds import SETTINGS_MAPS, SETTINGS_SECRETS

_MAX_ATTEMPTS = 5

# A JSON map from each key that the manifests brought to a digest of its value.
RECORD = f"{PREFIX}defaults"


def addressed(session: Session, objects: list[Object], namespace: str) -> dict[Ref, Object]:
    """The manifests by their addresses in this namespace, labelled as ours."""
    known = {**KNOWN_KINDS, **_brought_kinds(objects)}
    manifests = {}
    for obj in objects:
        key = (obj["apiVersion"], obj["kind"])
        if key not in known:
            known[key] = _served_kind(session, *key)
        ref = known[key].ref(obj["metadata"]["name"], namespace)
        if ref in manifests:
            raise InvalidInput(f"{ref} is given twice, in the manifests or by an option. Keep one of them.")
        metadata = {**ref.blank()["metadata"], "labels": {**labels_of(obj), **INSTALLED}}
        rest = {key: value for key, value in obj["metadata"].items() if value and key in ("annotations", "finalizers")}
        manifests[ref] = {**without_status(obj), "metadata": {**metadata, **rest}}
    # The task makes its own namespace, whatever name the manifests have for it.
    return {ref: obj for ref, obj in manifests.items() if ref.kind != NAMESPACE}


def _brought_kinds(objects: list[Object]) -> dict[tuple[str, str], Kind]:
    found = {}
    for spec in (dig(obj, "spec", default={}) for obj in objects if obj["kind"] == CRD.name):
        name, plural = dig(spec, "names", "kind"), text_at(spec, "names", "plural")
        for version in spec.get("versions") or ():
            api_version = f"{spec.get('group')}/{version.get('name')}"
            found[api_version, name] = Kind(api_version, name, plural, spec.get("scope") == "Namespaced")
    return found


def _served_kind(session: Session, api_version: str, name: str) -> Kind:
    for kind in session.client.served(api_version):
        if kind.name == name:
            return kind
    raise Failure(f"The manifests hold a {name} ({api_version}), which the cluster does not serve. Install its CRD.")


def predict(session: Session, manifests: Mapping[Ref, Object], namespace: str) -> list[Change]:
    """What applying would change. The server checks each object, so a refused one stops the task before any write."""
    changes = run_all(lambda ref: _predict(session, ref, manifests[ref], namespace), list(manifests))
    return [change for change in changes if change.changed]


def _predict(session: Session, ref: Ref, manifest: Object, namespace: str) -> Change:
    current = session.client.get(ref)
    if is_deleting(current):
        raise being_deleted(ref)
    if holds_settings(ref):
        wanted = _settings_goal(ref, manifest).wanted(current)
    elif current is None and ref.kind == CRD and not session.check_mode:
        # These are costly to check, and are written first anyway.
        wanted = manifest
    else:
        wanted = _dry_run(session, ref, _shared(session, ref, manifest, current, namespace))
    before, after = current and without_status(current), wanted and without_status(wanted)
    return Change(ref, before, after, differs(before, after, Rules()))


def _dry_run(session: Session, ref: Ref, manifest: Object) -> Object:
    try:
        return session.client.apply(ref, manifest, dry_run=True)
    except NotFound:
        # Its namespace, CRD or role comes with this install.
        return manifest
    except Forbidden as error:
        if not session.check_mode:
            raise
        session.warn(f"A real run by this user would fail. {error}")
        return session.client.get(ref) or manifest


def _settings_goal(ref: Ref, manifest: Object) -> Edit:
    return Edit(ref, partial(with_defaults, manifest))


def _shared(session: Session, ref: Ref, manifest: Object, current: Object | None, namespace: str) -> Object:
    """All instances on a cluster share the bindings' names, so one must not push out the other."""
    if ref.kind != CLUSTER_ROLE_BINDING or current is None:
        return manifest
    stated = manifest.get("subjects") or []
    others = [subject for subject in other_instances_subjects(session, current, namespace) if subject not in stated]
    # The stored order stays, or each instance's run would reorder the list.
    stored = current.get("subjects") or []
    subjects = sorted([*stated, *others], key=lambda item: _position(item, stored))
    return {**manifest, "subjects": subjects}


def _position(subject: Object, stored: list[Object]) -> int:
    return next((index for index, item in enumerate(stored) if subject.items() <= item.items()), len(stored))


def apply_all(session: Session, changes: list[Change], manifests: Mapping[Ref, Object], namespace: str) -> None:
    if session.check_mode:
        for change in changes:
            session.record(change)
        return
    outcomes = attempt_all(lambda change: _apply(session, change, manifests[change.ref], namespace), changes)
    for outcome in outcomes:
        if isinstance(outcome, Change):
            session.record(outcome)
    if failure := next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None):
        raise failure


def _apply(session: Session, change: Change, manifest: Object, namespace: str) -> Change:
    ref = change.ref
    if holds_settings(ref):
        return reconcile(session.branch(), _settings_goal(ref, manifest))
    for _attempt in range(_MAX_ATTEMPTS):
        wanted = manifest
        if ref.kind == CLUSTER_ROLE_BINDING and (current := session.client.get(ref)):
            guard = {"resourceVersion": current["metadata"]["resourceVersion"]}
            wanted = {**_shared(session, ref, manifest, current, namespace), "metadata": manifest["metadata"] | guard}
        try:
            return Change(ref, change.before, without_status(session.client.apply(ref, wanted)), changed=True)
        except Conflict:
            continue
    raise Failure(f"Cannot apply {ref}: something else keeps changing it. Run the task again.")


def holds_settings(ref: Ref) -> bool:
    return (ref.kind == CONFIG_MAP and ref.name in SETTINGS_MAPS) or (
        ref.kind == SECRET and ref.name in SETTINGS_SECRETS
    )


def with_defaults(manifest: Object, current: Object | None) -> Object:
    """A key follows the manifests until someone changes or removes it. A Secret only gains the keys that it lacks."""
    shipped = {**(manifest.get("data") or {}), **encoded(manifest.get("stringData") or {})}
    obj: Object = current or {key: clone(value) for key, value in manifest.items() if key != "stringData"}
    data = dig(current, "data", default={})
    annotations = {**annotations_of(obj), **annotations_of(manifest)}
    if manifest["kind"] == "Secret":
        data = {**shipped, **data}
    else:
        _follow(data, _recorded(current), shipped)
        annotations.pop(RECORD, None)
        if shipped:
            annotations[RECORD] = json.dumps({key: _digest(value) for key, value in shipped.items()}, sort_keys=True)
    obj["metadata"].update(labels={**labels_of(obj), **labels_of(manifest)}, annotations=annotations)
    return {**obj, "data": data}


def _follow(data: Object, earlier: Object, shipped: Object) -> None:
    for key in {*earlier, *shipped}:
        untouched = earlier.get(key) == (_digest(data[key]) if key in data else None)
        if untouched and key in shipped:
            data[key] = shipped[key]
        elif untouched:
            data.pop(key, None)


def _recorded(obj: Object | None) -> Object:
    try:
        return dict(json.loads(annotations_of(obj).get(RECORD, "{}")))
    except (TypeError, ValueError):
        return {}


def _digest(value: object) -> str:
    return short_digest(str(value))
