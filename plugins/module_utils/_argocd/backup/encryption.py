"""age, to a passphrase or to public keys."""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import IO, Any

from ..._kube.errors import InvalidInput
from ..._kube.libraries import missing_library
from ..._kube.objects import Params
from ..._kube.runtime import Runtime
from ..._kube.text import clean_pem, read_text
from ..pasted import visible

try:
    import pyrage

    HAS_PYRAGE = True
except ImportError:
    HAS_PYRAGE = False

_MAGIC = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE")
_PRIVATE = "AGE-SECRET-KEY-"


def check_protection(params: Params, key_option: str) -> None:
    chosen = [name for name in ("passphrase", key_option) if params[name] is not None]
    if len(chosen) + params["plaintext"] != 1:
        raise InvalidInput(
            f"A backup holds every credential. Set exactly one of 'passphrase', '{key_option}' and 'plaintext: true'."
        )
    if chosen and not "".join(params[chosen[0]]).strip():
        raise InvalidInput(f"'{chosen[0]}' is empty. Check the variable that should hold it.")
    if chosen and not HAS_PYRAGE:
        raise missing_library("pyrage", "for encrypted backups")


def is_encrypted(data: bytes) -> bool:
    return data[:200].lstrip().startswith(_MAGIC)


def recipients_of(texts: list[str]) -> list[Any]:
    recipients = []
    for position, text in enumerate((visible(text).strip() for text in texts), start=1):
        if _PRIVATE in text.upper() or "PRIVATE KEY" in text:
            raise InvalidInput(f"Item {position} of 'recipients' is a private key. Give its public key.")
        try:
            recipients.append((pyrage.ssh if text.startswith("ssh-") else pyrage.x25519).Recipient.from_str(text))
        except pyrage.RecipientError:
            raise InvalidInput(
                f"Item {position} of 'recipients' is not a whole public key. "
                "It should start with age1, ssh-ed25519 or ssh-rsa."
            ) from None
    return recipients


def encrypt(chunks: Iterable[bytes], file: IO[bytes], params: Params) -> None:
    if params["recipients"]:
        pyrage.encrypt_io(_Stream(chunks), file, recipients_of(params["recipients"]))
    else:
        file.write(pyrage.passphrase.encrypt(b"".join(chunks), params["passphrase"]))


def decrypt(data: bytes, origin: str, params: Params, runtime: Runtime) -> bytes:
    option = "identity" if params["passphrase"] is None else "passphrase"
    try:
        if option == "passphrase":
            return bytes(pyrage.passphrase.decrypt(data, params["passphrase"]))
        plain = io.BytesIO()
        pyrage.decrypt_io(io.BytesIO(data), plain, _identities(params["identity"], runtime))
        return plain.getvalue()
    except (pyrage.DecryptError, OSError) as error:
        raise InvalidInput(f"Cannot open {origin}: {_cause(str(error), option)} Nothing was changed.") from None


def _cause(error: str, option: str) -> str:
    if "No matching keys" in error and option == "passphrase":
        return "it is encrypted to public keys. Set 'identity' in place of 'passphrase'."
    if "No matching keys" in error:
        return "it is not encrypted to this identity. Give another one, or 'passphrase' if it was made with one."
    if "Decryption failed" in error:
        return f"the {option} is wrong. Check it, also for a space or line break at its end."
    if "work" in error.lower():
        return "its passphrase takes too much work for this machine. Use a faster one, or open it with 'age -d'."
    return "it is damaged or cut short. Use a whole copy."


def _identities(given: str, runtime: Runtime) -> list[Any]:
    """From the text of a key file, or its path."""
    text = visible(given).strip()
    try:
        if _PRIVATE not in text.upper() and "PRIVATE KEY" not in text:
            text = visible(read_text(runtime.path(text)))
        if "PRIVATE KEY" in text:
            return [pyrage.ssh.Identity.from_buffer(clean_pem(text, "'identity'").encode())]
        keys = [word for word in text.split() if word.upper().startswith(_PRIVATE)]
        if keys:
            return [pyrage.x25519.Identity.from_str(key) for key in keys]
    except (pyrage.IdentityError, InvalidInput, ValueError):
        pass
    raise InvalidInput(
        "'identity' is neither a private key nor a readable file with one. "
        "Give a whole age key, or an SSH key without a passphrase."
    )


class _Stream:
    """Chunks as a file to read, so that the plain text is never whole in memory or on disk."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._rest = io.BytesIO()

    def read(self, size: int) -> bytes:
        while not (data := self._rest.read(size)):
            if (chunk := next(self._chunks, None)) is None:
                break
            self._rest = io.BytesIO(chunk)
        return data
