"""Argo CD's RBAC policy as text: reading it as Argo CD does, and the block that `admin_groups` keeps in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ..._kube.errors import InvalidInput, suggestion

ADMIN_ROLE = "role:admin"
BUILT_IN_ROLES = (ADMIN_ROLE, "role:readonly")

_BEGIN = "# BEGIN gitops.argocd admin_groups"
_END = "# END gitops.argocd admin_groups"
_BLOCK = re.compile(rf"^{re.escape(_BEGIN)}\n.*?^{re.escape(_END)}$\n?", re.MULTILINE | re.DOTALL)

# One field as Go's CSV reader takes it. Python's accepts stray quotes that make Argo CD refuse the whole policy.
_FIELD = re.compile(r'\s*(?:"((?:[^"]|"")*)"|([^",]*))(,|\Z)')
_FORMS = {"p": "p, SUBJECT, RESOURCE, ACTION, OBJECT, allow", "g": "g, USER-OR-GROUP, ROLE"}
_RESOURCES = (
    *("applications", "applicationsets", "clusters", "projects", "repositories", "write-repositories"),
    *("certificates", "accounts", "gpgkeys", "logs", "exec", "extensions"),
)
_ACTIONS = ("get", "create", "update", "delete", "sync", "override", "action", "invoke")
_PLAIN_WORD = re.compile(r"[\w-]*")


def parse_policy(text: str) -> list[tuple[int, list[str]]]:
    """The number and the fields of each rule. Raises for a line that would make Argo CD drop the whole policy."""
    rules = []
    for number, line in enumerate((line.strip() for line in text.split("\n")), start=1):
        if not line or line.startswith("#"):
            continue
        fields = _fields(line)
        if fields is None:
            problem = "has a stray quote. Put quotes around a whole field, and double those inside it"
        elif fields[0] not in _FORMS:
            problem = "must start with 'p,', 'g,' or '#'"
        elif len(fields) != _FORMS[fields[0]].count(",") + 1:
            problem = f"has {len(fields)} fields. Write it as '{_FORMS[fields[0]]}'"
        else:
            rules.append((number, fields))
            continue
        raise InvalidInput(f"Line {number} of the policy, {line[:200]!r}, {problem}. Argo CD would load none of it.")
    return rules


def _fields(line: str) -> list[str] | None:
    fields, position = [], 0
    while match := _FIELD.match(line, position):
        fields.append(match[2] if match[1] is None else match[1].replace('""', '"'))
        if not match[3]:
            return fields
        position = match.end()
    return None


def ineffective_lines(text: str) -> Iterator[str]:
    """Rules that Argo CD loads and that can never match."""
    for number, fields in parse_policy(text):
        place = f"Line {number} of the policy has no effect:"
        if padded := [field for field in fields if field != field.strip()]:
            yield f"{place} the space is part of {padded[0]!r}. Remove it."
        elif fields[0] == "p":
            for value, known in ((fields[2], _RESOURCES), (fields[3], _ACTIONS)):
                if _PLAIN_WORD.fullmatch(value) and value not in known:
                    yield f"{place} Argo CD does not know '{value}'. {suggestion(value, known)}"
            if fields[5] not in ("allow", "deny"):
                yield f"{place} it must end in 'allow' or 'deny', not {fields[5]!r}."


def administrators(text: str) -> set[str]:
    try:
        return {fields[1] for number, fields in parse_policy(text) if fields[0] == "g" and fields[2] == ADMIN_ROLE}
    except InvalidInput:
        return set()


def check_group(group: str) -> None:
    if not group or group != group.strip() or not group.isprintable():
        raise InvalidInput(
            f"admin_groups: {group!r} is empty, has a space at one end, or holds a control character. Correct it."
        )
    if group.startswith(("role:", "proj:")):
        raise InvalidInput(f"admin_groups: '{group}' is a role, so all who hold it would be admins. Name a group.")


def _admin_line(group: str) -> str:
    field = '"' + group.replace('"', '""') + '"' if "," in group or '"' in group else group
    return f"g, {field}, {ADMIN_ROLE}\n"


def combined_policy(stored: str, policy: str | None, admin_groups: Sequence[str] | None) -> str:
    """`stored` with each stated part replaced, and the other left as it is."""
    found = _BLOCK.search(stored)
    block = found[0] if found else ""
    if admin_groups is not None:
        lines = "".join(_admin_line(group) for group in dict.fromkeys(admin_groups))
        block = f"{_BEGIN}\n{lines}{_END}\n" if lines else ""
    text = stored if policy is None else policy
    if place := _BLOCK.search(text):
        return text if admin_groups is None else text[: place.start()] + block + text[place.end() :]
    return f"{text}\n{block}" if block and text and not text.endswith("\n") else text + block
