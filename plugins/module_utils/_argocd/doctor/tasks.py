"""Tasks for a person to read, paste and run. Each adds to what is there, so none undoes another."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from ..._kube.objects import Object, stated
from .applications import App

# Ansible would evaluate the first three. The last is a login in a URL, which the result masks.
_UNSAFE = re.compile(r"\{\{|\{%|\{#|://[^/\s]*:[^/\s]*@|https?://[^/\s]*@")
_PLAIN_NAME = re.compile(r"[-\w.:/@~ \[\]]+", re.ASCII)

CONTEXTS, CREDENTIALS, HOST_KEYS = "cluster_contexts", "repository_credentials", "ssh_host_keys"
_MAPS = {
    CONTEXTS: "each cluster's name to an admin's kubeconfig context",
    CREDENTIALS: "each URL to its 'credentials'",
    HOST_KEYS: "each host to its lines of known_hosts",
}


class Variable(str):
    """A template of our own, for a value that only the user has."""


def variable(name: str) -> Variable:
    return Variable(f"{{{{ {name} }}}}")


def entry_of(mapping: str, key: str) -> Variable | None:
    """An entry of a map that the user defines."""
    return variable(f"{mapping}['{key}']") if _PLAIN_NAME.fullmatch(key) and not _UNSAFE.search(key) else None


def task(title: str, module: str, /, **options: Any) -> Object | None:
    """None if text from the cluster would not survive being pasted."""
    whole = {"name": title, f"gitops.argocd.{module}": stated(**options)}
    is_unsafe = any(_UNSAFE.search(text) for text in _texts(whole) if not isinstance(text, Variable))
    return None if is_unsafe else whole


def variables_note(tasks: list[Object]) -> str:
    """What to add to a fix whose tasks need a variable."""
    templates = [text for text in _texts(tasks) if isinstance(text, Variable)]
    used = [name for name in _MAPS if any(text.startswith(f"{{{{ {name}[") for text in templates)]
    return "".join(f" The tasks need the variable {name}, a map from {_MAPS[name]}." for name in used)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)


def name_for(content: Any) -> str:
    """Another content gives another name, so a later grant never replaces an earlier one."""
    return f"doctor-{hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]}"


def edit_application(title: str, namespace: str, app: App, **options: Any) -> Object | None:
    """None for an Application whose edit would be reverted."""
    if app.manager:
        return None
    place = {"namespace": namespace, "app_namespace": _elsewhere(namespace, app.ref.namespace)}
    return task(title, "application", **place, name=app.ref.name, strategy="merge", **options)


def operate(action: str, namespace: str, apps: Iterable[App], **options: Any) -> list[Object | None]:
    names: dict[str | None, list[str]] = defaultdict(list)
    for app in dict.fromkeys(apps):
        names[app.ref.namespace].append(app.ref.name)
    tasks = []
    for home, group in names.items():
        place = {"namespace": namespace, "app_namespace": _elsewhere(namespace, home)}
        if len(group) == 1:
            title = f"{action.capitalize()} {group[0]}"
            tasks.append(task(title, "application_sync", **place, name=group[0], action=action, **options))
        else:
            title = f"{action.capitalize()} {len(group)} Applications"
            looped = task(title, "application_sync", **place, name=variable("item"), action=action, **options)
            tasks.append(looped and {**looped, "loop": group})
    return tasks


def _elsewhere(namespace: str, home: str | None) -> str | None:
    return None if home == namespace else home
