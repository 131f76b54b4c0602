"""The token that Argo CD gets: kept while it works, and replaced when it does not or is due."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from ..._kube.errors import Failure
from ..._kube.goals import Edit
from ..._kube.kinds import SECRET
from ..._kube.objects import PREFIX, Object, Ref, annotations_of
from ..._kube.reconcile import reconcile
from ..._kube.secrets import decoded
from ..._kube.session import Session
from .account import Account, Grant
from .claims import Claims, claims_of
from .holdings import Holdings, users_of
from .plan import Plan
from .proof import PATIENCE, accepts, wait_briefly

# On the hub's Secret: the lifetime that was asked for, which the server may have shortened.
TOKEN_TTL = f"{PREFIX}token-ttl"

_ACCOUNT_NAME = "kubernetes.io/service-account.name"


@dataclass(frozen=True)
class Token:
    text: str = field(repr=False)
    # The Secret in the target that it lives in, if it does not expire.
    home: Ref | None = None


def lifetime_for(plan: Plan, stored: Claims) -> int:
    """Seconds, or 0 for a token that does not expire. Omitted, it stays as it is."""
    if plan.item["token_ttl"] is not None:
        return int(plan.item["token_ttl"])
    return _recorded_lifetime(plan, stored)


def _recorded_lifetime(plan: Plan, stored: Claims) -> int:
    recorded = annotations_of(plan.secret).get(TOKEN_TTL, "")
    if recorded.isascii() and recorded.isdigit():
        return int(recorded)
    return stored.expires - stored.issued if stored.expires and stored.issued else 0


def is_due(plan: Plan, stored: Claims, now: float) -> bool:
    """Whether a token that works is to be replaced all the same."""
    if plan.item["rotate"] != "expiring":
        return bool(plan.item["rotate"] == "always")
    lifetime = lifetime_for(plan, stored)
    if lifetime != _recorded_lifetime(plan, stored) or bool(lifetime) != bool(stored.expires):
        return True
    if not stored.expires:
        return False
    granted = stored.expires - (stored.issued or stored.expires - lifetime)
    margin = plan.item["renew_before"]
    if margin is None or granted <= margin < lifetime:
        margin = granted / 3
    return bool(stored.expires - now <= margin)


def keep(holdings: Holdings, account: Account, granted: Grant, text: str) -> Token | None:
    """The stored token, if it still is the account's and works."""
    claims = claims_of(text)
    # The server accepts a revoked token for some seconds more, so its Secret and account are looked at too.
    if not claims.account_uid or claims.account_uid != granted.uid:
        return None
    home = SECRET.ref(claims.secret_name, account.namespace) if claims.secret_name else None
    if home and decoded(holdings.objects.get(home) or holdings.target.client.get(home)).get("token") != text:
        return None
    if not accepts(holdings.target, text):
        return None
    if home:
        # After a restore, another hub's token is this one's too.
        joined = Edit(home, lambda now: holdings.mark(now, account.namespace) if now and users_of(now) else now)
        reconcile(holdings.target, joined, holdings.objects if home in holdings.objects else None)
    return Token(text, home)


def issue(holdings: Holdings, account: Account, lifetime: int, replaced: str | None) -> Token:
    """A new token. In check mode, a stand-in for it."""
    target = holdings.target
    home = None if lifetime else _create_home(holdings, account, replaced)
    if target.check_mode:
        return Token("a-token-that-a-real-run-would-issue", home)
    text = _read_home(target, home) if home else _request(target, account, lifetime)
    target.runtime.hide(text)
    return Token(text, home)


def _request(target: Session, account: Account, lifetime: int) -> str:
    body = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {"expirationSeconds": lifetime}}
    reply = target.client.call("POST", f"{account.ref.path}/token", f"issue a token for {account.ref}", body=body)
    text = str(reply["status"]["token"])
    claims = claims_of(text)
    if claims.expires and claims.issued and claims.expires - claims.issued < lifetime - 1:
        target.warn(
            f"{target.client.endpoint} shortened the token's life to {claims.expires - claims.issued} seconds. "
            "Run the task often enough to renew it."
        )
    return text


def successor(holdings: Holdings, account: Account, replaced: str) -> Ref:
    """The next token's Secret. Its name follows from what is stored, so a rerun or a parallel run arrives at the same.

    It never is an earlier name, which would bring the earlier token back to life.
    """
    suffix = hashlib.sha256(f"{holdings.labels[0]} {replaced}".encode()).hexdigest()[:10]
    return SECRET.ref(f"{account.name[:230]}-token-{suffix}", account.namespace)


def first_home(account: Account) -> Ref:
    return SECRET.ref(f"{account.name[:230]}-long-lived-token", account.namespace)


def _create_home(holdings: Holdings, account: Account, replaced: str | None) -> Ref:
    refs = [successor(holdings, account, replaced or "")]
    if not replaced and refs[0] not in holdings.objects:
        refs.insert(0, first_home(account))
    for ref in refs:
        secret = {**ref.blank(), "type": "kubernetes.io/service-account-token"}
        secret["metadata"]["annotations"] = {_ACCOUNT_NAME: account.name}

        def created(current: Object | None, secret: Object = secret) -> Object:
            return current or holdings.mark(secret, account.namespace)

        if holdings.holds(reconcile(holdings.target, Edit(ref, created)).after):
            return ref
    raise Failure(f"{ref} on {holdings.target.client.endpoint} is in the way of a new token. Delete it.")


def _read_home(target: Session, home: Ref) -> str:
    found: dict[str, str] = {}

    def pending() -> str | None:
        secret = target.client.get(home)
        if secret is None:
            raise Failure(f"{home} on {target.client.endpoint} was deleted at once. Check that its account exists.")
        found.update(decoded(secret))
        return None if found.get("token") else f"the token in {home}"

    advice = "Check that cluster's kube-controller-manager, or set 'token_ttl'."
    wait_briefly(target, PATIENCE, pending, f"{target.client.endpoint} put no token into {home}. {advice}")
    return found["token"]
