"""Public GPG keys, one for each key ID as Argo CD needs them. Only the framing of RFC 4880 is read."""

from __future__ import annotations

import base64
import hashlib
import re
import textwrap
from collections.abc import Iterator

from ..._kube.errors import InvalidInput
from ..pasted import visible

_BEGIN = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
_END = "-----END PGP PUBLIC KEY BLOCK-----"
_BLOCK = re.compile(f"{_BEGIN}(.*?){_END}", re.DOTALL)
# Headers such as `Comment:` come first, and pasting may have joined the lines. A key starts with one of two letters.
_CONTENT = re.compile(r"(?<!\S)[mx][A-Za-z0-9+/]{39}[A-Za-z0-9+/=\s]*\Z")
_CHECKSUM = re.compile(r"=([A-Za-z0-9+/]{4})\Z")
_KEY_ID = re.compile(r"(?:0X)?(?:[0-9A-F]{24})?([0-9A-F]{16})")
_PUBLIC_KEY = 6
_SECRET_KEYS = (5, 7)


def key_id(text: str) -> str | None:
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
