"""What Argo CD's server asks its policy, and whether a pattern can match any such question."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

# The texts of one form: for each step, its characters and whether it is taken once or any number of times.
Form: TypeAlias = "tuple[tuple[frozenset[str], bool], ...]"

_ANY = frozenset(map(chr, range(33, 127)))
_NAME = frozenset(string.ascii_lowercase + string.digits + ".-")
_WORD = frozenset(string.ascii_letters + string.digits + "._-")
_PARTS: dict[str, Form] = {
    "<name>": ((_NAME, False), (_NAME, True)),
    "<name?>": ((_NAME, True),),
    "<word>": ((_WORD, False), (_WORD, True)),
    "<Kind>": ((frozenset(string.ascii_uppercase), False), (_WORD, True)),
    "<any>": ((_ANY, False), (_ANY, True)),
    "<mark>": ((frozenset(".:/"), False),),
}
_GLOB_PART = re.compile(r"\\.|\[[^\[\]]+\]|.", re.DOTALL)
_REGEX_PART = re.compile(r"\.\*|\\[-./:]|.", re.DOTALL)
_REGEX_AS_GLOB = {".*": "*", ".": "?", "(": "{", ")": "}", "|": ","}


def _form(text: str) -> Form:
    parts = re.findall(r"<\w+\??>|.", text)
    return tuple(step for part in parts for step in _PARTS.get(part, ((frozenset(part), False),)))


class Questions(NamedTuple):
    """Those about one resource."""

    actions: tuple[str, ...]
    objects: tuple[str, ...]
    advice: str


UPDATE_RESOURCE = "update/<name?>/<Kind>/<name?>/<any>"
DELETE_RESOURCE = "delete/<name?>/<Kind>/<name?>/<any>"
_RUN_ACTION = "action/<name?>/<Kind>/<any>"
_CRUD = ("get", "create", "update", "delete")
_IN_PROJECT = (
    ("<name>/<name>", "<name>/<name>/<name>"),
    "Write PROJECT/NAME, or PROJECT/NAMESPACE/NAME outside Argo CD's namespace, in lower case.",
)
_REPOSITORY = Questions(_CRUD, ("<any><mark><any>",), "Write the repository's URL, or PROJECT/URL.")
_UNNAMED = Questions(("get", "create", "delete"), ("",), "It has no name, so write '*'.")
QUESTIONS = {
    "applications": Questions(
        (*_CRUD, "sync", "override", UPDATE_RESOURCE, DELETE_RESOURCE, _RUN_ACTION), *_IN_PROJECT
    ),
    "applicationsets": Questions(_CRUD, *_IN_PROJECT),
    "logs": Questions(("get",), *_IN_PROJECT),
    "exec": Questions(("create",), *_IN_PROJECT),
    "projects": Questions(_CRUD, ("<name>",), "Write the project's name alone, in lower case."),
    "clusters": Questions(_CRUD, ("<any>:<any>",), "Write the cluster's address, not its name, or PROJECT/ADDRESS."),
    "repositories": _REPOSITORY,
    "write-repositories": _REPOSITORY,
    "certificates": _UNNAMED,
    "gpgkeys": _UNNAMED,
    "accounts": Questions(("get", "update"), ("<word>",), "Write the account's name alone."),
    "extensions": Questions(("invoke",), ("<word>",), "Write the extension's name alone."),
}
ACTION_NAMES = {
    UPDATE_RESOURCE: "update/GROUP/Kind/NAMESPACE/NAME",
    DELETE_RESOURCE: "delete/GROUP/Kind/NAMESPACE/NAME",
    _RUN_ACTION: "action/GROUP/Kind/ACTION",
}


def regex_as_glob(expression: str) -> str:
    """A glob that matches at least what the expression does. Argo CD does not anchor it."""
    body = expression.removeprefix("^").removesuffix("$")
    parts, depth = [], 0
    for part in _REGEX_PART.findall(body):
        depth += (part == "(") - (part == ")")
        if part in _REGEX_AS_GLOB and depth >= (part == "|"):
            parts.append(_REGEX_AS_GLOB[part])
        elif part in "\\^$*+?[]{}|)":
            return "*"
        else:
            parts.append(f"\\{part[-1]}")
    start, end = "" if expression.startswith("^") else "*", "" if expression.endswith("$") else "*"
    return f"{start}{''.join(parts)}{end}"


@lru_cache(maxsize=4096)
def can_match(glob: str, template: str) -> bool:
    """Follows all the texts of the template at once, so the time grows with the glob's length alone."""
    form = _form(template)
    places = _with_skips(form, {0})
    # For each open brace: the places at which its choices start, and those at which they have ended.
    braces: list[tuple[set[int], set[int]]] = []
    for part in _GLOB_PART.findall(glob):
        if part == "[":
            return False
        if part == "{":
            braces.append((places, set()))
        elif braces and part == ",":
            braces[-1][1].update(places)
            places = braces[-1][0]
        elif braces and part == "}":
            places = places | braces.pop()[1]
        elif part == "*":
            places = set(range(min(places), len(form) + 1)) if places else places
        elif places:
            places = _with_skips(form, set(_after(form, places, _characters(part))))
    # Argo CD's library closes a brace that is left open.
    return any(len(form) in ends for ends in (places, *(brace[1] for brace in braces)))


def _after(form: Form, places: set[int], characters: frozenset[str]) -> Iterator[int]:
    for place in places - {len(form)}:
        allowed, repeats = form[place]
        if allowed is _ANY or allowed & characters:
            yield place if repeats else place + 1


def _with_skips(form: Form, places: set[int]) -> set[int]:
    for place in range(min(places, default=len(form)), len(form)):
        if place in places and form[place][1]:
            places.add(place + 1)
    return places


def _characters(part: str) -> frozenset[str]:
    if not part.startswith("["):
        return _ANY if part == "?" else frozenset(part[-1])
    members = part[1:-1].removeprefix("!")
    is_range = len(members) == 3 and members[1] == "-"
    listed = frozenset(one for one in _ANY if (members[0] <= one <= members[2] if is_range else one in members))
    return _ANY - listed if part[1] == "!" else listed
