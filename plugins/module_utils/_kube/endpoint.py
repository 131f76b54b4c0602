"""A finished connection: where a server is, how to trust it, and who we are there."""

from __future__ import annotations

import base64
import contextlib
import os
import ssl
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._base.errors import InvalidInput
from .._base.fields import Object, dig
from .._base.files import clean_pem, decode, read_credential
from .._base.runtime import Runtime
from .kubeconfig import Context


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


def tls_environment(runtime: Runtime) -> dict[str, str]:
    """OpenSSL and `tempfile` would read these from the process, which on the fast path is not the task's."""
    return {
        name: os.pathsep.join(runtime.path(path) for path in runtime.env[name].split(os.pathsep) if path)
        for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "TMPDIR")
        if name in runtime.env
    }


def tls_context(
    endpoint: Endpoint, certificate: tuple[str, str] | None, env: Mapping[str, str], *, match_names: bool
) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = endpoint.verify and match_names
    try:
        if not endpoint.verify:
            context.verify_mode = ssl.CERT_NONE
        elif endpoint.ca_pem:
            # As in Go, a listed intermediate is trusted without its root.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_verify_locations(cadata=endpoint.ca_pem)
        else:
            _trust_the_system(context, env)
    except ssl.SSLError:
        raise InvalidInput(f"The CA for {endpoint} is not a certificate. Check 'ca_cert' or the kubeconfig.") from None
    if certificate:
        try:
            with _nameless_file("\n".join(certificate), env.get("TMPDIR", "")) as path:
                context.load_cert_chain(path, password=b"")
        except ssl.SSLError:
            raise InvalidInput(f"The client certificate for {endpoint} is damaged or does not match its key.") from None
    return context


def _trust_the_system(context: ssl.SSLContext, env: Mapping[str, str]) -> None:
    """As in OpenSSL, each variable replaces its own default, and what cannot be read is passed over."""
    if "SSL_CERT_FILE" not in env and "SSL_CERT_DIR" not in env:
        context.load_default_certs()
        return
    defaults = ssl.get_default_verify_paths()
    with contextlib.suppress(OSError):
        context.load_verify_locations(cafile=env.get("SSL_CERT_FILE", defaults.openssl_cafile))
    with contextlib.suppress(OSError):
        context.load_verify_locations(capath=env.get("SSL_CERT_DIR", defaults.openssl_capath))


@contextlib.contextmanager
def _nameless_file(text: str, folder: str) -> Iterator[str]:
    """OpenSSL reads keys only from a path. This one has no directory entry, so a kill leaves nothing behind."""
    with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
        file.write(text.encode())
        file.seek(0)
        yield f"{'/proc/self/fd' if os.path.isdir('/proc/self/fd') else '/dev/fd'}/{file.fileno()}"


def warm_up_tls() -> None:
    """OpenSSL loads its algorithms at its first handshake. This one goes into a buffer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLError):
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost").do_handshake()
