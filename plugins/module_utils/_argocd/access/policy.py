"""Argo CD's RBAC policy as text: reading it as Argo CD does, and the block that `admin_groups` keeps in it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise

from ..._kube.errors import InvalidInput

ADMIN_ROLE = "role:admin"
READONLY_ROLE = "role:readonly"
BUILT_IN_ROLES = (ADMIN_ROLE, READONLY_ROLE)

_BEGIN = "# BEGIN gitops.argocd admin_groups"
_END = "# END gitops.argocd admin_groups"
_MARK = re.compile(rf"^({re.escape(_BEGIN)}|{re.escape(_END)})[ \r]*$\n?", re.MULTILINE)

# One field as Go's CSV reader takes it. Python's accepts stray quotes that make Argo CD refuse the whole policy.
_FIELD = re.compile(r'\s*(?!\s)(?:"((?:[^"]|"")*)"|([^",]*))(,|\Z)')
_FORMS = {"p": "p, SUBJECT, RESOURCE, ACTION, OBJECT, allow", "g": "g, USER-OR-GROUP, ROLE"}


def is_policy_key(key: str) -> bool:
    return key.startswith("policy.") and key.endswith(".csv")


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


def _block_in(text: str) -> slice | None:
    """A first mark that has lost its second one encloses nothing."""
    for first, second in pairwise(_MARK.finditer(text)):
        if (first[1], second[1]) == (_BEGIN, _END):
            return slice(first.start(), second.end())
    return None


def combined_policy(stored: str, policy: str | None, admin_groups: Sequence[str] | None) -> str:
    """`stored` with each stated part replaced, and the other left as it is."""
    found = _block_in(stored)
    block = stored[found] if found else ""
    if admin_groups is not None:
        lines = "".join(_admin_line(group) for group in dict.fromkeys(admin_groups))
        block = f"{_BEGIN}\n{lines}{_END}\n" if lines else ""
    text = stored if policy is None else policy
    if place := _block_in(text):
        return text if admin_groups is None else text[: place.start] + block + text[place.stop :]
    return f"{text}\n{block}" if block and text and not text.endswith("\n") else text + block
