"""Credentials move on after a backup: one that was replaced is dead, and one that was revoked must stay so."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import PREFIX, Object, annotations_of, dig, labels_of
from ..._kube.secrets import decoded
from ..._operator.kinds import ARGOCD
from ..clusters.config import auth_of, parse_config
from ..kinds import ARGOCD_SECRET, PROJECT, SECRET_TYPE, SETTINGS_MAP

# The keys of a repository's Secret that make up its login start with one of these.
_LOGIN = ("username", "password", "bearerToken", "sshPrivateKey", "tlsClientCert", "githubApp", "gcp", "azure", "useAz")
# These describe a cluster's token.
_OF_THE_TOKEN = tuple(PREFIX + name for name in ("cluster-id", "service-account", "token-ttl"))
_ACCOUNTS = "accounts."


def subject_of(secret: Object) -> tuple[str | None, ...]:
    """What a cluster's or repository's Secret is for."""
    data, kind = decoded(secret), labels_of(secret).get(SECRET_TYPE)
    if kind == "cluster":
        return kind, data.get("server", "").rstrip("/")
    return kind, data.get("url"), data.get("project", "")


def cluster_config(secret: Object | None) -> Object:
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
        if auth_of(cluster_config(stored)) != "none" and data.get("config") != held["config"]:
            saved["data"] = {**data, "config": held["config"]}
            annotations = annotations_of(saved).items()
            saved["metadata"]["annotations"] = {key: value for key, value in annotations if key not in _OF_THE_TOKEN}
    elif any(key.startswith(_LOGIN) for key in held):
        login = {key: value for key, value in stored["data"].items() if key.startswith(_LOGIN)}
        saved["data"] = {**{key: value for key, value in data.items() if not key.startswith(_LOGIN)}, **login}
