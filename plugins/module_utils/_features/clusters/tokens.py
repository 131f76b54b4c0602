"""The token that Argo CD gets: kept while it works, and replaced when it does not or is due."""

from __future__ import annotations

import hashlib
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import partial

from ..._base.errors import Failure, Forbidden, TimedOut, Unauthorized
from ..._base.fields import Object, dig, stated
from ..._base.times import timestamp
from ..._instance.registry import visiting
from ..._kube.endpoint import Identity
from ..._kube.goals import Edit
from ..._kube.kinds import SECRET
from ..._kube.merge import merge
from ..._kube.objects import PREFIX, Ref, annotations_of, decoded
from ..._kube.reconcile import edit, reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.cluster import claims_of
from .rbac_objects import Account, Granted, RbacObjects, users_of
from .registration import Registration

# On the hub's Secret: the lifetime that was asked for, which the server may have shortened.
TOKEN_TTL = f"{PREFIX}token-ttl"

_ACCOUNT_NAME = "kubernetes.io/service-account.name"
_TOKEN_TYPE = "kubernetes.io/service-account-token"

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
# The cluster's own controllers take well under a second.
_PATIENCE = 30
# One of several API servers may not know a new token yet.
_REFUSAL_PATIENCE = 3


@dataclass(frozen=True)
class Token:
    text: str = field(repr=False)
    # The Secret in the target that it lives in or is bound to. Deleting that revokes it.
    home: Ref | None = None


@dataclass(frozen=True)
class Retirement:
    # The Secret of another tool's token, which the registration has just taken over.
    adopted: tuple[Ref, ...] = ()
    # Why the token will outlive its replacement, and what ends it.
    survives: str | None = None


def lifetime_for(registration: Registration) -> int:
    """Seconds, or 0 for a token that does not expire. Omitted, it stays as it is."""
    return _recorded_lifetime(registration) if registration.item.token_ttl is None else registration.item.token_ttl


def _recorded_lifetime(registration: Registration) -> int:
    recorded, stored = annotations_of(registration.secret).get(TOKEN_TTL, ""), registration.claims
    if recorded.isascii() and recorded.isdigit():
        return int(recorded)
    return stored.expires - stored.issued if stored.expires and stored.issued else 0


def token_is_due(registration: Registration, now: float) -> bool:
    """Whether a token that works is to be replaced all the same."""
    if registration.item.rotate != "expiring":
        return registration.item.rotate == "always"
    lifetime, stored = lifetime_for(registration), registration.claims
    if lifetime != _recorded_lifetime(registration) or bool(lifetime) != bool(stored.expires):
        return True
    if not stored.expires:
        return False
    granted = stored.expires - (stored.issued or stored.expires - lifetime)
    margin: float | None = registration.item.renew_before
    if margin is None or granted <= margin < lifetime:
        margin = granted / 3
    return stored.expires - now <= margin


def keep(rbac: RbacObjects, granted: Granted, text: str) -> Token | None:
    """The stored token, if it still is the account's and works."""
    claims = claims_of(text)
    # The server accepts a revoked token for some seconds more, so its Secret and account are looked at too.
    if not claims.account_uid or claims.account_uid != granted.uid:
        return None
    home, secret = _home_of(rbac, text)
    if (home and not secret) or not _accepts(rbac.target, text):
        return None
    if home:
        # After a restore, another hub's token is this one's too.
        rbac.edit(home, lambda now: rbac.mark(now) if now and users_of(now) else now)
    return Token(text, home)


def _home_of(rbac: RbacObjects, text: str) -> tuple[Ref | None, Object | None]:
    """The Secret that the token ends with, if it has one, and that Secret if it still is this token's."""
    claims = claims_of(text)
    name = claims.secret_name or claims.anchor_name
    if not name or not claims.namespace:
        return None, None
    home = SECRET.ref(name, claims.namespace)
    secret = rbac.objects.get(home) or rbac.target.client.get(home)
    if claims.secret_name:
        return home, secret if decoded(secret).get("token") == text else None
    return home, secret if dig(secret, "metadata", "uid") == claims.anchor_uid else None


def retire(rbac: RbacObjects, text: str, *, is_asked: bool) -> Retirement:
    """Readies a token to be revoked when it is released. Only `is_asked` reaches one that another tool issued."""
    expires = claims_of(text).expires
    if not text or (expires and expires <= time.time()):
        return Retirement()
    try:
        home, secret = _home_of(rbac, text)
    except Forbidden as error:
        return Retirement(survives=f"its Secret is out of reach. {error}")
    if home is None and is_asked and expires:
        end = timestamp(datetime.fromtimestamp(expires, timezone.utc))
        return Retirement(survives=f"it is bound to no Secret. It ends at {end}, or with its account.")
    if home is None and is_asked:
        return Retirement(survives="it is no ServiceAccount's. Revoke it where it was issued.")
    if home is None or secret is None or rbac.holds_alone(secret):
        return Retirement()
    if users_of(secret):
        return Retirement(survives=f"another hub is recorded as using it. If that hub is gone, delete {home}.")
    if not is_asked:
        return Retirement(survives=f"another tool issued it. If nothing else uses it, delete {home}.")
    # With the label, the next run revokes it if this one is cut off.
    reconcile(rbac.target, Edit(home, lambda now: now and rbac.mark(now)), {home: secret})
    return Retirement(adopted=(home,))


def issue(rbac: RbacObjects, granted: Granted, lifetime: int, replaced: str | None) -> Token:
    """A new token. In check mode, a stand-in for it."""
    target, account = rbac.target, rbac.account
    ref = successor(rbac, replaced or "", expiring=bool(lifetime))
    if lifetime:
        secret = _create_anchor(rbac, ref)
    else:
        content = {"type": _TOKEN_TYPE, "metadata": {"annotations": {_ACCOUNT_NAME: account.name}}}
        secret = _create(rbac, [ref] if replaced else _homes_for_first(rbac, granted), content)
    home = SECRET.ref_of(secret) if secret else None
    if target.check_mode:
        return Token("a-token-that-a-real-run-would-issue", home)
    text = _read_home(target, home) if home and not lifetime else _request(target, account, lifetime, secret)
    target.runtime.hide(text)
    return Token(text, home)


def _create_anchor(rbac: RbacObjects, ref: Ref) -> Object | None:
    """An empty Secret to bind an expiring token to, since nothing else lets one token be revoked."""
    try:
        return _create(rbac, [ref], {"type": "Opaque"})
    except Forbidden:
        rbac.target.warn(
            f"The token of {rbac.account.ref} on {rbac.target.client.endpoint} cannot be revoked before it ends, "
            "because this user may not create a Secret there to bind it to."
        )
        return None


def _request(target: Session, account: Account, lifetime: int, anchor: Object | None) -> str:
    spec: Object = {"expirationSeconds": lifetime}
    if anchor:
        identity = {key: anchor["metadata"][key] for key in ("name", "uid")}
        spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Secret", **identity}
    body = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec}
    reply = target.client.call("POST", f"{account.ref.path}/token", f"issue a token for {account.ref}", body=body)
    text = str(reply["status"]["token"])
    claims = claims_of(text)
    if claims.expires and claims.issued and claims.expires - claims.issued < lifetime - 1:
        target.warn(
            f"{target.client.endpoint} shortened the token's life to {claims.expires - claims.issued} seconds. "
            "Run the task often enough to renew it."
        )
    return text


def successor(rbac: RbacObjects, replaced: str, *, expiring: bool) -> Ref:
    """The next token's Secret. Its name follows from what is stored, so a rerun or a parallel run arrives at the same.

    It never is an earlier name, which would bring the earlier token back to life.
    """
    account = rbac.account
    suffix = hashlib.sha256(f"{rbac.labels[0]} {replaced}".encode()).hexdigest()[:10]
    return SECRET.ref(f"{account.name[:230]}-{'anchor' if expiring else 'token'}-{suffix}", account.namespace)


def first_home(account: Account) -> Ref:
    return SECRET.ref(f"{account.name[:230]}-long-lived-token", account.namespace)


def _homes_for_first(rbac: RbacObjects, granted: Granted) -> list[Ref]:
    """The same account and Secret name give the same token, so an account with a past gets a name without one."""
    account = rbac.account
    held = [
        ref
        for ref, obj in rbac.objects.items()
        if ref.namespace == account.namespace and annotations_of(obj).get(_ACCOUNT_NAME) == account.name
    ]
    usual = [first_home(account)] if granted.is_sole and not held else []
    return [*held, *usual, successor(rbac, secrets.token_hex(), expiring=False)]


def _create(rbac: RbacObjects, refs: list[Ref], content: Object) -> Object:
    """The first of `refs` that is free or this registration's."""
    for ref in refs:

        def created(current: Object | None, ref: Ref = ref) -> Object:
            return current or rbac.mark(merge(ref.blank(), content))

        secret = edit(rbac.target, ref, created).after
        if secret and rbac.holds(secret):
            return secret
    raise Failure(f"{ref} on {rbac.target.client.endpoint} is in the way of a new token. Delete it.")


def _read_home(target: Session, home: Ref) -> str:
    found: dict[str, str] = {}

    def pending() -> str | None:
        secret = target.client.get(home)
        if secret is None:
            raise Failure(f"{home} on {target.client.endpoint} was deleted at once. Check that its account exists.")
        found.update(decoded(secret))
        return None if found.get("token") else f"the token in {home}"

    advice = "Check that cluster's kube-controller-manager, or set 'token_ttl'."
    _wait_briefly(target, _PATIENCE, pending, f"{target.client.endpoint} put no token into {home}. {advice}")
    return found["token"]


def _wait_briefly(target: Session, seconds: int, pending: Callable[[], str | None], problem: str) -> None:
    try:
        wait_until(target, Deadline(seconds), pending)
    except TimedOut:
        raise Failure(problem) from None


def _as_bearer(target: Session, text: str) -> AbstractContextManager[Session]:
    """The task's route with the token alone: a client certificate or an impersonation would answer in its place."""
    return visiting(target, replace(target.client.endpoint, identity=Identity(token=text), impersonate=()))


def _accepts(target: Session, text: str) -> bool:
    with _as_bearer(target, text) as bearer:
        try:
            bearer.client.call("GET", "/api", "try the token")
        except Unauthorized:
            return False
        except Forbidden as error:
            return "system:anonymous" not in str(error)
    return True


def check_token(target: Session, text: str) -> None:
    problem = (
        f"{target.client.endpoint} does not accept the token, so it was not stored. Check the token, and that no "
        "proxy with a login of its own stands before the API server."
    )
    if target.check_mode and not _accepts(target, text):
        raise Failure(problem)
    awaited = "the token to be accepted"
    _wait_briefly(target, _REFUSAL_PATIENCE, lambda: None if _accepts(target, text) else awaited, problem)


def may(target: Session, text: str, verb: str, resource: str, namespace: str | None = None) -> bool:
    attributes = stated(verb=verb, resource=resource, namespace=namespace)
    with _as_bearer(target, text) as bearer:
        reply = bearer.client.call("POST", _REVIEWS, "try the token", body={"spec": {"resourceAttributes": attributes}})
    return bool(dig(reply, "status", "allowed"))


def await_rights(target: Session, text: str, granted: Granted) -> None:
    """The server learns of bindings in order, so the last one speaks for all."""
    if granted.fresh:
        problem = f"The account's rights did not come into force on {target.client.endpoint}. Check its authorizer."
        has_rights = partial(may, target, text, "*", "*", granted.fresh[-1])
        _wait_briefly(target, _PATIENCE, lambda: None if has_rights() else "the account's rights", problem)
