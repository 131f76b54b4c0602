"""What the lines of a policy do together, and which of them do nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ..._kube.errors import InvalidInput, suggestion
from .policy import ADMIN_ROLE, BUILT_IN_ROLES, READONLY_ROLE, is_policy_key, parse_policy
from .policy_patterns import ACTION_NAMES, QUESTIONS, can_match, regex_as_glob

_NOT_READABLE = ("exec", "extensions")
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
