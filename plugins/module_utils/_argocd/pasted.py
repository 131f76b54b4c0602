"""Tokens, certificates and keys as people paste them, made clean or refused with the cause."""

from __future__ import annotations

import base64
import re
import ssl

from .._kube.errors import InvalidInput
from .._kube.text import clean_pem

# Byte-order marks, zero-width characters and soft hyphens, which editors and web pages add.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200c\u200d\u2060\u00ad"))
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----\n(.*?)-----END \1-----\n", re.DOTALL)
_DER_SEQUENCE = 0x30
_OPENSSH_MAGIC = b"openssh-key-v1\0"


def visible(text: str) -> str:
    return text.translate(_INVISIBLE).replace("\u00a0", " ")


def clean_token(text: str, what: str) -> str:
    token = visible(text).strip()
    if not token:
        raise InvalidInput(f"{what} is empty. Check the variable that should hold it.")
    if not token.isprintable() or " " in token:
        raise InvalidInput(f"{what} has a space or a line break inside. Give the token alone, on one line.")
    return token


def clean_certificates(text: str, what: str) -> str:
    blocks = _blocks(text, what)
    if any("PRIVATE KEY" in block[1] for block in blocks):
        raise InvalidInput(f"{what} holds a private key. Give only certificates there.")
    if other := next((block[1] for block in blocks if block[1] != "CERTIFICATE"), None):
        raise InvalidInput(f"{what} holds a {other} block. Give only certificates there.")
    pem = "".join(block[0] for block in blocks)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
    except ssl.SSLError:
        raise _damaged(what) from None
    return pem


def clean_private_key(text: str, what: str) -> str:
    if visible(text).lstrip().startswith(("ssh-", "ecdsa-", "---- BEGIN SSH2 PUBLIC")):
        raise InvalidInput(f"{what} is a public key. Give the private one, from the file without '.pub'.")
    if "PuTTY-User-Key-File" in text:
        raise InvalidInput(f"{what} is in PuTTY's format. Export it as an OpenSSH key.")
    keys = [block for block in _blocks(text, what) if block[1].endswith("PRIVATE KEY")]
    if len(keys) != 1:
        raise InvalidInput(f"{what} holds {len(keys) or 'no'} private keys. Give exactly one.")
    content = base64.b64decode(keys[0][2])
    if keys[0][1].startswith("OPENSSH"):
        _check_openssh(content, what)
    elif not _is_whole_der(content):
        raise _damaged(what)
    return keys[0][0]


def _blocks(text: str, what: str) -> list[re.Match[str]]:
    return list(_BLOCK.finditer(clean_pem(visible(text), what)))


def _damaged(what: str) -> InvalidInput:
    return InvalidInput(f"{what} is damaged: a part of it is missing or changed. Copy it again, whole.")


def _is_whole_der(data: bytes) -> bool:
    """A lost line leaves valid base64, but not the length that the first bytes announce."""
    try:
        return [tag for tag, content in der_elements(data)] == [_DER_SEQUENCE]
    except ValueError:
        return False


def der_elements(der: bytes) -> list[tuple[int, bytes]]:
    """The tag and the content of each DER element in a row. Raises ValueError if one is cut."""
    elements = []
    while der:
        if len(der) < 2:
            raise ValueError("cut short")
        digits = der[1] - 0x80 if der[1] > 0x80 else 0
        start = 2 + digits
        end = start + (int.from_bytes(der[2:start], "big") if digits else der[1])
        if end > len(der):
            raise ValueError("cut short")
        elements.append((der[0], der[start:end]))
        der = der[end:]
    return elements


def ssh_field(data: bytes) -> tuple[bytes, bytes]:
    """The first length-prefixed field of SSH's wire format, and the rest. Raises ValueError if it is cut."""
    end = 4 + int.from_bytes(data[:4], "big")
    if end > len(data):
        raise ValueError("cut short")
    return data[4:end], data[end:]


def _check_openssh(data: bytes, what: str) -> None:
    try:
        cipher, rest = ssh_field(data.removeprefix(_OPENSSH_MAGIC))
        if cipher != b"none":
            raise InvalidInput(f"{what} is protected by a passphrase. Give the key without one.")
        # The key derivation, its options and the count of keys; then the public key and the private one.
        rest = ssh_field(ssh_field(rest)[1])[1][4:]
        rest = ssh_field(ssh_field(rest)[1])[1]
    except ValueError:
        raise _damaged(what) from None
    if rest:
        raise _damaged(what)
