"""Secrets known by their key, or by their form in flat text: messages, command lines, URLs."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from functools import lru_cache

MASK = "********"

# Every secret key holds one of these. Looking for them first spares most text all other work.
HINT = re.compile(r"pass|pw|secret|token|key|cred|auth|cookie|salt|dockerc|sig=|signature")

_LONGEST_KEY = 200
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ENCODING = r"(?: (?:data|hash|value|base|b|pem|json|string|text|plain|encoded|content))*"
_KEY_USES = (
    "api|private|priv|secret|access|licen[sc]e|client|encryption|encrypt|signing|master|ssh|auth|account|app|"
    "application|shared|routing|integration|service|session|hmac|jwt|tls|ssl|admin|write|deploy|backup|unseal"
)
# These read a key as its words in lower case: dbPass is "db pass".
_SECRET = re.compile(
    r"(?:pass ?words?|passwd|pass ?phrase|secrets?|tokens?|credentials?|secret id|secret key base|"
    r"(?:\b|db|root|admin|user|bind|require|store|key|smtp)(?:pass|pwd?)|"
    r"\b(?:creds|authorization|cookie|salt|keytab|dockerconfigjson|dockercfg|masterauth)|"
    rf"\b(?:{_KEY_USES}) ?keys?(?: ?id)?){_ENCODING}$"
)
# The name of a Secret, a tool, a count or an address.
_LOOKALIKE = re.compile(
    r"\bexisting .*secret(?: .*key)?s?$|"
    r"(?:existing|pull|tls|config|cert|certificates?|external|sealed|from) ?secrets?$|"
    r"^(?:max|min|num|jwt) .*\b(?:tokens|secrets)$|^(?:max|jwt) tokens$|\b(?:proxy|fastcgi|grpc|uwsgi) pass$"
)
_REFERENCE = re.compile(r"^name(?:space)?$|\b(?:secret name|password key|ref|value from|path)$")
_MAY_BE_SECRET = re.compile(r"(?:key|\bauth|\bsig|\bsignature)$")

_NO_SECRET = re.compile(
    r"(?i:true|false|yes|no|on|off|null|none|nil|~)|\*{3,}(?: \(changed\))?|"
    # Go and Jinja templates, variables of Kubernetes, shells and Argo CD, and the placeholders of vault plugins.
    r"\{\{.*\}\}|\$\([A-Z_][A-Z0-9_]*\)|\$\{[A-Z_][A-Z0-9_]*\}|\$ARGOCD_[A-Z0-9_]+|<path:[^<>]+>|ref\+\w+://\S+"
)
_SETTING_REFERENCE = re.compile(r"\$[\w.:-]+")
_NAME = re.compile(r"[A-Z]?[a-z0-9._/:@~-]+")
_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]|[A-Za-z][0-9]")
_HOST = re.compile(r"://[\w.-]+")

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


@lru_cache(maxsize=4096)
def _words(key: str) -> str:
    return " ".join(_WORD.findall(key[-_LONGEST_KEY:])).lower()


@lru_cache(maxsize=4096)
def is_secret_key(key: str) -> bool:
    """Also for a path of keys, such as the Helm parameter secrets.db. An annotation's domain does not count."""
    key = key[-_LONGEST_KEY:].rpartition("/")[2]
    *above, last = key.split(".")
    if is_reference_key(last):
        return False
    return any(_SECRET.search(words) and not _LOOKALIKE.search(words) for words in map(_words, (key, *above)))


def is_reference_key(key: str) -> bool:
    """Whether it says where a secret is kept, even below a secret key."""
    words = _words(key)
    return bool(_REFERENCE.search(words) or _LOOKALIKE.search(words))


def holds_secret(key: str, value: str) -> bool:
    """A bare `key` or `auth` is mostly harmless, so its value decides."""
    if is_secret_key(key):
        return True
    words = _words(key)
    return bool(_MAY_BE_SECRET.search(words)) and "public" not in words and " " not in value and is_random(value)


def is_placeholder(value: str, *, in_settings: bool = False) -> bool:
    """Empty, a switch, or a pointer to a secret. Only Argo CD's own settings read `$name` as a pointer."""
    value = value.strip()
    return not value or bool(_NO_SECRET.fullmatch(value) or (in_settings and _SETTING_REFERENCE.fullmatch(value)))


def is_random(text: str) -> bool:
    """Whether a part of it is generated, so that it stands nowhere by chance. Clouds generate host names too."""
    return any(len(_CASE_CHANGE.findall(run)) * 6 >= len(run) for run in _RUN.findall(_HOST.sub("", text)))


def is_name(text: str) -> bool:
    """Whether it could as well be a name, a path or a URL."""
    return bool(_NAME.fullmatch(text)) and not is_random(text)


def is_word(secret: str) -> bool:
    """Whether it is short enough to be a part of other words by chance."""
    return len(secret) < 6 or (len(secret) < 12 and is_name(secret))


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
