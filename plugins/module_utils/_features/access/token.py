"""The module `token`: an API token of an account or a project's role, delivered into a Secret."""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, ClassVar

from ..._base.errors import Failure
from ..._base.fields import Object, dig, stated
from ..._base.keys import jwt_claims
from ..._base.problems import Problems
from ..._base.times import timestamp
from ..._instance.discovery import instance_namespace
from ..._kube.kinds import SECRET
from ..._kube.names import check_name, check_namespace
from ..._kube.objects import PREFIX, Ref, decoded, encoded, labels_of
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._model.tokens import TokenEntry
from ..._task.options import Guarded, Namespaced, Options, Stateful, option
from .token_holders import AccountHolder, Holder, RoleHolder

_NAME = re.compile(r"[A-Za-z0-9][-_A-Za-z0-9]{0,62}")
_KEY = "token"
# The Secret was made for the token, and goes with it.
_MADE = f"{PREFIX}token"
_SHORTEST_TTL, _LONGEST_TTL = 60, 100 * 365 * 86400
# For a token that has no end and was replaced.
_OVERLAP = 3600


@dataclass(frozen=True, kw_only=True, repr=False)
class TokenSecretOptions(Options):
    name: str = option("The Secret's name.", required=True)
    namespace: str | None = option("Its namespace. If omitted, the instance's.")


@dataclass(frozen=True, kw_only=True, repr=False)
class TokenOptions(Guarded, Stateful, Namespaced):
    name: str = option(
        "The token's name among those of its account or role. Required, here or in each item of O(each).",
        "It is also the id of a token that the CLI made, which the task then takes over.",
        required=True,
    )
    account: str | None = option("A local account with the capability C(apiKey).")
    project: str | None = option("A project, with O(role).")
    role: str | None = option("A role of that project.")
    token_ttl: int | None = option(
        "Seconds for which a token is valid. If omitted, a new token never expires, and a renewal keeps its lifetime.",
        no_log=False,
    )
    renew_before: int | None = option(
        "A run issues the next token once fewer seconds than this are left. If omitted, a third of its lifetime.",
        "The earlier token stays valid for at most that long, so that its users can change over.",
    )
    secret: TokenSecretOptions | None = option(
        "The Secret that gets the token, under the key C(token). Its other keys stay.", no_log=False
    )
    reveal: bool = option("Return the token, unmasked. Add C(no_log) to such a task.", default=False)

    constraints: ClassVar[Mapping[str, Any]] = {
        "mutually_exclusive": [("account", "project"), ("account", "role")],
        "required_one_of": [("account", "project")],
        "required_together": [("project", "role")],
    }


def check_token(options: TokenOptions) -> None:
    with Problems() as problems:
        for name in ("name", "account", "role"):
            if (text := getattr(options, name)) is not None and not _NAME.fullmatch(text):
                problems.add(f"'{name}' cannot be {text!r}. Use at most 63 letters, digits, '-' and '_', and no dot.")
        if options.project is not None:
            problems.check(check_name, options.project, "project")
        if secret := options.secret:
            problems.check(check_name, secret.name, "secret.name")
            if secret.namespace is not None:
                problems.check(check_namespace, secret.namespace, "secret.namespace")
        elif options.state == "present" and not options.reveal:
            problems.add("Nobody would get this token. Name a 'secret' for it, or set 'reveal: true'.")
        ttl, early = options.token_ttl, options.renew_before
        if ttl is not None and not _SHORTEST_TTL <= ttl <= _LONGEST_TTL:
            problems.add(f"'token_ttl' is in seconds, from {_SHORTEST_TTL} to 100 years. Omit it for no end.")
        if early is not None and not 0 <= early < (ttl or 0):
            problems.add("'renew_before' needs a greater 'token_ttl', or every run would issue a token.")


def ensure_token(session: Session, options: TokenOptions) -> Object:
    namespace = instance_namespace(session, options)
    holder: Holder = (
        AccountHolder(session, namespace, options.account)
        if options.account
        else RoleHolder(session, namespace, options.project or "", options.role or "")
    )
    place = options.secret and SECRET.ref(options.secret.name, options.secret.namespace or namespace)
    if options.state == "absent":
        holder.update(lambda entries: [entry for entry in entries if entry.name != options.name])
        if place:
            edit(session, place, lambda secret: _without_token(secret, holder.subject, options.name))
        return {"renewed": False}

    key = holder.signing_key()
    if place:
        # Nothing is issued for a Secret that cannot take it.
        _check_free(place, session.client.get(place), holder.subject)
    own = [entry for entry in holder.entries() if entry.name == options.name]
    valid = [entry for entry in own if entry.issued >= holder.void_before() and not entry.has_expired(time.time())]
    latest = current = max(valid, key=lambda entry: entry.issued, default=None)
    if current is None or _is_due(current, options):
        ttl = options.token_ttl or (max(own, key=lambda entry: entry.issued).lifetime if own else None)
        issued = holder.next_time()
        current = TokenEntry(f"{options.name}.{secrets.token_hex(4)}", issued, ttl and issued + ttl)
    token = current.signed(holder.subject, key)
    session.runtime.hide(token)

    # The new token works before it is delivered, and an earlier one goes only after that.
    if current is not latest:
        if place:
            _deliver(session.dry(), place, token, holder.subject)
        stale = {entry.id for entry in own if entry not in valid}
        holder.update(lambda entries: [*(one for one in entries if one.id not in {*stale, current.id}), current])
    if place:
        _deliver(session, place, token, holder.subject)
    replaced = {entry.id for entry in valid} - {current.id}
    if replaced and time.time() - current.issued >= _early(current, options):
        holder.update(lambda entries: [entry for entry in entries if entry.id not in replaced])

    expires = current.expires and timestamp(datetime.fromtimestamp(current.expires, timezone.utc))
    is_real = current is latest or not session.check_mode
    result = {"renewed": bool(own) and current is not latest, "expires": expires, "id": current.id if is_real else None}
    return result | ({"token": token if is_real else None} if options.reveal else {})


def _early(entry: TokenEntry, options: TokenOptions) -> int:
    if options.renew_before is not None:
        return options.renew_before
    return entry.lifetime // 3 if entry.lifetime else _OVERLAP


def _is_due(entry: TokenEntry, options: TokenOptions) -> bool:
    return options.token_ttl not in (None, entry.lifetime) or entry.has_expired(time.time() + _early(entry, options))


def _check_free(ref: Ref, secret: Object | None, subject: str) -> None:
    held = decoded(secret).get(_KEY)
    if held and jwt_claims(held).get("sub") != subject:
        raise Failure(
            f"{ref} holds something else than a token of {subject} under the key '{_KEY}', which would be lost. "
            "Name another Secret, or remove that key."
        )


def _deliver(session: Session, ref: Ref, token: str, subject: str) -> None:
    def with_token(secret: Object | None) -> Object:
        _check_free(ref, secret, subject)
        if secret is None:
            secret = ref.blank()
            secret["metadata"]["labels"] = {_MADE: "true"}
        return {**secret, "data": {**(secret.get("data") or {}), **encoded({_KEY: token})}}

    edit(session, ref, with_token)


def _without_token(secret: Object | None, subject: str, name: str) -> Object | None:
    claims = jwt_claims(decoded(secret).get(_KEY, ""))
    if not secret or claims.get("sub") != subject or str(claims.get("jti")).partition(".")[0] != name:
        return secret
    data = stated(**{**dig(secret, "data"), _KEY: None})
    return {**secret, "data": data} if data or _MADE not in labels_of(secret) else None
