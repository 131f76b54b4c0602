"""Kubeconfig files, merged by kubectl's rules into one finished context."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

from .documents import load_one
from .errors import InvalidInput, listing, suggestion
from .objects import Object, clone
from .runtime import Runtime
from .text import check_path, read_text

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
    key = id(source) if isinstance(source, dict) else source
    if key not in runtime.kubeconfigs:
        # Keeping the map keeps its id from being used again.
        runtime.kubeconfigs[key] = (source, read_files(source, runtime))
    return list(runtime.kubeconfigs[key][1])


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
