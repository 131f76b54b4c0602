"""Passwords of local accounts: their hashes in argocd-secret, and the two Secrets that hold admin's as text."""

from __future__ import annotations

import re

from .._base.errors import Failure, InvalidInput, missing_library
from .._base.times import timestamp
from .._kube.kinds import SECRET
from .._kube.objects import decoded
from .._kube.session import Session
from .._model.kinds import ARGOCD_SECRET
from .._model.tokens import key_prefix
from .installation import ADMIN_PASSWORD, find_installation

try:
    import bcrypt

    HAS_BCRYPT = True
except ImportError:
    HAS_BCRYPT = False

ADMIN = "admin"

_COST = 10
_MAX_BYTES = 72
_HASH = re.compile(r"\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}")


def check_password(password: str) -> None:
    if not password or len(password.encode(errors="replace")) > _MAX_BYTES:
        raise InvalidInput(f"'account_password' must have between 1 and {_MAX_BYTES} bytes, which is bcrypt's limit.")
    if re.search("[\0\r\n\ud800-\udfff]", password):
        raise InvalidInput("'account_password' holds a line break or binary data, which nobody can type. Use '| trim'.")
    if _HASH.fullmatch(password):
        raise InvalidInput("'account_password' is a bcrypt hash. Give the password itself; the module hashes it.")


def matches(password: str, hashed: str | None) -> bool:
    if not HAS_BCRYPT:
        raise missing_library("bcrypt", "to set a password")
    try:
        return bool(hashed and _HASH.fullmatch(hashed) and bcrypt.checkpw(password.encode(), hashed.encode()))
    except ValueError:
        return False


def password_keys(name: str, password: str) -> dict[str, str]:
    """The time ends the account's sessions and tokens, as a change in Argo CD does."""
    hashed = bcrypt.hashpw(password.encode(), bcrypt.gensalt(_COST, b"2a")).decode()
    return {f"{key_prefix(name)}.password": hashed, f"{key_prefix(name)}.passwordMtime": timestamp()}


def read_admin_password(session: Session, namespace: str) -> str:
    """Neither Secret follows a change made in Argo CD, so the text is checked against the hash."""
    places = find_installation(session, namespace).admin_password_places
    texts = {ref: decoded(session.client.get(ref)).get(key, "").rstrip("\n") for ref, key in places.items()}
    found = {ref: text for ref, text in texts.items() if text}
    session.runtime.hide(*found.values())
    advice = "Use the one that you set, or set a new one with gitops.argocd.account."
    if not found:
        raise Failure(
            f"{next(iter(places))} holds no password. Argo CD has not started yet, or it has only the hash. {advice}"
        )
    hashed = decoded(session.client.get(SECRET.ref(ARGOCD_SECRET, namespace))).get(ADMIN_PASSWORD)
    if hashed and not HAS_BCRYPT:
        session.warn("Without the Python library 'bcrypt', nobody checked that the admin password is still valid.")
    for text in found.values():
        if not hashed or not HAS_BCRYPT or matches(text, hashed):
            return text
    raise Failure(f"The admin password was changed, and {next(iter(found))} still holds the earlier one. {advice}")
