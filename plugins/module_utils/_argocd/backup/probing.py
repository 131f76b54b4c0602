"""Asking a cluster which of two tokens works: the stored one, or the backup's."""

from __future__ import annotations

import base64
import contextlib

from ..._kube.client import Client
from ..._kube.endpoint import Endpoint, Identity, server_url
from ..._kube.errors import Failure, Unauthorized
from ..._kube.objects import Object, dig
from ..._kube.runtime import Runtime
from ..._kube.secrets import decoded
from ..clusters.config import TLS, auth_of
from ..kinds import LOCAL_SERVER
from .credentials import cluster_config, subject_of

_TIMEOUT = 5


def only_saved_token_works(runtime: Runtime, saved: Object, stored: Object) -> bool:
    """False also where that is unknown, as for a cluster that only Argo CD can reach."""
    old, new = cluster_config(saved), cluster_config(stored)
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
    config = cluster_config(secret)
    endpoint = Endpoint(
        server_url(decoded(secret).get("server", ""), "The cluster's address"),
        ca_pem=base64.b64decode(dig(config, TLS, "caData", default="")).decode(errors="replace") or None,
        verify=not dig(config, TLS, "insecure"),
        server_name=dig(config, TLS, "serverName") or None,
        proxy=config.get("proxyUrl") or None,
        identity=Identity(token=config["bearerToken"]),
        timeout=_TIMEOUT,
    )
    with contextlib.closing(Client(endpoint, runtime)) as client:
        try:
            client.call("GET", "/api", "try the token")
        except Unauthorized:
            return False
    return True
