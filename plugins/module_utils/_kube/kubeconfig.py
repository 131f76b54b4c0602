"""Kubeconfig files, merged by kubectl's rules into one finished context."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._base.documents import load_one
from .._base.errors import InvalidInput, listing, suggestion
from .._base.fields import Object, clone
from .._base.files import check_path, read_text
from .._base.runtime import Runtime

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class Context:
    name: str
    cluster: Object
    user: Object = field(repr=False)


@dataclass(frozen=True)
class ConfigFile:
    origin: str
    current: str
    entries: dict[str, dict[str, Object]] = field(repr=False)


def load_context(source: str | Object | None, name: str | None, runtime: Runtime) -> Context:
    """`source` is a map, a path or a list of paths as in KUBECONFIG. None means the environment's."""
    try:
        files = _read_once(source, runtime)
    except InvalidInput as error:
        raise InvalidInput(f"Cannot look up the context '{name}'. {error}" if name else str(error)) from None
    if not name and isinstance(source, str) and not _is_text(source):
        # kubectl passes over a missing file, and so would take the current context of the next.
        for path in _paths(source, runtime):
            if not os.path.exists(path):
                raise InvalidInput(f"No kubeconfig exists at {path}. Correct 'kubeconfig', or set 'context'.")
    origins = ", ".join(file.origin for file in files)
    contexts = {context for file in files for context in file.entries["context"]}
    name = name or next((file.current for file in files if file.current), None)
    if not name:
        raise InvalidInput(f"No current context is set in {origins}. Set 'context'. {suggestion('', contexts)}".strip())
    if name not in contexts:
        raise InvalidInput(f"Context '{name}' is not in {origins}. {suggestion(name, contexts)}".strip())
    home = next(file for file in files if name in file.entries["context"])
    return Context(name, _member(files, home, name, "cluster"), _member(files, home, name, "user"))


def _member(files: list[ConfigFile], home: ConfigFile, context: str, section: str) -> Object:
    name = str(home.entries["context"][context].get(section) or "")
    if section == "user" and not name:
        return {}
    first = next((file for file in files if name in file.entries[section]), None)
    if first is None:
        raise InvalidInput(f"Context '{context}' in {home.origin} names the {section} '{name}', which is not defined.")
    entry = first.entries[section][name]
    # kubectl would take the first file's entry, and so send one cluster's token to another.
    if home.entries[section].get(name, entry) != entry:
        raise InvalidInput(
            f"Context '{context}' is ambiguous: {first.origin} and {home.origin} define different {section}s called "
            f"'{name}'. Rename one, or combine the files with the filter gitops.argocd.merge_kubeconfigs."
        )
    return entry


def _read_once(source: str | Object | None, runtime: Runtime) -> list[ConfigFile]:
    """Each of hundreds of targets may be a context of the same file."""
    key = (_read_once, id(source) if isinstance(source, dict) else source)
    # Keeping the map keeps its id from being used again.
    return list(runtime.once(key, lambda: (source, read_files(source, runtime)))[1])


def source_name(source: str | Object) -> str:
    """For messages: its paths, or only its servers if it is given whole, with its credentials."""
    if file := _inline(source, ""):
        return listing(str(cluster.get("server")) for cluster in file.entries["cluster"].values())
    check_path(str(source))
    return str(source)


def _inline(source: str | Object | None, folder: str) -> ConfigFile | None:
    if isinstance(source, dict):
        return _parse(clone(source), "the kubeconfig map", folder)
    if source and _is_text(source):
        return _parse(load_one(source, "the kubeconfig text"), "the kubeconfig text", folder)
    return None


def _is_text(source: str) -> bool:
    return "\n" in source or source.lstrip().startswith("{")


def _paths(listed: str, runtime: Runtime) -> list[str]:
    check_path(listed)
    return list(dict.fromkeys(runtime.path(path) for path in listed.split(os.pathsep) if path))


def read_files(source: str | Object | None, runtime: Runtime) -> list[ConfigFile]:
    if file := _inline(source, runtime.path(".")):
        return [file]
    paths = _paths(str(source or runtime.env.get("KUBECONFIG") or "~/.kube/config"), runtime)
    found = [path for path in paths if os.path.exists(path)]
    if not found:
        raise InvalidInput(
            f"No kubeconfig exists at {', '.join(paths)}. Set 'kubeconfig' or KUBECONFIG, or 'host' and 'api_key', "
            "or 'in_cluster: true' in a pod."
        )
    return [_parse(load_one(read_text(path), path), path, os.path.dirname(path)) for path in found]


def _parse(config: Any, origin: str, folder: str) -> ConfigFile:
    config = {} if config is None else config
    if not isinstance(config, dict):
        raise InvalidInput(f"{origin} is not a kubeconfig: it should be a map with clusters, users and contexts.")
    entries = {section: _entries(config, section, origin, folder) for section in ("cluster", "user", "context")}
    return ConfigFile(origin, str(config.get("current-context") or ""), entries)


def _entries(config: Object, section: str, origin: str, folder: str) -> dict[str, Object]:
    malformed = InvalidInput(f"{origin} is not a kubeconfig: '{section}s' should list maps with name and {section}.")
    items = config.get(f"{section}s") or []
    if not isinstance(items, list):
        raise malformed
    entries = {}
    for item in items:
        if not isinstance(item, dict) or not isinstance(item.get(section) or {}, dict):
            raise malformed
        name = str(item.get("name") or "")
        if name in entries:
            raise InvalidInput(f"{origin} defines the {section} '{name}' twice. Remove one.")
        entries[name] = anchor_paths(item.get(section) or {}, folder)
    return entries


def anchor_paths(entry: Object, folder: str) -> Object:
    """Relative paths count from the file that defines the entry."""
    for key in _PATH_FIELDS:
        if entry.get(key):
            entry[key] = os.path.normpath(os.path.join(folder, str(entry[key])))
    plugin = entry.get("exec")
    if isinstance(plugin, dict) and os.sep in str(plugin.get("command")):
        plugin["command"] = os.path.normpath(os.path.join(folder, str(plugin["command"])))
    return entry


@dataclass(frozen=True)
class NamedKubeconfig:
    file: ConfigFile
    # A new name for the file's current context.
    alias: str | None = None


def merge_files(sources: Sequence[NamedKubeconfig]) -> Object:
    merged: dict[str, dict[str, Object]] = {"cluster": {}, "user": {}, "context": {}}
    contexts = [_contexts(source, merged) for source in sources]
    meanings = {(name, entry.get("cluster"), entry.get("user")) for own in contexts for name, entry in own.items()}
    uses = Counter(name for name, _cluster, _user in meanings)
    current = None
    for source, own in zip(sources, contexts, strict=True):
        for name, entry in own.items():
            final = name if uses[name] == 1 or name == source.alias else _qualified(source, name)
            if merged["context"].setdefault(final, entry) != entry:
                raise InvalidInput(
                    f"Several kubeconfigs have a context '{name}', {source.file.origin} among them. "
                    "Give the filter a map from a new name to each kubeconfig."
                )
            if current is None and name == (source.alias or source.file.current):
                current = final
    lists = {
        f"{section}s": [{"name": name, section: entry} for name, entry in entries.items()]
        for section, entries in merged.items()
    }
    return {"apiVersion": "v1", "kind": "Config", **lists, "current-context": current or ""}


def _qualified(source: NamedKubeconfig, name: str) -> str:
    """No file keeps a contested name: with it, the order of the files would choose the cluster."""
    return f"{name}@{source.file.entries['context'][name].get('cluster')}"


def _contexts(source: NamedKubeconfig, merged: dict[str, dict[str, Object]]) -> dict[str, Object]:
    """Adds the file's clusters and users to `merged`, and returns its contexts with their new names for them."""
    file = source.file
    names = {
        section: {name: _add(merged[section], name, entry) for name, entry in file.entries[section].items()}
        for section in ("cluster", "user")
    }
    contexts = {}
    for name, entry in file.entries["context"].items():
        contexts[name] = dict(entry)
        for section in (section for section in names if entry.get(section)):
            if str(entry[section]) not in names[section]:
                raise InvalidInput(
                    f"Context '{name}' in {file.origin} names the {section} '{entry[section]}', which it does not "
                    "define. Each kubeconfig must be complete in itself."
                )
            contexts[name][section] = names[section][str(entry[section])]
    if source.alias:
        chosen = file.current or (next(iter(contexts)) if len(contexts) == 1 else "")
        if chosen not in contexts:
            raise InvalidInput(f"The kubeconfig for '{source.alias}' has no current context. Set 'current-context'.")
        if source.alias in contexts and source.alias != chosen:
            raise InvalidInput(f"'{source.alias}' is another context than the current one of {file.origin}. Rename it.")
        contexts[source.alias] = contexts.pop(chosen)
    return contexts


def _add(entries: dict[str, Object], name: str, entry: Object) -> str:
    """The name under which the entry is kept: its own, or that with a number."""
    free, number = name, 1
    while entries.setdefault(free, entry) != entry:
        number += 1
        free = f"{name}-{number}"
    return free
