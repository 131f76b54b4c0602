"""SSH host keys in the format of known_hosts."""

from __future__ import annotations

import base64
import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ..._kube.errors import InvalidInput
from ..pasted import ssh_field, visible

# The public services whose keys come with Argo CD.
DEFAULT_HOSTS = (
    "bitbucket.org",
    "github.com",
    "gitlab.com",
    "ssh.dev.azure.com",
    "vs-ssh.visualstudio.com",
    "[ssh.github.com]:443",
)

_MARKERS = ("@cert-authority", "@revoked")
_NAME = r"[\w.*?-]+"
_IPV6 = r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*"
_HOST = re.compile(rf"{_NAME}|{_IPV6}|\[({_NAME}|{_IPV6})\]:[0-9]{{1,5}}|\|1\|[\w+/=]+\|[\w+/=]+", re.ASCII)
# How many fields a key of each type has, its name included.
_FIELD_COUNTS = {"ssh-ed25519": 2, "ssh-rsa": 3, "ssh-dss": 5, **{f"ecdsa-sha2-nistp{n}": 3 for n in (256, 384, 521)}}


@dataclass(frozen=True)
class Entry:
    host: str
    # Without them, the entry stands for all keys of the host.
    key_type: str = ""
    key: str = ""
    marker: str = ""

    def __str__(self) -> str:
        return f"{self.marker} {self.host} {self.key_type} {self.key}".strip()


def parse_entries(texts: Iterable[str], *, bare_hosts: bool = False) -> list[Entry]:
    """One entry for each host. A single bad line would make Argo CD refuse the whole file."""
    entries: list[Entry] = []
    lines = (line for text in texts for line in visible(text).replace("\\n", "\n").splitlines())
    for number, line in enumerate(lines, start=1):
        where = f"'ssh_known_hosts', line {number}"
        marker, words = _split(line)
        if not words:
            continue
        if len(words) < 3 and not (bare_hosts and len(words) == 1):
            raise InvalidInput(f"{where} is not 'host key-type key'. Give each line whole, as ssh-keyscan prints it.")
        if len(words) > 1:
            _check_key(words, where)
        key_type, key = words[1:3] or ("", "")
        entries += [Entry(_clean_host(host, where), key_type, key, marker) for host in words[0].split(",")]
    return list(dict.fromkeys(entries))


def _split(line: str) -> tuple[str, list[str]]:
    words = [] if line.lstrip().startswith("#") else line.split()
    return (words[0], words[1:]) if words and words[0] in _MARKERS else ("", words)


def _clean_host(host: str, where: str) -> str:
    if not _HOST.fullmatch(host):
        raise InvalidInput(f"{where} does not start with a host. Write it like git.example.com or [example.com]:2222.")
    return host[1:-4] if host.endswith("]:22") else host


def _check_key(words: list[str], where: str) -> None:
    if words[1] not in _FIELD_COUNTS:
        raise InvalidInput(f"{where}: the second word must be a key type, one of {', '.join(_FIELD_COUNTS)}.")
    if any(word in _FIELD_COUNTS for word in words[3:]):
        raise InvalidInput(f"{where} holds several keys. Put each on a line of its own: in YAML, use '|', not '>'.")
    fields = []
    try:
        rest = base64.b64decode(words[2], validate=True)
        while rest:
            value, rest = ssh_field(rest)
            fields.append(value)
    except ValueError:
        fields = []
    if fields[:1] != [words[1].encode()] or len(fields) != _FIELD_COUNTS[words[1]]:
        raise InvalidInput(f"{where}: the key is cut short or not of its stated type. Copy it again, on one line.")


def edited(text: str, add: list[Entry], drop: list[Entry]) -> str:
    """An added key replaces the host's other keys of its type. All other lines stay as they are written."""
    wanted = set(add)
    replaced = [Entry(entry.host, entry.key_type) for entry in add if not entry.marker]
    lines, present = [], set()
    for line in text.splitlines():
        marker, words = _split(line)
        if len(words) < 3:
            lines.append(line)
            continue
        entries = [Entry(host, words[1], words[2], marker) for host in words[0].split(",")]
        kept = [one for one in entries if one in wanted or not _is_covered(one, drop + replaced)]
        present.update(kept)
        if kept == entries:
            lines.append(line)
        elif kept:
            lines.append(" ".join([marker, ",".join(one.host for one in kept), *words[1:]]).strip())
    lines += [str(entry) for entry in add if entry not in present]
    return text if lines == text.splitlines() else "".join(f"{line}\n" for line in lines)


def knows(text: str, host: str) -> bool:
    """Whether some line of a known_hosts file is for `host`."""
    lines = (_split(line)[1] for line in text.splitlines())
    names = (name for words in lines if len(words) > 2 for name in words[0].split(","))
    return any(_names(name, host) or fnmatchcase(host, name.replace("[", "[[]")) for name in names)


def _is_covered(entry: Entry, patterns: list[Entry]) -> bool:
    return any(
        pattern.marker == entry.marker
        and pattern.key_type in ("", entry.key_type)
        and pattern.key in ("", entry.key)
        and _names(entry.host, pattern.host)
        for pattern in patterns
    )


def _names(stored: str, host: str) -> bool:
    if stored == host or not stored.startswith("|1|"):
        return stored == host
    try:
        salt, digest = (base64.b64decode(part) for part in stored.split("|")[2:])
    except ValueError:
        return False
    return hmac.digest(salt, host.encode(), "sha1") == digest
