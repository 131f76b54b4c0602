"""Text from files as people save them, keys as people paste them, and data as text to store."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import re
import textwrap
from collections.abc import Iterable
from functools import partial

from .errors import InvalidInput

MAX_FILE_BYTES = 128 * 1024 * 1024
CHUNK_BYTES = 64 * 1024

_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \1-----", re.DOTALL)
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")
_EXTENSION = re.compile(r"\.[a-z]{2,6}$")
_CONTENT = re.compile(r'\b(?:apiVersion|clusters)(?:":|:\s)|-----BEGIN |PRIVATE KEY|AGE-SECRET-KEY-|openssh-key-v1')
# The body of a PEM block: every key and certificate starts as a sequence in DER.
_BARE_KEY = re.compile(r"M[C-I][A-Za-z0-9+/]{60,}={0,2}")


def check_path(path: str) -> None:
    """Messages quote paths, so a file's content must not pass for one."""
    if "\0" in path:
        raise InvalidInput("A path holds a NUL character. Remove it.")
    # Pasting wraps base64, and cuts it short.
    joined, decoded = "".join(path.split()), ""
    if _BASE64.fullmatch(joined):
        digits = joined.rstrip("=")
        decoded = base64.b64decode(digits[: len(digits) // 4 * 4]).decode("latin-1")
    if "\n" in path.strip() or _CONTENT.search(path) or _CONTENT.search(decoded) or _BARE_KEY.fullmatch(joined):
        raise InvalidInput(
            "A file's content, plain or in base64, stands where its path belongs: in an option such as 'kubeconfig' "
            "or 'src', or in KUBECONFIG. Give the path."
        )


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            data = read_up_to(iter(partial(file.read, CHUNK_BYTES), b""), limit)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path and its permissions.") from None
    if data is None:
        raise InvalidInput(f"{path} is larger than the limit of {limit // 2**20} MiB. Split it.")
    return data


def read_up_to(chunks: Iterable[bytes], limit: int) -> bytes | None:
    """None as soon as there is more than `limit`. One read of that size would reserve all of it."""
    data = io.BytesIO()
    for chunk in chunks:
        data.write(chunk)
        if data.tell() > limit:
            return None
    return data.getvalue()


def decode(data: bytes, origin: str, advice: str = "Save the file as UTF-8.") -> str:
    """As `json.loads` decodes bytes: UTF-8, UTF-16 or UTF-32, and a byte-order mark is dropped."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{origin}, line {line}: the text is not UTF-8. {advice}") from None


def read_text(path: str) -> str:
    return decode(read_bytes(path), path)


def read_credential(path: str, what: str, *, is_public: bool = False) -> str:
    """People put a key where a path belongs, in any encoding. So an error says `what` instead of the path.

    Only that of a certificate is quoted, if it looks like a file's name.
    """
    try:
        return read_text(path)
    except InvalidInput as error:
        if is_public and _EXTENSION.search(path):
            raise
        raise InvalidInput(str(error).replace(path, what)) from None


def clean_pem(text: str, what: str) -> str:
    """The PEM blocks in `text`, whatever pasting did to their indentation and line ends."""
    blocks = []
    for label, body in _PEM_BLOCK.findall(text.replace("\\r", "").replace("\\n", "\n")):
        if "ENCRYPTED" in label or "Proc-Type:" in body:
            raise InvalidInput(f"{what} is protected by a passphrase. Give the key without one.")
        content = "".join(body.split())
        if not _BASE64.fullmatch(content) or len(content) % 4:
            raise InvalidInput(f"{what} is damaged: its {label} block is not base64. Copy it again, whole.")
        lines = textwrap.wrap(content, 70 if label.startswith("OPENSSH") else 64)
        blocks.append("\n".join([f"-----BEGIN {label}-----", *lines, f"-----END {label}-----", ""]))
    if not blocks or len(blocks) != text.count("-----BEGIN "):
        raise InvalidInput(f"{what} is not PEM text. Give it whole, from '-----BEGIN' to the '-----END' line.")
    return "".join(blocks)


def compact_json(value: object) -> str:
    """Equal data gives equal text."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def short_digest(text: str) -> str:
    """These are stored in clusters, so the formula must stay."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]
