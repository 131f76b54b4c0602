"""Argo CD's patterns for names, namespaces and URLs."""

from __future__ import annotations

import re
from functools import lru_cache

_GLOB_PART = re.compile(r"\\.|\*\*|\[[^\]]+\]|.", re.DOTALL)


def matches_namespace(pattern: str, namespace: str, *, in_doubt: bool = False) -> bool:
    """A name, a glob, or a regular expression between slashes. Python cannot read all of those that Argo CD can."""
    if not (len(pattern) > 1 and pattern.startswith("/") and pattern.endswith("/")):
        return glob_matches(pattern, namespace)
    try:
        return re.search(pattern[1:-1], namespace) is not None
    except re.error:
        return in_doubt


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
