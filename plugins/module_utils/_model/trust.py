"""SSH host keys in the format of known_hosts, and public GPG keys."""

from __future__ import annotations

import base64
import hashlib
import hmac
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from .._base.errors import InvalidInput
from .._base.keys import clean_certificates, is_ssh_public_key, visible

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
_HOST_NAME = re.compile(r"[\w-]+(\.[\w-]+)*\.?", re.ASCII)
_KEY_TYPES = ("ssh-ed25519", "ssh-rsa", "ssh-dss", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)))

_BEGIN = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
_END = "-----END PGP PUBLIC KEY BLOCK-----"
_BLOCK = re.compile(f"{_BEGIN}(.*?){_END}", re.DOTALL)
# Headers such as `Comment:` come first, and pasting may have joined the lines. A key starts with one of two letters.
_CONTENT = re.compile(r"(?<!\S)[mx][A-Za-z0-9+/]{39}[A-Za-z0-9+/=\s]*\Z")
_CHECKSUM = re.compile(r"=([A-Za-z0-9+/]{4})\Z")
_KEY_ID = re.compile(r"(?:0X)?(?:[0-9A-F]{24})?([0-9A-F]{16})")
_PUBLIC_KEY = 6
_SECRET_KEYS = (5, 7)


@dataclass(frozen=True)
class KnownHost:
    host: str
    # Without them, the entry stands for all keys of the host.
    key_type: str = ""
    key: str = ""
    marker: str = ""

    def __str__(self) -> str:
        return f"{self.marker} {self.host} {self.key_type} {self.key}".strip()


def parse_entries(texts: Iterable[str], *, bare_hosts: bool = False) -> list[KnownHost]:
    """One entry for each host. A single bad line would make Argo CD refuse the whole file."""
    entries: list[KnownHost] = []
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
        entries += [KnownHost(_clean_host(host, where), key_type, key, marker) for host in words[0].split(",")]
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


def edited(text: str, add: list[KnownHost], drop: list[KnownHost]) -> str:
    """An added key replaces the host's other keys of its type. All other lines stay as they are written."""
    wanted = set(add)
    unwanted = _Patterns([*drop, *(KnownHost(entry.host, entry.key_type) for entry in add if not entry.marker)])
    lines, present = [], set()
    for line in text.splitlines():
        marker, words = _split(line)
        if len(words) < 3:
            lines.append(line)
            continue
        entries = [KnownHost(host, words[1], words[2], marker) for host in words[0].split(",")]
        kept = [one for one in entries if one in wanted or not unwanted.cover(one)]
        present.update(kept)
        if kept == entries:
            lines.append(line)
        elif kept:
            lines.append(" ".join([marker, ",".join(one.host for one in kept), *words[1:]]).strip())
    lines += [str(entry) for entry in add if entry not in present]
    return text if lines == text.splitlines() else "".join(f"{line}\n" for line in lines)


def own_lines(text: str) -> list[str]:
    """The entries of a known_hosts file, without those for the hosts that come with Argo CD."""
    lines = ((line.strip(), _split(line)[1]) for line in text.splitlines())
    return [line for line, words in lines if words and not set(words[0].split(",")) <= set(DEFAULT_HOSTS)]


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

    def __init__(self, entries: Iterable[KnownHost]) -> None:
        self._hosts: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for entry in entries:
            self._hosts[entry.marker, entry.key_type, entry.key].add(entry.host)

    def cover(self, entry: KnownHost) -> bool:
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


def check_certificate_host(host: str) -> None:
    if len(host) > 253 or not _HOST_NAME.fullmatch(host):
        raise InvalidInput(f"'tls_certs': {host!r} is not a host name. Give it without scheme, port or wildcard.")


def holds_certificates(stored: str, pem: str) -> bool:
    """Other tools lay out the same certificates differently."""
    with suppress(InvalidInput):
        return clean_certificates(stored, "A stored certificate") == pem
    return False


def gpg_key_id(text: str) -> str | None:
    """The ID, if `text` is an ID or a fingerprint."""
    match = _KEY_ID.fullmatch("".join(text.split()).upper())
    return match[1] if match else None


def parse_keys(text: str, what: str) -> dict[str, bytes]:
    """Each key's packets by its ID."""
    text = visible(text).replace("\\r", "").replace("\\n", "\n")
    if "PRIVATE KEY" in text:
        raise InvalidInput(f"{what} is a private key. Give the public one, from 'gpg --armor --export'.")
    blocks = _BLOCK.findall(text)
    if not blocks or len(blocks) != text.count("-----BEGIN "):
        raise InvalidInput(f"{what} is not an armoured public key. Give all that 'gpg --armor --export' prints.")
    keys: dict[str, bytes] = {}
    try:
        for block in blocks:
            keys.update(_split_keys(_dearmour(block), what))
    except (IndexError, ValueError):
        raise InvalidInput(f"{what} is damaged: a part of it is missing or changed. Copy it again, whole.") from None
    return keys


def armour(packets: bytes) -> str:
    lines = textwrap.wrap(base64.b64encode(packets).decode(), 64)
    return "\n".join([_BEGIN, "", *lines, f"={_checksum(packets)}", _END, ""])


def _dearmour(block: str) -> bytes:
    found = _CONTENT.search(block)
    if not found:
        raise ValueError("no content")
    content = "".join(found[0].split())
    checksum = _CHECKSUM.search(content)
    packets = base64.b64decode(content[:-5] if checksum else content, validate=True)
    if checksum and checksum[1] != _checksum(packets):
        raise ValueError("wrong checksum")
    return packets


def _checksum(data: bytes) -> str:
    crc = 0xB704CE
    for byte in data:
        crc ^= byte << 16
        for _bit in range(8):
            crc = (crc << 1) ^ (0x1864CFB if crc & 0x800000 else 0)
    return base64.b64encode(crc.to_bytes(3, "big")).decode()


def _split_keys(data: bytes, what: str) -> dict[str, bytes]:
    keys: dict[str, bytes] = {}
    current = None
    for tag, body, packet in _packets(data):
        if tag == _PUBLIC_KEY:
            if body[0] != 4:
                raise InvalidInput(f"{what} is a version {body[0]} key. Argo CD verifies only with version 4 keys.")
            framed = b"\x99" + len(body).to_bytes(2, "big") + body
            current = hashlib.sha1(framed, usedforsecurity=False).hexdigest()[-16:].upper()
            keys[current] = b""
        if current is None or tag in _SECRET_KEYS:
            raise ValueError("not a public key")
        keys[current] += packet
    return keys


def _packets(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The tag, the body and the whole of each packet."""
    while data:
        tag, start, length = _header(data)
        if not data[0] & 0x80 or start + length > len(data):
            raise ValueError("cut short")
        yield tag, data[start : start + length], data[: start + length]
        data = data[start + length :]


def _header(data: bytes) -> tuple[int, int, int]:
    """The tag, where the body starts, and its length."""
    if not data[0] & 0x40:
        size = (1, 2, 4)[data[0] & 3]
        return (data[0] >> 2) & 15, 1 + size, int.from_bytes(data[1 : 1 + size], "big")
    tag = data[0] & 63
    if data[1] < 192:
        return tag, 2, data[1]
    if data[1] < 224:
        return tag, 3, ((data[1] - 192) << 8) + data[2] + 192
    return tag, 6, int.from_bytes(data[2:6], "big")
