"""What a task shows: its progress lines, result, warnings and diff, all masked."""

from __future__ import annotations

import threading
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from .._base.errors import listing
from .._base.fields import Object, same
from .._base.files import compact_json, short_digest
from .._base.runtime import Runtime
from .._kube.merge import RECORD
from .._kube.session import Change, Session
from .masking import CHANGED, Masker, readable
from .module import Result

_SHOWN_METADATA = ("name", "namespace", "labels", "annotations", "finalizers")


def with_masked_progress(runtime: Runtime, given: Object | None = None) -> Runtime:
    show = runtime.on_progress
    if show is None:
        return runtime
    masker, lock, count = Masker((), given), threading.Lock(), 0

    def show_masked(line: str) -> None:
        nonlocal count
        with lock:
            if len(runtime.secrets) != count:
                count = len(runtime.secrets)
                masker.hide(runtime.secrets)
            show(masker.text(line))

    return replace(runtime, on_progress=show_masked)


def finish(
    result: Result, session: Session, diff: bool, given: Object | None = None, reveals: Collection[str] = ()
) -> Result:
    if result.get("failed") and session.runtime.unanswered:
        attempts = listing(sorted(session.runtime.unanswered), 3)
        session.warn(f"No answer came to the request to {attempts}. It may have been carried out. Run the task again.")
        result = {**result, "changed": True}
    result = {**result, "changed": bool(session.changes or result.get("changed"))}
    if session.runtime.diffs:
        result["diff"] = [*result.get("diff", ()), *session.runtime.diffs]
    if not diff:
        # Logic that writes a file gives that diff itself.
        result.pop("diff", None)
    if session.runtime.warnings:
        result["warnings"] = session.runtime.warnings
    masker = Masker(session.runtime.secrets, given)
    changes = session.changes if diff else []
    for entry in changes:
        learn_from(entry[0], masker)
    finished = masked_result(masker, result, reveals)
    if changes:
        finished["diff"] = [
            *(diff_of(change, cluster, masker) for change, cluster in changes),
            *finished.get("diff", ()),
        ]
    return finished


def masked_result(masker: Masker, result: Result, reveals: Collection[str] = ()) -> Result:
    masked: Result = masker.value(result)
    if reveals:
        for shown, whole in zip((masked, *masked.get("each", ())), (result, *result.get("each", ())), strict=True):
            shown.update({name: whole[name] for name in reveals if name in whole})
    return masked


def learn_from(change: Change, masker: Masker) -> None:
    """For all changes before the first `diff_of`: one may quote what another holds."""
    masker.learn([_shown(change.before), _shown(change.after)])


def diff_of(change: Change, cluster: str | None, masker: Masker) -> Object:
    before, after = _shown(change.before), _shown(change.after)
    if same(before, after):
        before, after = _shown(change.before, with_record=True), _shown(change.after, with_record=True)
    masked_before, masked_after = masker.masked(before), masker.masked(after)
    header = f"{change.ref} on {cluster}" if cluster else str(change.ref)
    return {
        "before_header": header,
        "after_header": header,
        "before": masked_before,
        "after": _mark_hidden_changes(before, after, masked_before, masked_after),
    }


def _shown(obj: Object | None, *, with_record: bool = False) -> Object:
    if obj is None:
        return {}
    metadata = {key: obj["metadata"].get(key) for key in _SHOWN_METADATA}
    annotations = metadata["annotations"] or {}
    metadata["annotations"] = {key: value for key, value in annotations.items() if with_record or key != RECORD}
    content = {key: value for key, value in readable(obj).items() if key != "status"}
    if obj.get("kind") == "CustomResourceDefinition":
        content["spec"] = _without_schemas(obj.get("spec") or {})
    return {**content, "metadata": {key: value for key, value in metadata.items() if value}}


def _without_schemas(spec: Object) -> Object:
    """Those of Argo CD's CRDs would fill 40,000 lines."""
    versions = [
        {**version, "schema": f"(checksum {short_digest(compact_json(version.get('schema')))})"}
        for version in spec.get("versions", ())
    ]
    return {**spec, "versions": versions}


def _mark_hidden_changes(before: Any, after: Any, masked_before: Any, masked_after: Any) -> Any:
    """Two different secrets look alike once masked, and the diff would show nothing."""
    sides = (before, after, masked_before, masked_after)
    if all(isinstance(side, dict) for side in sides):
        return {key: _mark_hidden_changes(*(side.get(key) for side in sides)) for key in masked_after}
    if all(isinstance(side, list) and len(side) == len(after) for side in (after, *sides)):
        return [_mark_hidden_changes(*items) for items in zip(*sides, strict=True)]
    if isinstance(masked_after, str) and masked_before == masked_after and before != after:
        return masked_after + CHANGED
    return masked_after
