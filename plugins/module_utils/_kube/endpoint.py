"""A finished connection: where a server is, how to trust it, and who we are there."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .errors import InvalidInput
from .kubeconfig import Context
from .objects import Object, dig
from .text import clean_pem, decode, read_credential


@dataclass(frozen=True)
class Identity:
    token: str | None = field(default=None, repr=False)
    token_file: str | None = None
    cert_pem: str | None = field(default=None, repr=False)
    key_pem: str | None = field(default=None, repr=False)
    exec_plugin: Object | None = field(default=None, repr=False)
    basic: tuple[str, str] | None = field(default=None, repr=False)
    # User name and password for OpenShift's OAuth server.
    login: tuple[str, str] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Endpoint:
    server: str
    context: str | None = None
    ca_pem: str | None = field(default=None, repr=False)
    verify: bool = True
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    identity: Identity = Identity()
    impersonate: tuple[tuple[str, str], ...] = ()
    compression: bool = True
    timeout: float = 30

    def __str__(self) -> str:
        return f"{self.server} (context {self.context})" if self.context else self.server


def server_url(text: str, what: str) -> str:
    """An API server's address, with the scheme that kubectl would assume and no trailing slash."""
    url = text.strip().rstrip("/")
    url = url if "://" in url else f"https://{url}"
    if not is_address(url) or any(character in url for character in "?#@"):
        raise InvalidInput(f"{what} is not an API server's address. Write it like https://api.example.com:6443.")
    return url


def impersonation(user: str | None, groups: list[str] | None) -> tuple[tuple[str, str], ...]:
    if groups and not user:
        raise InvalidInput("Impersonating groups needs a user too. Set 'impersonate_user'.")
    headers = [("Impersonate-User", user)] if user else []
    return (*headers, *(("Impersonate-Group", group) for group in groups or ()))


def endpoint_of(context: Context) -> Endpoint:
    cluster, user = context.cluster, context.user
    where = f"context '{context.name}'"
    uid = (("Impersonate-Uid", user["as-uid"]),) if user.get("as-uid") else ()
    extras = tuple(
        (f"Impersonate-Extra-{key.replace('/', '%2F')}", value)
        for key, values in dig(user, "as-user-extra", default={}).items()
        for value in values
    )
    return Endpoint(
        server=server_url(str(cluster.get("server") or ""), f"The server of {where}"),
        context=context.name,
        ca_pem=_pem(cluster, "certificate-authority", where),
        verify=cluster.get("insecure-skip-tls-verify") is not True,
        server_name=cluster.get("tls-server-name") or None,
        proxy=cluster.get("proxy-url") or None,
        identity=_identity(user, cluster, where),
        impersonate=impersonation(user.get("as"), user.get("as-groups")) + uid + extras,
        compression=not cluster.get("disable-compression"),
    )


def _identity(user: Object, cluster: Object, where: str) -> Identity:
    token = user.get("token") or dig(user, "auth-provider", "config", "id-token")
    if user.get("auth-provider") and not token:
        raise InvalidInput(f"The user of {where} needs an auth-provider, which is obsolete. Use an exec plugin.")
    plugin: Any = user.get("exec")
    if plugin and not isinstance(plugin, dict):
        raise InvalidInput(f"'exec' of {where} should be a map with apiVersion and command.")
    return Identity(
        token=str(token) if token else None,
        token_file=user.get("tokenFile") or None,
        cert_pem=_pem(user, "client-certificate", where),
        key_pem=_pem(user, "client-key", where),
        exec_plugin={**plugin, "cluster": cluster} if plugin else None,
        basic=(str(user["username"]), str(user.get("password") or "")) if user.get("username") else None,
    )


def _pem(entry: Object, key: str, where: str) -> str | None:
    if data := entry.get(f"{key}-data"):
        what = f"{key}-data of {where}"
        try:
            return clean_pem(decode(base64.b64decode(data), what), what)
        except (TypeError, ValueError):
            raise InvalidInput(f"{what} is not base64. Copy it again, whole.") from None
    if not entry.get(key):
        return None
    what = f"the {key} file of {where}"
    return clean_pem(read_credential(entry[key], what, is_public=key != "client-key"), what.replace("the", "The", 1))


def is_address(url: str, schemes: tuple[str, ...] = ("http", "https")) -> bool:
    try:
        parts = urlsplit(url)
        # Reading the port checks it.
        valid = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return valid and not any(character.isspace() for character in url)
