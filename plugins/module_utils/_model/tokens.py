"""Argo CD's tokens. One follows from its entry and the server's key, so none needs to be stored."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .._base.fields import Object, dig, maps_at, stated
from .._base.files import compact_json
from .._base.times import parse_time
from .project import token_id

SIGNING_KEY = "server.secretkey"
# For a server whose clock is behind ours.
SKEW = 60


@dataclass(frozen=True)
class TokenEntry:
    """What Argo CD lists of a token. Times are seconds since 1970."""

    id: str
    issued: int
    expires: int | None = None

    @classmethod
    def of(cls, stored: Object) -> TokenEntry:
        return cls(token_id(stored), _number(stored.get("iat")), _number(stored.get("exp")) or None)

    @property
    def stored(self) -> Object:
        return stated(id=self.id, iat=self.issued, exp=self.expires)

    @property
    def name(self) -> str:
        """A token and its renewals share the part before the dot."""
        return self.id.partition(".")[0]

    @property
    def lifetime(self) -> int | None:
        return self.expires and self.expires - self.issued

    def has_expired(self, now: float) -> bool:
        return self.expires is not None and self.expires <= now

    def signed(self, subject: str, key: bytes) -> str:
        claims = stated(iss="argocd", sub=subject, jti=self.id, iat=self.issued, exp=self.expires)
        parts = ({"alg": "HS256", "typ": "JWT"}, {**claims, "nbf": self.issued - SKEW})
        content = b".".join(_encoded(compact_json(part).encode()) for part in parts)
        return (content + b"." + _encoded(hmac.digest(key, content, hashlib.sha256))).decode()


def _number(value: Any) -> int:
    return value if isinstance(value, int) else 0


def _encoded(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")


def signing_key(secret: Object | None) -> bytes:
    """From argocd-secret. It looks like base64 once more, but Argo CD uses it as it is."""
    return base64.b64decode(dig(secret, "data", SIGNING_KEY, default=""))


def key_prefix(account: str) -> str:
    """Of its keys in argocd-cm and argocd-secret."""
    return account if account == "admin" else f"accounts.{account}"


def password_time(data: Mapping[str, str], account: str) -> int:
    """What was issued before it is void. `data` is that of argocd-secret."""
    moment = parse_time(data.get(f"{key_prefix(account)}.passwordMtime", "").strip())
    return int(moment.timestamp()) if moment else 0


def account_tokens(data: Mapping[str, str], account: str) -> list[TokenEntry]:
    """Raises ValueError for a list that does not parse."""
    listed = json.loads(data.get(f"{key_prefix(account)}.tokens") or "null")
    return [TokenEntry.of(entry) for entry in maps_at({"tokens": listed}, "tokens")]


def role_tokens(project: Object | None, role: str) -> list[TokenEntry]:
    """Argo CD merges the two lists."""
    in_spec = (one for one in maps_at(project, "spec", "roles") if one.get("name") == role)
    listed = [*(entry for one in in_spec for entry in maps_at(one, "jwtTokens"))]
    listed += maps_at(project, "status", "jwtTokensByRole", role, "items")
    return list({token_id(entry): TokenEntry.of(entry) for entry in listed}.values())
