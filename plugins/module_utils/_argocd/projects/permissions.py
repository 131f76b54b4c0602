"""Whether one AppProject permits a source or a destination. Global projects and scoped Secrets may permit more."""

from __future__ import annotations

from ..._kube.objects import Object
from ..patterns import glob_matches
from ..repositories.urls import normal_url
from ..shapes import maps_at, text_at, texts_at


def permits_source(spec: Object, url: str) -> bool:
    permitted = False
    for entry in texts_at(spec, "sourceRepos"):
        is_veto = entry.startswith("!")
        pattern = normal_url(entry.removeprefix("!"))
        matches = pattern == "*" or glob_matches(pattern, normal_url(url), "/")
        if is_veto and matches:
            return False
        permitted = permitted or is_veto or matches
    return permitted


def permits_destination(spec: Object, server: str, name: str, namespace: str) -> bool:
    """`server` and `name` are those of the resolved cluster."""
    permitted = False
    for entry in maps_at(spec, "destinations"):
        names, servers, namespaces = (text_at(entry, key) for key in ("name", "server", "namespace"))
        by_name = bool(name) and _allows(names, name)
        by_server = bool(server) and _allows(servers, server)
        by_namespace = _allows(namespaces, namespace)
        if (by_name or by_server) and by_namespace:
            permitted = True
        elif (
            (names.startswith("!") and not by_name)
            or (servers.startswith("!") and not by_server and by_namespace)
            or (namespaces.startswith("!") and not by_namespace and by_server)
        ):
            return False
    return permitted


def _allows(pattern: str, text: str) -> bool:
    return not glob_matches(pattern[1:], text) if pattern.startswith("!") else glob_matches(pattern, text)
