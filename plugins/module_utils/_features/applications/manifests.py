"""The manifests of `apply`: which files hold them, what they must be, and which were left out by accident."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._base.documents import Document
from ..._base.errors import InvalidInput, listing, nearest, suggestion, summary
from ..._base.fields import Object, dig
from ..._base.files import MAX_FILE_BYTES, decode, read_bytes, read_text
from ..._base.runtime import Runtime
from ..._kube.manifests import Manifest, manifests_in, read_manifests
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import Ref
from ..._model.application_spec import check_revisions
from ..._model.kinds import APPLICATION, APPLICATION_SET, PROJECT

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

_ENDINGS = (".yaml", ".yml", ".json")
_WILDCARD = re.compile(r"[*?\[]")

# These show manifests as examples.
_PROSE = (".md", ".markdown", ".rst", ".adoc", ".html")
_MAX_OTHER_BYTES = 2**20
_NAME = re.compile(r"""\bname["']?: *["']?([a-z0-9.-]+)""")


def from_files(paths: Sequence[str]) -> dict[str, list[Manifest]]:
    """Reports every bad file, not only the first."""
    by_file, problems = {}, []
    for path in paths:
        try:
            by_file[path] = list(read_manifests(read_text(path), path, _checked))
        except InvalidInput as error:
            is_kustomization = os.path.basename(path).startswith("kustomization.")
            hint = " This module does not run kustomize: name the files, or its output." if is_kustomization else ""
            problems.append(f"{error}{hint}")
    if problems:
        raise InvalidInput(summary(problems), errors=problems)
    return by_file


def from_definitions(definitions: Sequence[Any]) -> Iterator[Manifest]:
    for index, definition in enumerate(definitions):
        yield from manifests_in(Document(definition, f"definitions[{index}]"), _checked)


def ref_of(manifest: Manifest, default_namespace: str) -> Ref:
    metadata = manifest.body["metadata"]
    return KINDS[manifest.body["kind"]].ref(metadata["name"], metadata.get("namespace") or default_namespace)


def _checked(value: Any) -> Object:
    body: Object = _with_kind(value)
    _check_kind(body)
    _check_fields(body)
    _check_metadata(body.get("metadata"))
    check_revisions(dig(body, "spec", "template", "spec") or body["spec"])
    return body


def _with_kind(value: Any) -> Any:
    """The argocd CLI prints stored objects without 'apiVersion' and 'kind'."""
    if not dig(value, "metadata", "resourceVersion") or value.keys() & {"apiVersion", "kind"}:
        return value
    kinds = [kind for kind, keys in _SIGNS.items() if any(dig(value, "spec", key) is not None for key in keys)]
    return {"apiVersion": kinds[0].api_version, "kind": kinds[0].name, **value} if len(kinds) == 1 else value


def _check_kind(value: Any) -> None:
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


@dataclass(frozen=True)
class Sources:
    # In the stated order, each file once.
    files: list[str]
    # The stated folders, and for each glob the folder before its first wildcard.
    roots: list[str]
    empty_folders: list[str]

    def left_out(self) -> Iterator[str]:
        """The other files below the roots, outside hidden folders such as .git."""
        seen = {os.path.realpath(file) for file in self.files}
        for root in self.roots:
            for folder, subfolders, names in os.walk(root):
                subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
                for path in (os.path.join(folder, name) for name in sorted(names)):
                    if (real := os.path.realpath(path)) not in seen and os.path.isfile(path):
                        seen.add(real)
                        yield path


def _has_manifest_ending(path: str) -> bool:
    return path.lower().endswith(_ENDINGS)


def find_files(runtime: Runtime, sources: Sequence[str]) -> Sources:
    """A path that finds nothing is an error: `exclusive` trusts the list."""
    files: dict[str, str] = {}
    roots, empty_folders = [], []
    for source in sources:
        root, found = _find(runtime, source)
        for file in found:
            files.setdefault(os.path.realpath(file), os.path.normpath(file))
        if root:
            roots.append(root := os.path.normpath(root))
        if root and not found:
            empty_folders.append(root)
            runtime.warn(f"{root} holds no .yaml, .yml or .json file. For its subfolders, use '{root}/**/*.yaml'.")
    return Sources(list(files.values()), roots, empty_folders)


def _find(runtime: Runtime, source: str) -> tuple[str | None, list[str]]:
    """The folder that was searched, if any, and the files."""
    if "://" in source:
        raise InvalidInput("'src' takes local paths, not URLs. Fetch the file first with ansible.builtin.get_url.")
    path = runtime.path(source)
    if os.path.exists(path):
        return (path, _in_folder(path)) if os.path.isdir(path) else (None, [path])
    if not _WILDCARD.search(source):
        raise InvalidInput(f"'src' names {path}, which does not exist. Check the path.")
    pattern = path if source.startswith("~") else source
    for folder in runtime.folders or (os.getcwd(),):
        if files := list(_matching(folder, pattern)):
            return os.path.join(folder, os.path.dirname(_WILDCARD.split(pattern)[0])), files
    raise InvalidInput(f"No file matches {path}. Check the pattern in 'src'.")


def _matching(folder: str, pattern: str) -> Iterator[str]:
    stem, ending = os.path.splitext(pattern)
    if _has_manifest_ending(pattern):
        pattern = stem + "".join(f"[{letter.lower()}{letter.upper()}]" if letter != "." else "." for letter in ending)
    # A glob that leaves the ending open takes what a folder would, and so no README.
    states_ending = bool(ending) and not _WILDCARD.search(ending)
    for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)):
        if os.path.isdir(path := os.path.join(folder, name)):
            yield from _in_folder(path)
        elif states_ending or _has_manifest_ending(name):
            yield path


def _in_folder(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InvalidInput(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from None
    paths = [os.path.join(folder, name) for name in names if _has_manifest_ending(name) and not name.startswith(".")]
    return [path for path in paths if not os.path.isdir(path)]


def check_strays(sources: Sources, by_file: Mapping[str, list[Manifest]], namespace: str, stale: list[Ref]) -> None:
    """`stale` is what `exclusive` is about to delete, and `namespace` the instance's."""
    by_name: dict[str, list[Ref]] = {}
    for ref in stale:
        by_name.setdefault(ref.name, []).append(ref)
    problems = [
        f"{path} still holds {listing(held)}, which 'exclusive' would delete, because 'src' does not include that "
        "file. Move it back or add it to 'src'. If the deletion is meant, remove the file."
        for path, text in _possible_manifests(sources)
        if (held := _held(path, text, by_name, namespace))
    ]
    problems += [
        f"{path} holds no manifest, and 'exclusive' would delete {listing(stale)}. Restore its content. "
        "If the deletion is meant, remove it, also from 'src' if that names it."
        for path in (*sources.empty_folders, *(file for file in by_file if not by_file[file]))
    ]
    if problems:
        raise InvalidInput(summary(problems), errors=problems)


def _possible_manifests(sources: Sources) -> Iterator[tuple[str, str]]:
    """The path and text of each file that `src` leaves out, if it may be a manifest."""
    for path in sources.left_out():
        is_named_so = _has_manifest_ending(path)
        # Editors keep their copies hidden, under other endings.
        if path.lower().endswith(_PROSE) or (os.path.basename(path).startswith(".") and not is_named_so):
            continue
        try:
            text = decode(read_bytes(path, MAX_FILE_BYTES if is_named_so else _MAX_OTHER_BYTES), path)
        except InvalidInput:
            continue
        if "argoproj.io" in text or (is_named_so and ("resourceVersion" in text or not text.strip())):
            yield path, text


def _held(path: str, text: str, stale: Mapping[str, list[Ref]], namespace: str) -> list[Ref]:
    try:
        if defined := [ref_of(manifest, namespace) for manifest in read_manifests(text, path, _checked)]:
            return [ref for ref in defined if ref in stale.get(ref.name, ())]
    except InvalidInput:
        pass
    # Of a damaged or emptied file, only names are left to go by.
    names = {os.path.basename(path).rpartition(".")[0], *_NAME.findall(text)}
    return [ref for name in sorted(names) for ref in stale.get(name, ())]
