"""The `config` of a cluster Secret: how Argo CD logs in, whom it trusts and which way it goes."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any, TypeAlias

from ..._kube.endpoint import Endpoint
from ..._kube.errors import InvalidInput, listing
from ..._kube.fields import merge
from ..._kube.names import as_text
from ..._kube.objects import Object, clone, dig, stated
from ..pasted import check_key_pair, clean_certificates, clean_private_key, clean_token
from .config import TLS

Credentials: TypeAlias = "Mapping[str, Any] | None"

_NO_AUTH: Object = {
    **dict.fromkeys(("username", "password", "bearerToken", "awsAuthConfig", "execProviderConfig")),
    TLS: {"certData": None, "keyData": None},
}


def stated_auth(credentials: Credentials) -> Object:
    """The fields of `config` for the login that the option `credentials` holds. Empty if it holds none."""
    given = stated(**(credentials or {}))
    for first, second in (("username", "password"), ("client_cert", "client_key")):
        if (first in given) != (second in given):
            raise InvalidInput(f"'credentials.{first}' and 'credentials.{second}' go together. Set both or neither.")
    if len(logins := [key for key in ("bearer_token", "username", "aws", "exec") if key in given]) > 1:
        raise InvalidInput(f"'credentials' has {listing(logins)}, but Argo CD would use only one. Keep one.")
    auth: Object = {}
    if "bearer_token" in given:
        auth["bearerToken"] = clean_token(given["bearer_token"], "'credentials.bearer_token'")
    if "username" in given:
        auth.update(username=given["username"], password=given["password"].strip("\r\n"))
        if not all(auth.values()):
            raise InvalidInput("'credentials.username' or 'credentials.password' is empty. Check its variable.")
    if "aws" in given:
        aws = given["aws"]
        auth["awsAuthConfig"] = stated(clusterName=aws["cluster_name"], roleARN=aws["role_arn"], profile=aws["profile"])
    if "exec" in given:
        auth["execProviderConfig"] = _exec_provider(given["exec"])
    if "client_cert" in given:
        certificates = clean_certificates(given["client_cert"], "'credentials.client_cert'")
        private_key = clean_private_key(given["client_key"], "'credentials.client_key'")
        check_key_pair(certificates, private_key, "'credentials.client_cert'", "'credentials.client_key'")
        auth[TLS] = {"certData": _base64(certificates), "keyData": _base64(private_key)}
    return auth


def _exec_provider(plugin: Mapping[str, Any]) -> Object:
    env = {name: as_text(value, f"credentials.exec.env.{name}") for name, value in (plugin["env"] or {}).items()}
    return stated(
        command=plugin["command"],
        args=plugin["args"] or None,
        env=env or None,
        apiVersion=plugin["api_version"],
        installHint=plugin["install_hint"],
        provideClusterInfo=plugin["provide_cluster_info"] or None,
        config=plugin["config"],
    )


def stated_trust(credentials: Credentials) -> Object:
    """Changes to `tlsClientConfig`. Null removes its key."""
    given = stated(**(credentials or {}))
    trust: Object = {}
    if "ca_cert" in given:
        pem = given["ca_cert"] and clean_certificates(given["ca_cert"], "'credentials.ca_cert'")
        trust.update({"caData": _base64(pem), "insecure": False} if pem else {"caData": None})
    if "validate_certs" in given:
        trust["insecure"] = not given["validate_certs"]
    if "server_name" in given:
        trust["serverName"] = given["server_name"].strip() or None
    return trust


def trust_of(endpoint: Endpoint, server: str) -> Object:
    """What the target's connection says. Its TLS name belongs to its own address."""
    trust = {"insecure": not endpoint.verify, "caData": endpoint.ca_pem and _base64(endpoint.ca_pem)}
    if endpoint.server == server:
        return {**trust, "serverName": endpoint.server_name}
    # That a tunnel or a proxy needs no CA says nothing of the address behind it.
    return stated(**trust)


def with_auth(config: Object, auth: Object) -> Object:
    """One login replaces another whole, or the old one could outrank it."""
    changed = merge(clone(config), _NO_AUTH)
    return {**changed, **clone(auth), TLS: {**dig(changed, TLS, default={}), **auth.get(TLS, {})}}


def with_trust(config: Object, trust: Object) -> Object:
    """Argo CD refuses a CA beside `insecure`."""
    tls = merge({"insecure": False, **dig(config, TLS, default={})}, trust)
    if tls["insecure"]:
        tls.pop("caData", None)
    return {**config, TLS: tls}


def _base64(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
