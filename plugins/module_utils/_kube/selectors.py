"""Label selectors, evaluated locally."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .errors import InvalidInput
from .names import check_key, check_label_value

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")
_EXISTS = re.compile(r"(!?)\s*([^\s!=(),]+)")
_EQUALS = re.compile(r"([^\s!=(),]+)\s*(==|=|!=)\s*(\S*)")
_IN_SET = re.compile(r"([^\s!=(),]+)\s+(in|notin)\s*\(([^()]*)\)")


@dataclass(frozen=True)
class Requirement:
    key: str
    values: tuple[str, ...] | None  # None asks only whether the key exists.
    negated: bool = False

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = self.key in labels and (self.values is None or labels[self.key] in self.values)
        return found != self.negated


@dataclass(frozen=True)
class Selector:
    requirements: tuple[Requirement, ...]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.holds(labels) for requirement in self.requirements)


def parse_selector(text: str) -> Selector:
    """kubectl's syntax. An empty selector is refused: from an empty variable, it would choose everything."""
    return Selector(tuple(_requirement(part.strip(), text) for part in _COMMA_OUTSIDE_BRACKETS.split(text)))


def _requirement(part: str, text: str) -> Requirement:
    what = f"selector {text!r}"
    if match := _EXISTS.fullmatch(part):
        return Requirement(check_key(match[2], what), None, negated=bool(match[1]))
    if match := _EQUALS.fullmatch(part) or _IN_SET.fullmatch(part):
        values = tuple(check_label_value(value.strip(), what) for value in match[3].split(","))
        return Requirement(check_key(match[1], what), values, negated=match[2] in ("!=", "notin"))
    raise InvalidInput(f"{what} is not a label selector. Write it like 'env=pro,tier in (a,b),!legacy'.")


def label_selector(fields: Mapping[str, Any] | None) -> Selector:
    """The form inside objects, with matchLabels and matchExpressions."""
    fields = fields or {}
    requirements = [Requirement(key, (value,)) for key, value in (fields.get("matchLabels") or {}).items()]
    for expression in fields.get("matchExpressions") or []:
        operator = expression.get("operator")
        values = tuple(expression.get("values") or ()) if operator in ("In", "NotIn") else None
        requirements.append(Requirement(expression.get("key", ""), values, operator in ("NotIn", "DoesNotExist")))
    return Selector(tuple(requirements))
