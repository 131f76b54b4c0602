"""SSH host keys in the format of known_hosts."""

from __future__ import annotations

import base64
import hmac
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from ..._kube.errors import InvalidInput
from ..pasted import is_ssh_public_key, visible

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
_KEY_TYPES = ("ssh-ed25519", "ssh-rsa", "ssh-dss", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)))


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
    if words[1] not in _KEY_TYPES:
        raise InvalidInput(f"{where}: the second word must be a key type, one of {', '.join(_KEY_TYPES)}.")
    if any(word in _KEY_TYPES for word in words[3:]):
        raise InvalidInput(f"{where} holds several keys. Put each on a line of its own: in YAML, use '|', not '>'.")
    if not is_ssh_public_key(words[1], words[2]):
        raise InvalidInput(f"{where}: the key is cut short or not of its stated type. Copy it again, on one line.")


def edited(text: str, add: list[Entry], drop: list[Entry]) -> str:
    """An added key replaces the host's other keys of its type. All other lines stay as they are written."""
    wanted = set(add)
    unwanted = _Patterns([*drop, *(Entry(entry.host, entry.key_type) for entry in add if not entry.marker)])
    lines, present = [], set()
    for line in text.splitlines():
        marker, words = _split(line)
        if len(words) < 3:
            lines.append(line)
            continue
        entries = [Entry(host, words[1], words[2], marker) for host in words[0].split(",")]
        kept = [one for one in entries if one in wanted or not unwanted.cover(one)]
        present.update(kept)
        if kept == entries:
            lines.append(line)
        elif kept:
            lines.append(" ".join([marker, ",".join(one.host for one in kept), *words[1:]]).strip())
    lines += [str(entry) for entry in add if entry not in present]
    return text if lines == text.splitlines() else "".join(f"{line}\n" for line in lines)


def knows(text: str, host: str) -> bool:
    """Whether some line of a known_hosts file is for `host`."""
    plain, others = _hosts_in(text)
    return host in plain or any(
        _hashed_among(name, [host]) if _is_hashed(name) else fnmatchcase(host, name.replace("[", "[[]"))
        for name in others
    )


@lru_cache(maxsize=4)
def _hosts_in(text: str) -> tuple[set[str], list[str]]:
    """All hosts as they are written, and those of them that are hashed or have wildcards."""
    lines = (_split(line)[1] for line in text.splitlines())
    names = {name for words in lines if len(words) > 2 for name in words[0].split(",")}
    return names, [name for name in names if _is_hashed(name) or "*" in name or "?" in name]


class _Patterns:
    """Entries in which an empty key, or an empty key and type, stands for any."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._hosts: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for entry in entries:
            self._hosts[entry.marker, entry.key_type, entry.key].add(entry.host)

    def cover(self, entry: Entry) -> bool:
        keys = (("", ""), (entry.key_type, ""), (entry.key_type, entry.key))
        return any(
            entry.host in hosts or (_is_hashed(entry.host) and _hashed_among(entry.host, hosts))
            for hosts in (self._hosts.get((entry.marker, *key), ()) for key in keys)
        )


def _is_hashed(host: str) -> bool:
    return host.startswith("|1|")


def _hashed_among(stored: str, hosts: Iterable[str]) -> bool:
    """Each line has a salt of its own, so every host must be tried."""
    try:
        salt, digest = (base64.b64decode(part) for part in stored.split("|")[2:])
    except ValueError:
        return False
    return any(hmac.digest(salt, host.encode(), "sha1") == digest for host in hosts if not _is_hashed(host))
