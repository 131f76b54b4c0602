"""Manifests from files or variables, checked as far as that needs no cluster."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._kube.batch import summary
from ..._kube.documents import Repeat, load_all
from ..._kube.errors import InvalidInput, nearest, suggestion
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import Kind, Object, Ref, dig
from ..._kube.text import read_text
from ..application_checks import check_revisions
from ..kinds import APPLICATION, APPLICATION_SET, PROJECT

# In the order in which they are written.
KINDS = {kind.name: kind for kind in (PROJECT, APPLICATION, APPLICATION_SET)}

_FIELDS = ("apiVersion", "kind", "metadata", "spec", "status", "operation")
_METADATA = ("name", "namespace", "labels", "annotations", "finalizers", "ownerReferences", "generateName")
_SERVER_METADATA = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
_DELETION_METADATA = ("deletionTimestamp", "deletionGracePeriodSeconds")
# Fields of a spec that only one kind has.
_SIGNS = {
    APPLICATION: ("destination",),
    APPLICATION_SET: ("generators",),
    PROJECT: ("sourceRepos", "destinations", "roles", "description"),
}


@dataclass(frozen=True)
class Manifest:
    kind: Kind
    body: Object
    # The file and line, or the position in `definitions`.
    place: str
    file: str | None = None
    repeats: tuple[Repeat, ...] = ()

    @property
    def namespace(self) -> str | None:
        return self.body["metadata"].get("namespace") or None

    def ref(self, default_namespace: str) -> Ref:
        return self.kind.ref(self.body["metadata"]["name"], self.namespace or default_namespace)


def from_files(paths: Sequence[str]) -> list[Manifest]:
    """Reports every bad file, not only the first."""
    manifests: list[Manifest] = []
    problems = []
    for path in paths:
        try:
            manifests += from_text(read_text(path), path)
        except InvalidInput as error:
            is_kustomization = os.path.basename(path).startswith("kustomization.")
            hint = " This module does not run kustomize: name the files, or its output." if is_kustomization else ""
            problems.append(f"{error}{hint}")
    if problems:
        raise InvalidInput(summary(problems), errors=problems)
    return manifests


def from_text(text: str, path: str) -> Iterator[Manifest]:
    for document in load_all(text, path):
        repeats: dict[tuple[str | int, ...], list[Repeat]] = {}
        for repeat in document.repeats:
            # Under each map that holds it, since only the walk below knows which of them is a manifest.
            for length in range(len(repeat.path) + 1):
                repeats.setdefault(repeat.path[:length], []).append(repeat)
        for steps, value in _listed(document.value, ()):
            own = repeats.get(steps, ())
            for repeat in own:
                if repeat.path == steps:
                    raise InvalidInput(
                        f"{repeat.place}: '{repeat.key}' is repeated in one item of the list, so its first value "
                        "would be lost. Start each manifest with '- ', or keep one of the keys."
                    )
            yield replace(_manifest(value, _place(document.place, steps)), file=path, repeats=tuple(own))


def from_definitions(definitions: Sequence[Any]) -> list[Manifest]:
    return [
        _manifest(value, _place(f"definitions[{index}]", steps))
        for index, definition in enumerate(definitions)
        for steps, value in _listed(definition, ())
    ]


def _listed(value: Any, steps: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """The value, or the items of a `List` or of what `argocd app list -o yaml` prints, each with the way to it."""
    if str(dig(value, "kind")).endswith("List") and isinstance(value.get("items", ""), (list, type(None))):
        for index, item in enumerate(value["items"] or ()):
            yield from _listed(item, (*steps, "items", index))
    elif isinstance(value, list) and all(isinstance(item, dict) and "metadata" in item for item in value):
        yield from (((*steps, index), item) for index, item in enumerate(value))
    else:
        yield steps, value


def _place(start: str, steps: tuple[str | int, ...]) -> str:
    return start + "".join(f", items[{step}]" for step in steps if isinstance(step, int))


def _with_kind(value: Any) -> Any:
    """The argocd CLI prints stored objects without 'apiVersion' and 'kind'."""
    if not dig(value, "metadata", "resourceVersion") or value.keys() & {"apiVersion", "kind"}:
        return value
    kinds = [kind for kind, keys in _SIGNS.items() if any(dig(value, "spec", key) is not None for key in keys)]
    return {"apiVersion": kinds[0].api_version, "kind": kinds[0].name, **value} if len(kinds) == 1 else value


def _manifest(value: Any, place: str) -> Manifest:
    value = _with_kind(value)
    try:
        kind = _kind_of(value)
        _check_fields(value)
        _check_metadata(value.get("metadata"))
        check_revisions(dig(value, "spec", "template", "spec") or value["spec"])
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None
    return Manifest(kind, value, place)


def _kind_of(value: Any) -> Kind:
    name = dig(value, "kind")
    if name is None and dig(value, "spec") is not None:
        raise InvalidInput(
            "'kind' is missing, as in the output of the argocd CLI. "
            f"Add 'apiVersion: {APPLICATION.api_version}' and the kind, such as 'kind: Application'."
        )
    if not isinstance(name, str):
        raise InvalidInput("this is no manifest. It must be a map with 'apiVersion', 'kind', 'metadata' and 'spec'.")
    if name not in KINDS:
        match = nearest(name, KINDS)
        advice = f"Did you mean '{match}'?" if match else "Leave it out, and let an Application deploy it."
        raise InvalidInput(f"'apply' takes Applications, AppProjects and ApplicationSets, not a {name}. {advice}")
    if value.get("apiVersion") != KINDS[name].api_version:
        raise InvalidInput(f"the apiVersion of Argo CD's {name} is {KINDS[name].api_version}. Correct it.")
    return KINDS[name]


def _check_fields(value: Object) -> None:
    for key in value:
        if key not in _FIELDS:
            advice = f"Did you mean '{match}'?" if (match := nearest(key, _FIELDS)) else "Check its indentation."
            raise InvalidInput(f"unknown field '{key}'. {advice}")
    if not isinstance(value.get("spec"), dict):
        raise InvalidInput("'spec' is missing, or is not a map.")


def _check_metadata(metadata: Any) -> None:
    if not isinstance(dig(metadata, "name"), str):
        raise InvalidInput("'metadata.name' is missing, or is not text. Add it, in quotes if it looks like a number.")
    for key in metadata:
        if key not in (*_METADATA, *_SERVER_METADATA, *_DELETION_METADATA):
            raise InvalidInput(f"unknown field 'metadata.{key}'. {suggestion(key, _METADATA)}")
    check_name(metadata["name"], "metadata.name")
    if not isinstance(namespace := dig(metadata, "namespace", default=""), str):
        raise InvalidInput("'metadata.namespace' must be text. Quote it.")
    if namespace:
        check_namespace(namespace, "metadata.namespace")
    for key, clean in (("labels", clean_labels), ("annotations", clean_annotations)):
        entries = dig(metadata, key, default={})
        if not isinstance(entries, dict):
            raise InvalidInput(f"'metadata.{key}' must be a map.")
        for name, text in entries.items():
            if not isinstance(text, (str, type(None))):
                raise InvalidInput(f"'metadata.{key}.{name}' must be text. Quote it.")
        clean(entries, f"metadata.{key}")
    finalizers = dig(metadata, "finalizers", default=[])
    if not isinstance(finalizers, list) or not all(isinstance(name, str) for name in finalizers):
        raise InvalidInput("'metadata.finalizers' must be a list of names. Start each with '- '.")
