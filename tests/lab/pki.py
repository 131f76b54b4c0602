"""A certificate authority for one cluster."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

PEM = serialization.Encoding.PEM


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def key_pem(key: ec.EllipticCurvePrivateKey) -> str:
    return key.private_bytes(PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()).decode()


def subject(name: str, groups: Sequence[str] = ()) -> x509.Name:
    organizations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    return x509.Name([*organizations, x509.NameAttribute(NameOID.COMMON_NAME, name)])


class Authority:
    def __init__(self, name: str) -> None:
        self._key = new_key()
        self._subject = subject(f"lab-{name}-ca")
        usage = x509.KeyUsage(True, False, False, False, False, True, True, False, False)  # Signs certificates.
        draft = self._draft(self._subject, self._key).add_extension(usage, critical=True)
        self.pem = self._sign(draft.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True))

    def issue(self, name: str, groups: Sequence[str] = ()) -> tuple[str, str]:
        """A certificate and its key as PEM, good for a client or for a server on loopback."""
        key = new_key()
        hosts = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
        draft = self._draft(subject(name, groups), key)
        return self._sign(draft.add_extension(x509.SubjectAlternativeName(hosts), critical=False)), key_pem(key)

    def _draft(self, name: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.now(timezone.utc)
        return (
            x509.CertificateBuilder()
            .subject_name(name)
            .issuer_name(self._subject)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _sign(self, draft: x509.CertificateBuilder) -> str:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode()
