"""Placeholders in a Prometheus query and in its URL. A value stays a value: it cannot alter what is around it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto

from .._base.errors import InvalidInput
from .._kube.endpoint import is_address
from .placeholders import Subject, fill, placeholders_in

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\r\n]*)
    |(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)
    |(?P<unclosed>["'`])
    |(?P<placeholder>\$\{[^{}]*\})
    |(?P<space>\s+)
    |[=!]~|\w+|.""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"""\\(?:([abfnrtv\\"'])|([0-3][0-7]{2})|(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6})|)""")
_SHORT_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
# No sign, which is an operator, and no leading zero, which means octal.
_NUMBER = re.compile(r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")
_DURATION = re.compile(r"(?:[0-9]+(?:ms|[smhdwy]))+")
_VARIABLE = re.compile(r"\$\{[^{}]*\}")
_REGEX_SYNTAX = re.compile(r"[\\.+*?()|\[\]{}^$]")
# A whole quotation, escape or class, or else the start of one that does not end.
_REGEX_PART = re.compile(r"\\Q.*?\\E|\\[^Q]|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*(?:\]|(\\?\Z))|(\\)", re.DOTALL)
_OPEN_REFERENCE = re.compile(r"\$\{?\w*\Z")

_HOST_LABEL = r"[A-Za-z0-9](?:[-A-Za-z0-9]*[A-Za-z0-9])?"
_DOMAIN = rf"{_HOST_LABEL}(?:\.{_HOST_LABEL})*"
_PATH_STEP = r"[A-Za-z0-9_][-A-Za-z0-9_.]*"


class _Reading(Enum):
    """How Prometheus reads a string's content."""

    TEXT = auto()
    REGEX = auto()
    REPLACEMENT = auto()


@dataclass
class _Bracket:
    function: str
    # Of a string that is only wrapped in parentheses.
    inherited: _Reading
    argument: int = 0

    @property
    def reading(self) -> _Reading:
        if self.function == "label_replace":
            return {2: _Reading.REPLACEMENT, 4: _Reading.REGEX}.get(self.argument, _Reading.TEXT)
        return self.inherited


def fill_query(query: str, subject: Subject) -> str:
    """Comments are left out, so a placeholder in one needs no value."""
    filled, previous = [], ""
    brackets = [_Bracket("", _Reading.TEXT)]
    for match in _TOKEN.finditer(query):
        token, kind = match[0], match.lastgroup
        if kind in ("comment", "space"):
            filled.append(token if kind == "space" else "")
            continue
        if kind == "unclosed":
            raise InvalidInput(f"A string that starts with {token} does not end. Close it.")
        if kind == "string":
            token = _fill_string(token, _Reading.REGEX if previous in ("=~", "!~") else brackets[-1].reading, subject)
        elif kind == "placeholder":
            token = _bare_value(token, subject, has_unit=query[match.end() : match.end() + 1].isalpha())
        elif token in ("(", "{"):
            is_wrapping = token == "(" and previous in ("(", ",")
            brackets.append(_Bracket(previous, brackets[-1].reading if is_wrapping else _Reading.TEXT))
        elif token in (")", "}") and len(brackets) > 1:
            brackets.pop()
        elif token == ",":
            brackets[-1].argument += 1
        filled.append(token)
        previous = token
    return "".join(filled).strip()


def _split(text: str) -> tuple[list[str], list[str]]:
    """The texts around the placeholders, which are one more, and the placeholders."""
    texts, placeholders, position = [], [f"${{{key}}}" for key in placeholders_in(text)], 0
    for placeholder in placeholders:
        start = text.index(placeholder, position)
        texts.append(text[position:start])
        position = start + len(placeholder)
    return [*texts, text[position:]], placeholders


def _check_no_variable(text: str) -> None:
    """One from a dashboard, or a misspelt placeholder, would match no series and so blame the release."""
    if found := _VARIABLE.search(text):
        raise InvalidInput(f"{found[0]} is not a placeholder. Write one like ${{cluster.name}}.")


def _bare_value(placeholder: str, subject: Subject, *, has_unit: bool) -> str:
    if not any(placeholders_in(placeholder)):
        _check_no_variable(placeholder)
    value: str = fill(placeholder, subject)
    if not (_NUMBER.fullmatch(value) or (_DURATION.fullmatch(value) and not has_unit)):
        raise InvalidInput(
            f"{placeholder} is {value[:60]!r}. Outside quotes it must be a plain number"
            f"{'' if has_unit else ' or a duration'}. Put it in quotes, or correct the value."
        )
    return value


def _fill_string(token: str, reading: _Reading, subject: Subject) -> str:
    texts, placeholders = _split(token[1:-1])
    for text in texts if reading is not _Reading.REPLACEMENT else ():
        _check_no_variable(text)
    if not placeholders:
        return token
    # Always in double quotes, since backticks cannot hold every value.
    contents = texts if token[0] == "`" else [_ESCAPE.sub(_unescaped, text) for text in texts]
    parts = [contents[0]]
    for placeholder, before, after in zip(placeholders, contents, contents[1:], strict=False):
        parts += [_literal(placeholder, fill(placeholder, subject), before, reading), after]
    return _quoted("".join(parts))


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return _SHORT_ESCAPES.get(escape[1], escape[1])
    code = int(escape[2], 8) if escape[2] else int(escape[3][1:], 16) if escape[3] else None
    is_byte = not escape[0].startswith(("\\u", "\\U"))
    if code is None or code > (0x7F if is_byte else 0x10FFFF):
        raise InvalidInput(
            "A string with a placeholder has a backslash that starts no whole character. Write '\\\\' for a backslash."
        )
    return chr(code)


def _literal(placeholder: str, value: str, before: str, reading: _Reading) -> str:
    if reading is _Reading.REGEX:
        if any(part.lastindex for part in _REGEX_PART.finditer(before)):
            raise InvalidInput(
                f"{placeholder} follows a backslash, or is inside [] or \\Q, in a regular expression. Move it out."
            )
        # The group keeps a '?' or '{' beside it from taking a part of the value.
        return "(?:" + _REGEX_SYNTAX.sub(r"\\\g<0>", value) + ")"
    if reading is _Reading.REPLACEMENT:
        if _OPEN_REFERENCE.search(before.replace("$$", "")):
            raise InvalidInput(
                f"{placeholder} would become part of the '$' reference before it. Write that like ${{1}}."
            )
        return value.replace("$", "$$")
    return value


def _quoted(content: str) -> str:
    return '"' + "".join(map(_escaped, content)) + '"'


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    # Prometheus takes U+FFFD for broken UTF-8.
    if character.isprintable() and character != "\ufffd":
        return character
    return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"


def fill_url(url: str, subject: Subject) -> str:
    """Without a trailing slash. Only a placeholder that stands alone between a host's dots may bring more dots."""
    texts, placeholders = _split(url.strip())
    _check_no_variable(" ".join(texts))
    if not texts[0].startswith(("https://", "http://")):
        raise InvalidInput("It must start with https:// or http://.")
    filled = texts[0]
    for position, (placeholder, after) in enumerate(zip(placeholders, texts[1:], strict=True), start=1):
        host, slash = filled.partition("://")[2].partition("/")[:2]
        ends_label = after.startswith((".", ":", "/")) or (not after and position == len(placeholders))
        if slash:
            pattern, allowed = _PATH_STEP, "one step of a path"
        elif ":" in host:
            pattern, allowed = "[0-9]+", "a port"
        elif ends_label and host[-1:] in ("", "."):
            pattern, allowed = _DOMAIN, "a domain name"
        else:
            pattern, allowed = _HOST_LABEL, "letters, digits and '-'"
        value: str = fill(placeholder, subject)
        if not re.fullmatch(pattern, value):
            raise InvalidInput(f"{placeholder} is {value[:60]!r}, but there it must be {allowed}. Correct the value.")
        filled += value + after
    if not is_address(filled) or not filled.isprintable() or any(character in filled for character in "?#@\\"):
        raise InvalidInput("Write it like https://prometheus.example.com, without a login, '?' or '#'.")
    return filled.rstrip("/")
