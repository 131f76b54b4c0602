"""Kubernetes' rules for names, labels and label selectors, applied before any request."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._base.errors import InvalidInput
from .._base.problems import Problems

_DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_WORD = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_NAMESPACE = re.compile(_DNS_LABEL)
_NAME = re.compile(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*")
_KEY = re.compile(rf"({_NAME.pattern}/)?{_WORD}")
_LABEL_VALUE = re.compile(f"({_WORD})?")
_DATA_KEY = re.compile(r"[-._a-zA-Z0-9]{1,253}")

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")
_EXISTS = re.compile(r"(!?)\s*([^\s!=(),]+)")
_EQUALS = re.compile(r"([^\s!=(),]+)\s*(==|=|!=)\s*(\S*)")
_IN_SET = re.compile(r"([^\s!=(),]+)\s+(in|notin)\s*\(([^()]*)\)")


def is_data_key(text: str) -> bool:
    """Of a ConfigMap or a Secret."""
    return bool(_DATA_KEY.fullmatch(text))


def is_name(text: str) -> bool:
    return len(text) <= 253 and bool(_NAME.fullmatch(text))


def check_name(name: str, what: str = "name") -> str:
    if not is_name(name):
        raise InvalidInput(
            f"{what} {name!r} is not a Kubernetes name. Use at most 253 lower-case letters, digits, '-' and '.', "
            "with a letter or digit at each end."
        )
    return name


def check_namespace(name: str, what: str = "namespace") -> str:
    if len(name) > 63 or not _NAMESPACE.fullmatch(name):
        raise InvalidInput(
            f"{what} {name!r} is not a namespace name. Use at most 63 lower-case letters, digits and '-', "
            "with a letter or digit at each end."
        )
    return name


def check_key(key: str, what: str) -> str:
    if len(key) > 317 or not _KEY.fullmatch(key):
        raise InvalidInput(
            f"{what}: {key!r} is not a valid key. Use at most 63 letters, digits, '-', '_' and '.', "
            "after an optional prefix such as 'example.com/'."
        )
    return key


def check_label_value(value: str, what: str) -> str:
    if not _LABEL_VALUE.fullmatch(value):
        raise InvalidInput(
            f"{what}: {value!r} is not a valid label value. Use at most 63 letters, digits, '-', '_' and '.', "
            "with a letter or digit at each end."
        )
    return value


def as_text(value: Any, what: str) -> str:
    """A scalar as the text that its writer meant. A float has already lost that text: 1.10 arrives as 1.1."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        raise InvalidInput(f"{what} was read as the number {value}, which may not be what you wrote. Quote it.")
    raise InvalidInput(f"{what} must be text, not {'null' if value is None else 'a list or a map'}.")


def clean_annotations(given: Mapping[str, Any] | None, what: str = "annotations") -> dict[str, str | None]:
    """Valid keys with text values. Null stays, to remove its key."""
    with Problems() as problems:
        return {
            key: None if value is None else problems.check(as_text, value, f"{what}.{key}")
            for key, value in (given or {}).items()
            if problems.check(check_key, key, what)
        }


def clean_labels(given: Mapping[str, Any] | None, what: str = "labels") -> dict[str, str | None]:
    with Problems() as problems:
        labels = clean_annotations(given, what)
        for key, value in labels.items():
            problems.check(check_label_value, value or "", f"{what}.{key}")
        return labels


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
