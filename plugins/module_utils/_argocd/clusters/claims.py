"""What a token says about itself. Nothing is verified here: only the API server can do that."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass
from typing import Any

from ..._kube.objects import Object, dig

_ACCOUNT_PREFIX = "system:serviceaccount:"
_LEGACY = "kubernetes.io/serviceaccount/"
_YEAR_10000 = 253402300800


@dataclass(frozen=True)
class Claims:
    namespace: str | None = None
    account: str | None = None
    account_uid: str | None = None
    # The Secret that a token without expiry lives in.
    secret_name: str | None = None
    # The name and UID of the Secret that a token with expiry is bound to.
    anchor_name: str | None = None
    anchor_uid: str | None = None
    issued: int | None = None
    expires: int | None = None


def claims_of(token: str | None) -> Claims:
    """Empty for a token that is not a JWT."""
    payload = _payload(token or "")
    subject = _text(payload.get("sub")) or ""
    namespace, account = "", ""
    if subject.startswith(_ACCOUNT_PREFIX):
        namespace, _colon, account = subject.removeprefix(_ACCOUNT_PREFIX).partition(":")
    uid = payload.get(f"{_LEGACY}service-account.uid") or dig(payload, "kubernetes.io", "serviceaccount", "uid")
    return Claims(
        namespace=namespace or None,
        account=account or None,
        account_uid=_text(uid),
        secret_name=_text(payload.get(f"{_LEGACY}secret.name")),
        anchor_name=_text(dig(payload, "kubernetes.io", "secret", "name")),
        anchor_uid=_text(dig(payload, "kubernetes.io", "secret", "uid")),
        issued=_time(payload.get("iat")),
        expires=_time(payload.get("exp")),
    )


def _payload(token: str) -> Object:
    try:
        payload = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _time(value: Any) -> int | None:
    return int(value) if isinstance(value, (int, float)) and 0 < value < _YEAR_10000 else None
