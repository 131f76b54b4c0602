"""Tokens, certificates and keys as people paste them: made clean or refused with the cause, and when they end."""

from __future__ import annotations

import base64
import json
import re
import ssl
import warnings
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any

from .errors import InvalidInput, missing_library
from .fields import Object
from .files import clean_pem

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
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")
_USUAL_NOTICE = timedelta(days=30)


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


@dataclass(frozen=True)
class Lifetime:
    start: datetime | None
    end: datetime

    def standing(self, now: datetime, notice: int | None) -> str | None:
        """'expired', 'expiring' or None. What is short-lived by design gets a shorter notice."""
        if self.end <= now:
            return "expired"
        if notice is not None:
            return "expiring" if (self.end - now).total_seconds() < notice else None
        usual = min(_USUAL_NOTICE, (self.end - self.start) / 4) if self.start else _USUAL_NOTICE
        return "expiring" if self.end - now < usual else None

    def words(self, now: datetime) -> str:
        return f"{'expired' if self.end <= now else 'expires'} on {self.end:%Y-%m-%d at %H:%M} UTC"


def token_lifetime(issued: int | None, expires: int | None) -> Lifetime | None:
    if not expires:
        return None
    start = datetime.fromtimestamp(issued, timezone.utc) if issued else None
    return Lifetime(start, datetime.fromtimestamp(expires, timezone.utc))


def certificate_lifetimes(pem: str) -> list[Lifetime]:
    """Empty if one is damaged."""
    _require_cryptography()
    with warnings.catch_warnings():
        # Some public root CAs have the serial number 0, of which the library warns.
        warnings.simplefilter("ignore")
        try:
            found = [x509.load_der_x509_certificate(base64.b64decode(body)) for body in _CERTIFICATE.findall(pem)]
            return [Lifetime(one.not_valid_before_utc, one.not_valid_after_utc) for one in found]
        except (ValueError, x509.InvalidVersion):
            return []


def jwt_claims(token: str) -> Object:
    """Unverified. Empty for a token that is not a JWT."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError, RecursionError):
        return {}
    return claims if isinstance(claims, dict) else {}
