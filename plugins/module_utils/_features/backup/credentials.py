"""Credentials move on after a backup: one that was replaced is dead, and one that was revoked must stay so."""

from __future__ import annotations

import base64
import contextlib
import hmac
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from ..._base.errors import Failure, TimedOut, Unauthorized
from ..._base.fields import Object, dig, stated
from ..._base.files import compact_json
from ..._base.keys import jwt_claims
from ..._base.runtime import Runtime
from ..._kube.client import Client
from ..._kube.endpoint import Identity
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import PREFIX, Ref, annotations_of, decoded, encoded, labels_of
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.cluster import auth_of, endpoint_of, parse_config
from ..._model.kinds import ARGOCD, ARGOCD_SECRET, LOCAL_SERVER, PROJECT, SECRET_TYPE, SETTINGS_MAP
from .content import SIGNING_KEY

# The keys of a repository's Secret that make up its login start with one of these.
_LOGIN = ("username", "password", "bearerToken", "sshPrivateKey", "tlsClientCert", "githubApp", "gcp", "azure", "useAz")
# These describe a cluster's token.
_OF_THE_TOKEN = tuple(PREFIX + name for name in ("cluster-id", "service-account", "token-ttl"))
_ACCOUNTS = "accounts."

_TIMEOUT = 5

# The operator issues a new token when the lifetime in the Secret is not the one in the spec.
_OUTDATED = {"tokenLifetime": "outdated"}
_PATIENCE = 5


def subject_of(secret: Object) -> tuple[str | None, ...]:
    """What a cluster's or repository's Secret is for."""
    data, kind = decoded(secret), labels_of(secret).get(SECRET_TYPE)
    if kind == "cluster":
        return kind, data.get("server", "").rstrip("/")
    return kind, data.get("url"), data.get("project", "")


def _cluster_config(secret: Object | None) -> Object:
    return parse_config(decoded(secret).get("config", ""))[0]


def keep_credentials(saved: Object, stored: Object | None) -> None:
    """Gives a backup's object the credentials of the stored one."""
    if saved["kind"] == PROJECT.name:
        saved.pop("status", None)
        for role in dig(saved, "spec", "roles", default=[]):
            if isinstance(role, dict):
                role.pop("jwtTokens", None)
    elif stored is None:
        return
    elif saved["kind"] == SECRET.name:
        _keep_secret(saved, stored)
    elif saved["kind"] == ARGOCD.name:
        _keep_users(saved.setdefault("spec", {}), stored.get("spec") or {})
    elif (saved["kind"], saved["metadata"]["name"]) == (CONFIG_MAP.name, SETTINGS_MAP):
        saved["data"] = with_accounts(saved.get("data") or {}, stored.get("data") or {})


def with_accounts(saved: Mapping[str, str], stored: Mapping[str, str]) -> dict[str, str]:
    """Disabling an account, or taking a capability from it, is a way to revoke its password and its tokens."""
    accounts = {key: value for key, value in stored.items() if key.startswith(_ACCOUNTS)}
    return {**{key: value for key, value in saved.items() if key.removesuffix(".enabled") not in accounts}, **accounts}


def _keep_users(saved: Object, stored: Object) -> None:
    if settings := with_accounts(saved.get("extraConfig") or {}, stored.get("extraConfig") or {}):
        saved["extraConfig"] = settings
    if users := {user["name"]: user for spec in (saved, stored) for user in spec.get("localUsers") or []}:
        saved["localUsers"] = list(users.values())


def _keep_secret(saved: Object, stored: Object) -> None:
    data, kind = saved.get("data") or {}, labels_of(saved).get(SECRET_TYPE)
    held = {key: value for key, value in dig(stored, "data", default={}).items() if value}
    if kind is None:
        # Without its entry there, an account's password or token is revoked.
        revocable = (_ACCOUNTS,) if saved["metadata"]["name"] == ARGOCD_SECRET else ()
        data = {key: value for key, value in data.items() if not key.startswith(revocable)}
        saved["data"] = {**dig(stored, "data", default={}), **data, **held}
    elif subject_of(saved) != subject_of(stored):
        # What was meant for one address is never sent to another.
        return
    elif kind == "cluster":
        if auth_of(_cluster_config(stored)) != "none" and data.get("config") != held["config"]:
            saved["data"] = {**data, "config": held["config"]}
            annotations = annotations_of(saved).items()
            saved["metadata"]["annotations"] = {key: value for key, value in annotations if key not in _OF_THE_TOKEN}
    elif any(key.startswith(_LOGIN) for key in held):
        login = {key: value for key, value in stored["data"].items() if key.startswith(_LOGIN)}
        saved["data"] = {**{key: value for key, value in data.items() if not key.startswith(_LOGIN)}, **login}


def only_saved_token_works(runtime: Runtime, saved: Object, stored: Object) -> bool:
    """False also where that is unknown, as for a cluster that only Argo CD can reach."""
    old, new = _cluster_config(saved), _cluster_config(stored)
    subject = subject_of(saved)
    if subject != subject_of(stored) or subject[1] == LOCAL_SERVER:
        return False
    if not auth_of(old) == auth_of(new) == "token" or old["bearerToken"] == new["bearerToken"]:
        return False
    try:
        return not _accepts(runtime, stored) and _accepts(runtime, saved)
    except Failure:
        return False


def _accepts(runtime: Runtime, secret: Object) -> bool:
    config = _cluster_config(secret)
    endpoint = endpoint_of(decoded(secret).get("server", ""), config, _TIMEOUT)
    # A client certificate would get in without the token.
    endpoint = replace(endpoint, identity=Identity(token=config["bearerToken"]))
    with contextlib.closing(Client(endpoint, runtime)) as client:
        try:
            client.call("GET", "/api", "try the token")
        except Unauthorized:
            return False
    return True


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
        claims = jwt_claims(decoded(session.client.get(ref))["apiToken"])
        own = stated(id=claims["jti"], iat=claims["iat"], exp=claims.get("exp"))
        if not was_working:
            # The operator replaces the list next, and does not try again after a conflict.
            with contextlib.suppress(TimedOut):
                wait_until(session, Deadline(_PATIENCE), partial(_listing_pending, session, holder, key, own["id"]))
        # A token that the running instance does not list was revoked.
        if saved or not was_working:
            edit(session, holder, partial(_with_tokens, key, [own, *_listed_tokens(saved, key)]))


def _token_pending(session: Session, holder: Ref, ref: Ref) -> str | None:
    secret = session.client.get(ref)
    key = base64.b64decode(dig(session.client.get(holder), "data", SIGNING_KEY, default=""))
    content, _dot, signature = decoded(secret).get("apiToken", "").rpartition(".")
    expected = base64.urlsafe_b64encode(hmac.digest(key, content.encode(), "sha256")).rstrip(b"=")
    if hmac.compare_digest(expected, signature.encode()):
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
    listed = _listed_tokens(holder, key)
    known = {token.get("id") for token in listed}
    missing = {token.get("id"): token for token in tokens if token.get("id") not in known}
    if holder and missing:
        holder["data"].update(encoded({key: compact_json([*listed, *missing.values()])}))
    return holder


def _listed_tokens(holder: Object | None, key: str) -> list[Object]:
    try:
        return json.loads(decoded(holder).get(key, "")) or []
    except ValueError:
        return []
