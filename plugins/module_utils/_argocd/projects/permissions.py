"""Whether one AppProject permits a source or a destination. Global projects and scoped Secrets may permit more."""

from __future__ import annotations

import re
from functools import lru_cache

from ..._kube.objects import Object
from ..shapes import maps_at, text_at, texts_at

_GLOB_PART = re.compile(r"\\.|\*\*|\[[^\]]+\]|.", re.DOTALL)
_SCP_URL = re.compile(r"([^@/:]+@[^/:]+):")


def permits_source(spec: Object, url: str) -> bool:
    permitted = False
    for entry in texts_at(spec, "sourceRepos"):
        is_veto = entry.startswith("!")
        pattern = _normal_url(entry.removeprefix("!"))
        matches = pattern == "*" or glob_matches(pattern, _normal_url(url), "/")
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


def _normal_url(url: str) -> str:
    url = url.strip().lower()
    if scp := _SCP_URL.match(url):
        url = f"{scp[1]}/{url[scp.end() :]}"
    return url.removeprefix("ssh://").removesuffix(".git")


def glob_matches(pattern: str, text: str, separator: str = "") -> bool:
    """`*` stops at `separator`, `**` does not, and `{a,b}` is a choice. A broken pattern matches nothing."""
    expression = _compiled(pattern, separator)
    return bool(expression and expression.fullmatch(text))


@lru_cache(maxsize=1024)
def _compiled(pattern: str, separator: str) -> re.Pattern[str] | None:
    one = f"[^{re.escape(separator)}]" if separator else "."
    wildcards = {"**": ".*", "*": f"{one}*", "?": one, "{": "(?:"}
    parts, depth = [], 0
    for part in _GLOB_PART.findall(pattern):
        if part in wildcards:
            depth += part == "{"
            parts.append(wildcards[part])
        elif depth and part in (",", "}"):
            depth -= part == "}"
            parts.append("|" if part == "," else ")")
        elif part.startswith("[") and len(part) > 1:
            members = re.escape(part[1:-1].removeprefix("!")).replace("\\-", "-")
            parts.append(f"[^{members}]" if part[1] == "!" else f"[{members}]")
        else:
            parts.append(re.escape(part[-1]))
    try:
        return re.compile("".join(parts), re.DOTALL)
    except re.error:
        return None
