"""Secrets in flat text, known by their form: messages, command lines, URLs, and files that are not valid YAML."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator

from .keys import HINT, holds_secret, is_placeholder, is_random, is_secret_key

Span = tuple[int, int]

# The text that each needs, and a pattern whose last group is the secret.
_FORMS = tuple(
    (needed, re.compile(pattern, re.DOTALL))
    for needed, pattern in (
        ("PRIVATE KEY", r"(-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z))"),
        ("AGE-SECRET", r"(AGE-SECRET-KEY-1[A-Z0-9]+)"),
        ("@", r'://[^/\s:@"]*:(?:([^/\s"]+)|(?!\d+/)(?!\$?\{)([^\s"@:]{1,200}))@'),
        ("@tcp(", r"(?<!\S)\w+:(\S+)@tcp\("),
        ("hooks.slack.com", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]+)"),
        ("/api/webhooks/", r"discord(?:app)?\.com/api/webhooks/([\w/-]+)"),
        ("webhook.office.com", r"webhook\.office\.com/\w+/([\w/@-]+)"),
        ("uthorization", r"""[Aa]uthorization\\?["']?[:=] ?\[?\\?["']?(?i:bearer|basic|token) ([^\s"'\\,\]]+)"""),
        ("Bearer ", r"Bearer ([\w.~+/=-]{20,})"),
        ("curl ", r"""\s(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)"""),
        ("eyJ", r"(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)"),
        ("gh", r"\b(gh[pousr]_[A-Za-z0-9]{30,})"),
        ("github_pat_", r"\b(github_pat_\w{30,})"),
        ("glpat-", r"\b(glpat-[\w.-]{20,})"),
        ("xox", r"\b(xox[abprs]-[\w-]{20,})"),
    )
)
_URL_USER = re.compile(r'https?://([^/\s:@"]{20,})(:[^/\s@"]*)?@([^\s"]{0,300})')
_ENCODED_PEM = re.compile(r"(LS0tLS1CRUdJTi[A-Za-z0-9+/]{34})[A-Za-z0-9+/=]*")
_ELEMENT = re.compile(r"<([\w.-]+)>([^<>]+)</\1>")
_TOKEN = re.compile(r"[\w.-]+")

# A quoted file has \n for its line ends.
_KEY = re.compile(
    r"""(?:(?<=\\n)|(?<![\w.\\-]))(?P<key>[\w.-]+(?:\[\d+\][\w.-]*){0,5})(?P<quote>\\{0,3}["'])?"""
    r"(?P<sign>[ \t]{0,40}=(?!=)|:(?!//)|(?<=[a-z]) (?=[^\s-]))"
)
_SPACE = re.compile(r"[ \t]*")
_BLANK = re.compile(r"\s*")
_NEW_ENTRY = re.compile(r"(?:\s|\\n)- |\{|map\[")
_HEADER_FLAG = re.compile(r"""(?:-H|--header)[ =]["']?\Z""")
_HEADER_VALUE = re.compile(r"""(?:(?i:bearer|basic|token) )?([^\s"']*)""")
_LINE_START = re.compile(r"""(?:^|\n|\\n)([ \t#-]*)(?:export )?["']?\Z""")
_IN_BRACES = re.compile(r"[{,][ \t]*\Z")
_SET_FLAG = re.compile(r'--set(?:-string|-json|-literal)?[ =](")?[^\s"]*\Z')
_QUOTED = {
    '"': re.compile(r'(?:[^"\\]|\\.)*', re.DOTALL),
    "'": re.compile(r"(?:[^']|'')*"),
    '\\"': re.compile(r'(?:[^"\\]|\\\\\\.|\\[^"])*', re.DOTALL),
}
_ARGUMENT = re.compile(r"(?:[^\s`]|`(?=[^\s:]))*")
_QUERY_VALUE = re.compile(r"""[^\s&#"'`]*""")
_FIELD = re.compile(r"""(?:[^\s;"`]|;(?![\w ]{1,40}=|[\s"']|\Z)| (?=[^;=\n]{0,40};))*""")
_LINE = re.compile(r"[^\r\n]*")
_ONE_WORD = re.compile(r"(?![A-Z][a-z]+\.?(?:\s|\Z))(?:[^\s,}\\]|\\(?!n)|,(?=\S))+(?=[,}]|\\n|[ \t\r]*(?:\n|\Z))")
_GO_VALUE = re.compile(r"[^\s\]]*")
_BLOCK = re.compile(r"[|>][-+0-9]*[ \t]*(?=[\r\n]|\Z)")
_NEXT_LINE = re.compile(r"(?:[ \t\r]*\n)+([ \t]*)([^\r\n]*)")
_BRACKET = re.compile(r"[\[\]{}]")
_LOOK_BACK = 200


def may_hold_secret(text: str) -> bool:
    """Far cheaper than parsing it."""
    if next(_by_shape(text), None):
        return True
    if not HINT.search(text.lower()):
        return False
    tokens = set(_TOKEN.findall(text))
    return any(is_secret_key(token) or (len(token) > 15 and is_random(token)) for token in tokens)


def secret_spans(text: str, *, is_message: bool, in_settings: bool = False) -> list[Span]:
    """They may overlap. In a message, `key: several words` is a sentence."""
    spans = list(_by_shape(text))
    if HINT.search(text.lower()):
        spans += _assigned(text, is_message)
        spans += (match.span(2) for match in _ELEMENT.finditer(text) if is_secret_key(match[1]))
    return [(start, end) for start, end in spans if not is_placeholder(text[start:end], in_settings=in_settings)]


def follows_set_flag(text: str, position: int) -> bool:
    """Argo CD quotes the whole command line of a Helm chart that does not render."""
    return bool(_SET_FLAG.search(_before(text, position)))


def _before(text: str, position: int) -> str:
    return text[max(0, position - _LOOK_BACK) : position]


def _by_shape(text: str) -> Iterator[Span]:
    for needed, pattern in _FORMS:
        if needed in text:
            yield from (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    if "@" in text:
        for match in _URL_USER.finditer(text):
            # Azure DevOps repeats the organisation's name as the user.
            if is_random(match[1]) or not (match[2] or match[1] in match[3]):
                yield match.span(1)
    if "LS0t" in text:
        yield from (match.span() for match in _ENCODED_PEM.finditer(text) if b"PRIVATE" in base64.b64decode(match[1]))


def _assigned(text: str, is_message: bool) -> Iterator[Span]:
    """The values of secret keys, and each `value` whose entry has a secret `name`."""
    # An entry is known by its path, as env[0], or else by the number of list items and maps before it.
    named: set[object] = set()
    values: dict[object, tuple[re.Match[str], int]] = {}
    position = passed = entries = 0
    while match := _KEY.search(text, position):
        key, position = match["key"], match.end()
        if match["sign"] == " " and not key.startswith("--"):
            continue
        start = _end(_SPACE, text, position) if match["sign"] != "=" else position
        ahead = _TOKEN.search(text, start, start + _LOOK_BACK)
        word = ahead[0] if ahead else ""
        path, field = key.rpartition(".")[::2]
        if field in ("name", "value"):
            entries += bool(_NEW_ENTRY.search(text, passed, match.start()))
            passed = match.end()
            if field == "value":
                values.setdefault(path or entries, (match, start))
            elif is_secret_key(word):
                named.add(path or entries)
        if holds_secret(key, word) and (span := _value(text, match, start, is_message)):
            position = max(position, span[1])
            yield span
    end = 0
    for entry, (match, start) in values.items():
        if entry in named and start >= end and (span := _value(text, match, start, is_message)):
            end = span[1]
            yield span


def _value(text: str, match: re.Match[str], start: int, is_message: bool) -> Span | None:
    before = _before(text, match.start())
    if match["sign"] == ":":
        return _after_colon(text, match, start, is_message)
    if flag := _SET_FLAG.search(before):
        return start, _end(_QUOTED['"'] if flag[1] else _ARGUMENT, text, start)
    starts_line = _LINE_START.search(before)
    if len(match["sign"]) > 1 and not starts_line:
        return None
    if quoted := _quoted(text, start):
        return quoted
    if before.endswith(("?", "&")):
        return start, _end(_QUERY_VALUE, text, start)
    if match["key"].startswith("-"):
        return start, _end(_ARGUMENT, text, start)
    end = _end(_FIELD, text, start)
    return start, _end(_LINE, text, start) if starts_line and not is_message and text[end : end + 1] != ";" else end


def _after_colon(text: str, match: re.Match[str], start: int, is_message: bool) -> Span | None:
    before = _before(text, match.start())
    if _HEADER_FLAG.search(before) and (header := _HEADER_VALUE.match(text, start)):
        return header.span(1)
    line = _LINE_START.search(before)
    if start == match.end() and not match["quote"] and text[start : start + 1] not in "\r\n":
        # As Go prints a map. Elsewhere it is an image and its tag, or the like.
        if "map[" not in before:
            return None
        return (
            _bracketed(text, start) if text.startswith(("map[", "["), start) else (start, _end(_GO_VALUE, text, start))
        )
    # In a sentence, a quoted name stands before a colon and a reason.
    is_quoted_key = match["quote"] and (start == match.end() or _IN_BRACES.search(before.rstrip("\\\"'")))
    if not (line or is_quoted_key or _IN_BRACES.search(before)):
        return None
    start = start if line else _end(_BLANK, text, start)
    if quoted := _quoted(text, start):
        return quoted
    if text.startswith(("{", "["), start):
        return _bracketed(text, start)
    if line and (block := _BLOCK.match(text, start)):
        return _with_deeper_lines(text, block.end(), len(line[1]))
    if line and not is_message and not line[0].startswith("\\n"):
        return _with_deeper_lines(text, start, len(line[1]))
    word = _ONE_WORD.match(text, start)
    return word.span() if word else None


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _quoted(text: str, start: int) -> Span | None:
    for quote, pattern in _QUOTED.items():
        if text.startswith(quote, start):
            return start + len(quote), _end(pattern, text, start + len(quote))
    return None


def _bracketed(text: str, start: int) -> Span:
    depth = 0
    for match in _BRACKET.finditer(text, start):
        depth += 1 if match[0] in "[{" else -1
        if not depth:
            return start, match.end()
    return start, len(text)


def _with_deeper_lines(text: str, start: int, indent: int) -> Span:
    end = _end(_LINE, text, start)
    is_empty = start == end
    while line := _NEXT_LINE.match(text, end):
        # A list may stand at the depth of its key.
        if len(line[1]) + (is_empty and line[2].startswith("- ")) <= indent or not line[2]:
            break
        start, end = line.start(2) if start == end else start, line.end()
    return start, end
