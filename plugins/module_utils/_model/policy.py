"""Argo CD's RBAC policy: how it is read, what its lines do together, and which of them do nothing."""

from __future__ import annotations

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from .._base.errors import InvalidInput, suggestion

ADMIN_ROLE = "role:admin"
READONLY_ROLE = "role:readonly"
BUILT_IN_ROLES = (ADMIN_ROLE, READONLY_ROLE)

_BEGIN = "# BEGIN gitops.argocd admin_groups"
_END = "# END gitops.argocd admin_groups"
_MARK = re.compile(rf"^({re.escape(_BEGIN)}|{re.escape(_END)})[ \r]*$\n?", re.MULTILINE)

# One field as Go's CSV reader takes it. Python's accepts stray quotes that make Argo CD refuse the whole policy.
_FIELD = re.compile(r'\s*(?!\s)(?:"((?:[^"]|"")*)"|([^",]*))(,|\Z)')
_FORMS = {"p": "p, SUBJECT, RESOURCE, ACTION, OBJECT, allow", "g": "g, USER-OR-GROUP, ROLE"}

_NOT_READABLE = ("exec", "extensions")


class Questions(NamedTuple):
    """Those about one resource."""

    actions: tuple[str, ...]
    objects: tuple[str, ...]
    advice: str


_CRUD = ("get", "create", "update", "delete")
UPDATE_RESOURCE = "update/<name?>/<Kind>/<name?>/<any>"
DELETE_RESOURCE = "delete/<name?>/<Kind>/<name?>/<any>"
_RUN_ACTION = "action/<name?>/<Kind>/<any>"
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
_BUILT_IN = [
    *(["p", READONLY_ROLE, name, "get", "*", "allow"] for name in QUESTIONS if name not in _NOT_READABLE),
    *(["p", ADMIN_ROLE, name, "*", "*", "allow"] for name in QUESTIONS if name != "extensions"),
    ["g", ADMIN_ROLE, READONLY_ROLE],
]
_LONGEST_QUOTE = 100
_MOST_SUGGESTIONS = 200

SHUT_OUT = (
    "With the match mode regex, Argo CD's built-in roles give no right at all, so {} would get nothing. "
    "Use the mode glob, or define roles of your own."
)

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
ACTION_NAMES = {
    UPDATE_RESOURCE: "update/GROUP/Kind/NAMESPACE/NAME",
    DELETE_RESOURCE: "delete/GROUP/Kind/NAMESPACE/NAME",
    _RUN_ACTION: "action/GROUP/Kind/ACTION",
}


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


class Fault(NamedTuple):
    line: int
    # The cause, then the fix.
    text: str
    # It was meant to forbid something, which stays allowed.
    is_denial: bool

    def __str__(self) -> str:
        return f"Line {self.line} of the policy has no effect: {self.text}"


class Policy:
    """The data of argocd-rbac-cm, with the roles of any projects. A key that Argo CD cannot load is left out."""

    def __init__(self, data: Mapping[str, str], project_lines: Iterable[str] = ()) -> None:
        self.default_role = data.get("policy.default", "")
        self.is_regex = data.get("policy.matchMode") == "regex"
        texts = [*(text for key, text in data.items() if is_policy_key(key)), *project_lines]
        self.lines = [fields for text in texts for fields in _loaded(text)]
        self._roles: dict[str, list[str]] = defaultdict(list)
        self._holders: dict[str, list[str]] = defaultdict(list)
        for holder, role in (fields[1:] for fields in (*_BUILT_IN, *self.lines) if fields[0] == "g"):
            self._roles[holder].append(role)
            self._holders[role].append(holder)
        self._rules = [fields for fields in self.lines if fields[0] == "p"]

    def granted(self, resource: str, action: str) -> set[str]:
        """The subjects whose own lines allow this on some object."""
        return {
            fields[1]
            for fields in self._rules
            if fields[5] == "allow" and self._matches(fields[2], resource) and self._matches(fields[3], action)
        }

    def lacking(self, subjects: Iterable[str], resource: str, action: str) -> list[str]:
        """Those of `subjects` that get this right from nowhere, and whose holders do not either."""
        built_in = BUILT_IN_ROLES if action == "get" else (ADMIN_ROLE,)
        having = _reach(self._holders, {*self.granted(resource, action), *built_in})
        return [] if self.default_role in having else sorted(set(subjects) - _reach(self._roles, having))

    @cached_property
    def defined(self) -> set[str]:
        """The subjects that have rules, their own or a role's."""
        return _reach(self._holders, {*BUILT_IN_ROLES, *(fields[1] for fields in self._rules)})

    def shut_out(self) -> set[str]:
        """The built-in roles are written as globs. As regular expressions they are broken, and fail every request."""
        if not self.is_regex:
            return set()
        holders = {fields[1] for fields in self.lines if fields[0] == "g" and fields[2] in BUILT_IN_ROLES}
        return holders | ({"the default role"} if self.default_role in BUILT_IN_ROLES else set())

    def faults(self, text: str, namespace: str) -> Iterator[Fault]:
        """The lines of `text`, a part of this policy, that Argo CD loads and that change none of its answers."""
        for number, fields in parse_policy(text):
            is_denial = fields[0] == "p" and "deny" in fields[5].lower()
            yield from (Fault(number, problem, is_denial) for problem in self._problems(fields, namespace))

    def _problems(self, fields: list[str], namespace: str) -> list[str]:
        if padded := [field for field in fields if field != field.strip()]:
            return [f"the space is part of {_quoted(padded[0])}. Remove it."]
        if "*" in fields[1]:
            return [f"{_quoted(fields[1])} is taken as one name, not as a pattern. Name each user, group or role."]
        if fields[0] == "g":
            return list(self._undefined(fields[2]))
        problems = list(self._unmatched(fields[2], fields[3], fields[4], namespace))
        if fields[5] not in ("allow", "deny"):
            problems.append(f"it must end in 'allow' or 'deny', not {_quoted(fields[5])}.")
        return problems or list(self._outweighed(fields))

    def _undefined(self, role: str) -> Iterator[str]:
        # A project defines its own roles.
        if role not in self.defined and not role.startswith("proj:"):
            known = self.defined if len(self.defined) <= _MOST_SUGGESTIONS else BUILT_IN_ROLES
            roles = [name for name in known if name.startswith("role:")]
            yield f"no line gives {_quoted(role)} a right. {suggestion(role, roles)}"

    def _unmatched(self, resource: str, action: str, target: str, namespace: str) -> Iterator[str]:
        if self.is_regex and (broken := [one for one in (resource, action, target) if one.startswith("*")]):
            yield f"{_quoted(broken[0])} is not a regular expression, and the match mode is regex. Write '.*' for '*'."
            return
        names = [name for name in QUESTIONS if self._matches(resource, name)]
        if not names:
            yield f"Argo CD does not know {_quoted(resource)}. {suggestion(resource, QUESTIONS)}"
        asked = [QUESTIONS[name] for name in names or QUESTIONS]
        fitting = [one for one in asked if any(self._matches(action, template) for template in one.actions)]
        if not fitting:
            actions = {ACTION_NAMES.get(template, template) for one in asked for template in one.actions}
            yield f"{_quoted(resource)} has no action {_quoted(action)}. {suggestion(action, actions)}"
        elif not any(self._matches(target, template) for one in fitting for template in one.objects):
            yield f"{_quoted(target)} matches none of {_quoted(resource)}. {fitting[0].advice}"
        elif _names_namespace(target, namespace) and all("<name>/<name>" in one.objects for one in fitting):
            yield f"Argo CD leaves its own namespace out of names. Remove '{namespace}/' from {_quoted(target)}."

    def _outweighed(self, fields: list[str]) -> Iterator[str]:
        subject, resource, action, target, effect = fields[1:]
        if effect == "allow" and action == "sync" and subject in self._blind:
            yield f"a sync first reads the Application, which {_quoted(subject)} may not. Allow 'get' as well."
        covering = ((a, b, c) for a in (resource, "*") for b in (action, "*") for c in (target, "*", "*/*"))
        if effect == "deny" and not self._by_default.isdisjoint(covering):
            yield (
                f"the default role {_quoted(self.default_role)} allows this, and no 'deny' takes that back. "
                "Choose a default role without this right."
            )

    @cached_property
    def _blind(self) -> set[str]:
        return set(self.lacking(self.granted("applications", "sync"), "applications", "get"))

    @cached_property
    def _by_default(self) -> set[tuple[str, ...]]:
        """What everyone may do for certain."""
        roles = _reach(self._roles, {self.default_role}) if self.default_role and not self.is_regex else set()
        rules = [fields for fields in (*_BUILT_IN, *self._rules) if fields[0] == "p" and fields[1] in roles]
        return set() if any(fields[5] != "allow" for fields in rules) else {tuple(fields[2:5]) for fields in rules}

    def _matches(self, pattern: str, template: str) -> bool:
        return can_match(regex_as_glob(pattern) if self.is_regex else pattern, template)


def _names_namespace(target: str, namespace: str) -> bool:
    return target.split("/")[1:-1] == [namespace] and not set(target) & set("{[|")


def _loaded(text: str) -> list[list[str]]:
    try:
        return [fields for number, fields in parse_policy(text)]
    except InvalidInput:
        return []


def _reach(edges: Mapping[str, list[str]], starts: set[str]) -> set[str]:
    reached, pending = set(starts), list(starts)
    while pending:
        new = set(edges.get(pending.pop(), ())) - reached
        reached |= new
        pending += new
    return reached


def _quoted(field: str) -> str:
    return repr(field[:_LONGEST_QUOTE])


def _form(text: str) -> Form:
    parts = re.findall(r"<\w+\??>|.", text)
    return tuple(step for part in parts for step in _PARTS.get(part, ((frozenset(part), False),)))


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
