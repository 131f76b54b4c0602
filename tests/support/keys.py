"""Keys made for a test, and the ways in which pasting spoils them."""

import textwrap

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

PASTES = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: f"\ufeff{text}",
    "indented": lambda text: textwrap.indent(text, "    "),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "no last line end": str.strip,
    "one line": lambda text: text.replace("\n", " "),
    "escaped": lambda text: text.replace("\n", "\\n"),
    "web page": lambda text: text.replace(" ", "\u00a0").replace("\n", "\u200b\n"),
    "with prose": lambda text: f"Here it is:\n\n{text}\nRegards",
}


def ssh_key():
    """A private key in OpenSSH's format, wrapped as ssh-keygen does, and its public line."""
    key = Ed25519PrivateKey.generate()
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    first, *body, last = pem.decode().splitlines()
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return "\n".join([first, *textwrap.wrap("".join(body), 70), last, ""]), public.decode()


def without_a_line(text):
    lines = text.splitlines(keepends=True)
    return "".join(lines[:3] + lines[4:])
