"""Tokens, certificates and keys as people paste them, made clean or refused with the cause."""

from __future__ import annotations

import base64
import re
import ssl
from functools import lru_cache
from typing import Any

from .._kube.errors import InvalidInput
from .._kube.libraries import missing_library
from .._kube.text import clean_pem

try:
    from cryptography import x509
    from cryptography.exceptions import InternalError, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    HAS_CRYPTOGRAPHY = True
except ImportError:
    HAS_CRYPTOGRAPHY = False

# Byte-order marks, zero-width characters and soft hyphens, which editors and web pages add.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200c\u200d\u2060\u00ad"))
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----\n(.*?)-----END \1-----\n", re.DOTALL)
_OPENSSH_BEGIN = "-----BEGIN OPENSSH"
_OPENSSH_MAGIC = b"openssh-key-v1\0"
_NO_CIPHER = b"\0\0\0\4none"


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
    _public_key_of(keys[0][0], what)
    return keys[0][0]


def check_key_pair(certificates: str, private_key: str, certificates_name: str, key_name: str) -> None:
    """Both are clean. Go reads the first certificate as the client's own, and no key in OpenSSH's format."""
    if private_key.startswith(_OPENSSH_BEGIN):
        raise InvalidInput(f"{key_name} is an SSH key. Give the key of the client certificate.")
    public_key = _public_key_of(private_key, key_name)
    try:
        certified = x509.load_pem_x509_certificate(certificates.encode()).public_key()
    except (ValueError, UnsupportedAlgorithm):
        raise _damaged(certificates_name) from None
    if _der(certified) != public_key:
        raise InvalidInput(
            f"{key_name} is not the key of the first certificate in {certificates_name}. "
            "Give a pair, with the client's own certificate first."
        )


def is_ssh_public_key(key_type: str, key: str) -> bool:
    _require_cryptography()
    try:
        base64.b64decode(key, validate=True)
        serialization.load_ssh_public_key(f"{key_type} {key}".encode())
    except (ValueError, UnsupportedAlgorithm, NotImplementedError):
        return False
    return True


# Checking an RSA key takes a tenth of a second, and many items may share one.
@lru_cache(maxsize=4096)
def _public_key_of(pem: str, what: str) -> bytes:
    """Loading a key checks that its numbers belong together."""
    _require_cryptography()
    try:
        if not pem.startswith(_OPENSSH_BEGIN):
            return _der(serialization.load_pem_private_key(pem.encode(), None).public_key())
        content = base64.b64decode("".join(pem.splitlines()[1:-1]))
        if content.startswith(_OPENSSH_MAGIC) and not content.startswith(_OPENSSH_MAGIC + _NO_CIPHER):
            raise InvalidInput(f"{what} is protected by a passphrase. Give the key without one.")
        public_key = serialization.load_ssh_private_key(pem.encode(), None).public_key()
        line = public_key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    except UnsupportedAlgorithm:
        raise InvalidInput(
            f"{what} is damaged, or of a type that Argo CD cannot use. Give an RSA, ECDSA or Ed25519 key."
        ) from None
    except (ValueError, TypeError, InternalError):
        raise _damaged(what) from None
    # An Ed25519 key loads with any seed, so the public key that follows from it must be the one in the file.
    if base64.b64decode(line.split()[1]) not in content:
        raise _damaged(what)
    return _der(public_key)


def _der(public_key: Any) -> bytes:
    return bytes(public_key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo))


def _require_cryptography() -> None:
    if not HAS_CRYPTOGRAPHY:
        raise missing_library("cryptography", "to check keys")


def _blocks(text: str, what: str) -> list[re.Match[str]]:
    return list(_BLOCK.finditer(clean_pem(visible(text), what)))


def _damaged(what: str) -> InvalidInput:
    return InvalidInput(f"{what} is damaged: a part of it is missing, changed or out of order. Copy it again, whole.")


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
