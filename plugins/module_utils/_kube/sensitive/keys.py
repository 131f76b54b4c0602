"""Which keys name a secret, and which values cannot be one."""

from __future__ import annotations

import re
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
