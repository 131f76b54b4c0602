"""Several kubeconfigs as one, in which every context keeps its own cluster and user."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .errors import InvalidInput
from .kubeconfig import ConfigFile
from .objects import Object


@dataclass(frozen=True)
class Source:
    file: ConfigFile
    # A new name for the file's current context.
    alias: str | None = None


def merge_files(sources: Sequence[Source]) -> Object:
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


def _qualified(source: Source, name: str) -> str:
    """No file keeps a contested name: with it, the order of the files would choose the cluster."""
    return f"{name}@{source.file.entries['context'][name].get('cluster')}"


def _contexts(source: Source, merged: dict[str, dict[str, Object]]) -> dict[str, Object]:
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
