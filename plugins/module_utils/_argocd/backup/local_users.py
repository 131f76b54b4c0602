"""The tokens of spec.localUsers. The operator signs each one once, and never notices a new signing key."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import hmac
import json
from functools import partial
from typing import Any

from ..._kube.errors import TimedOut
from ..._kube.kinds import SECRET
from ..._kube.objects import Object, Ref, dig, stated
from ..._kube.reconcile import edit
from ..._kube.secrets import decoded, encoded
from ..._kube.session import Session
from ..._kube.text import compact_json
from ..._kube.waiting import Deadline, wait_until
from ..kinds import ARGOCD_SECRET
from .content import SIGNING_KEY

# The operator issues a new token when the lifetime in the Secret is not the one in the spec.
_OUTDATED = {"tokenLifetime": "outdated"}
_PATIENCE = 5


def renew_local_users(session: Session, namespace: str, spec: Object, saved: Object | None, deadline: Deadline) -> None:
    """Gives each user a token that works. Those in `saved`, the backup's argocd-secret, stay valid beside it."""
    if session.check_mode:
        return
    holder = SECRET.ref(ARGOCD_SECRET, namespace)
    for user in spec.get("localUsers") or []:
        if user.get("apiKey") is False or f"accounts.{user['name']}" in dig(spec, "extraConfig", default={}):
            continue
        ref, key = SECRET.ref(f"{user['name']}-local-user", namespace), f"accounts.{user['name']}.tokens"
        was_working = _token_pending(session, holder, ref) is None
        wait_until(session, deadline, partial(_token_pending, session, holder, ref))
        claims = _json(_decode(decoded(session.client.get(ref))["apiToken"].split(".")[1]))
        own = stated(id=claims["jti"], iat=claims["iat"], exp=claims.get("exp"))
        if not was_working:
            # The operator replaces the list next, and does not try again after a conflict.
            with contextlib.suppress(TimedOut):
                wait_until(session, Deadline(_PATIENCE), partial(_listing_pending, session, holder, key, own["id"]))
        # A token that the running instance does not list was revoked.
        if saved or not was_working:
            edit(session, holder, partial(_with_tokens, key, [own, *(_json(decoded(saved).get(key, "")) or [])]))


def _token_pending(session: Session, holder: Ref, ref: Ref) -> str | None:
    secret = session.client.get(ref)
    key = base64.b64decode(dig(session.client.get(holder), "data", SIGNING_KEY, default=""))
    content, _dot, signature = decoded(secret).get("apiToken", "").rpartition(".")
    if hmac.compare_digest(hmac.digest(key, content.encode(), hashlib.sha256), _decode(signature)):
        return None
    if secret:
        edit(session, ref, partial(_outdated, dig(secret, "data", "apiToken")))
    return f"the operator to issue the token in {ref}"


def _listing_pending(session: Session, holder: Ref, key: str, token_id: str) -> str | None:
    return None if token_id in decoded(session.client.get(holder)).get(key, "") else f"the operator to update {holder}"


def _outdated(token: str | None, secret: Object | None) -> Object | None:
    if secret and dig(secret, "data", "apiToken") == token:
        secret["data"] = {**dig(secret, "data", default={}), **encoded(_OUTDATED)}
    return secret


def _with_tokens(key: str, tokens: list[Object], holder: Object | None) -> Object | None:
    listed = _json(decoded(holder).get(key, "")) or []
    known = {token.get("id") for token in listed}
    missing = {token.get("id"): token for token in tokens if token.get("id") not in known}
    if holder and missing:
        holder["data"].update(encoded({key: compact_json([*listed, *missing.values()])}))
    return holder


def _decode(text: str) -> bytes:
    try:
        return base64.urlsafe_b64decode(text + "==")
    except ValueError:
        return b""


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
