import base64
import itertools
import warnings
from datetime import datetime

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._base.keys import (
    certificate_lifetimes,
    clean_certificates,
    clean_private_key,
    is_ssh_public_key,
)
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import dsa, ec, rsa

from lab.pki import PEM, Authority, new_key, subject
from support.keys import PASTES, ssh_key, without_a_line

PRIVATE, PUBLIC = ssh_key()
CERT, KEY = Authority("git").issue("bot")
LOCKED_BODY = base64.b64encode(b"openssh-key-v1\0\0\0\0\x0aaes256-ctr").decode()
LOCKED = "\n".join([PRIVATE.splitlines()[0], LOCKED_BODY, PRIVATE.splitlines()[-1]])


@pytest.mark.parametrize("paste", PASTES.values(), ids=PASTES)
def test_pasted_text_comes_out_clean(paste):
    assert clean_private_key(paste(PRIVATE), "It") == PRIVATE
    assert clean_private_key(paste(CERT + KEY), "It") == KEY
    assert clean_certificates(paste(CERT + CERT), "It") == CERT + CERT


@pytest.mark.parametrize(
    ("clean", "text", "message"),
    [
        (clean_private_key, PUBLIC, "is a public key"),
        (clean_private_key, "PuTTY-User-Key-File-3: ssh-ed25519", "PuTTY"),
        (clean_private_key, LOCKED, "passphrase"),
        (clean_private_key, PRIVATE[:-40], "not PEM"),
        (clean_private_key, PRIVATE.replace(PRIVATE.splitlines()[3] + "\n" + PRIVATE.splitlines()[4], ""), "damaged"),
        (clean_private_key, KEY.replace(KEY.splitlines()[2], ""), "damaged"),
        (clean_private_key, CERT, "no private keys"),
        (clean_private_key, KEY + PRIVATE, "2 private keys"),
        (clean_certificates, CERT + KEY, "holds a private key"),
        (clean_certificates, without_a_line(CERT), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_mended_is_named(clean, text, message):
    with pytest.raises(InvalidInput, match=message):
        clean(text, "It")


def as_pem(key, form):
    form = getattr(serialization.PrivateFormat, form)
    return clean_private_key(
        key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode(), "It"
    )


@pytest.mark.parametrize("form", ["OpenSSH", "TraditionalOpenSSL", "PKCS8"])
def test_a_key_with_any_two_lines_swapped_is_refused(form):
    keys = [rsa.generate_private_key(65537, 1024), ec.generate_private_key(ec.SECP521R1())]
    for pem in [PRIVATE, *(as_pem(key, form) for key in keys)]:
        lines = pem.splitlines()
        for first, second in itertools.combinations(range(1, len(lines) - 1), 2):
            swapped = list(lines)
            swapped[first], swapped[second] = lines[second], lines[first]
            with pytest.raises(InvalidInput, match="damaged"):
                clean_private_key("\n".join(swapped), "It")


def test_an_ed25519_key_with_a_changed_seed_is_refused():
    first, *body, last = PRIVATE.splitlines()
    content = bytearray(base64.b64decode("".join(body)))
    content[170] ^= 1
    with pytest.raises(InvalidInput, match="damaged"):
        clean_private_key("\n".join([first, base64.b64encode(content).decode(), last]), "It")


@pytest.mark.filterwarnings("ignore")
def test_a_root_with_the_serial_number_0_is_read_quietly():
    """Go Daddy's is such a root, and cryptography announces that it will refuse them."""
    key, name = new_key(), subject("root")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 0, datetime(2020, 1, 1), datetime(2040, 1, 1))
    pem = builder.sign(key, hashes.SHA256()).public_bytes(PEM).decode()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [lifetime.end.year for lifetime in certificate_lifetimes(pem)] == [2040]
    assert not caught


@pytest.mark.filterwarnings("ignore")
def test_a_dsa_host_key_is_accepted():
    """Argo CD reads them, and cryptography announces that it will not."""
    key = dsa.generate_private_key(1024).public_key()
    line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    assert is_ssh_public_key(*line.decode().split())
