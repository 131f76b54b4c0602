"""Password login to OpenShift's OAuth server."""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from .endpoint import Endpoint
from .errors import Failure, Unauthorized, Unreachable
from .transport import NoReply, Reply, Transport

_TOKEN_PREFIX = "sha256~"


def basic_header(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def log_in(endpoint: Endpoint, user: str, password: str, env: Mapping[str, str]) -> str:
    """A new access token."""
    address = _authorization_endpoint(endpoint, env)
    url = f"{address}?client_id=openshift-challenging-client&response_type=token"
    headers = [("Authorization", basic_header(user, password)), ("X-CSRF-Token", "1")]
    # The OAuth server is another host, often with a public certificate where the API server has a private one.
    oauth = replace(endpoint, server=address, server_name=None)
    reply = _get([oauth, replace(oauth, ca_pem=None)], url, headers, env)
    location = urlsplit(reply.headers.get("Location", ""))
    if tokens := parse_qs(location.fragment).get("access_token"):
        return tokens[0]
    cause = parse_qs(location.query).get("error", [f"HTTP {reply.status}"])[0]
    raise Unauthorized(f"OpenShift at {endpoint} refused the login of '{user}' ({cause}). Check username and password.")


def token_path(token: str) -> str:
    """The object whose deletion logs the token out."""
    digest = hashlib.sha256(token.removeprefix(_TOKEN_PREFIX).encode()).digest()
    name = _TOKEN_PREFIX + base64.urlsafe_b64encode(digest).decode().rstrip("=")
    return f"/apis/oauth.openshift.io/v1/oauthaccesstokens/{name}"


def _authorization_endpoint(endpoint: Endpoint, env: Mapping[str, str]) -> str:
    reply = _get([endpoint], f"{endpoint.server}/.well-known/oauth-authorization-server", [], env)
    try:
        address = str(json.loads(reply.body)["authorization_endpoint"])
    except (KeyError, TypeError, ValueError):
        raise Failure(
            f"{endpoint} offers no OpenShift login, so 'username' and 'password' cannot work there. "
            "Use 'api_key' or a kubeconfig. A repository's own password belongs under 'credentials'."
        ) from None
    if endpoint.server.startswith("https:") and not address.startswith("https:"):
        raise Failure(f"The OAuth server of {endpoint} does not use TLS, so the password was not sent. Use 'api_key'.")
    return address


def _get(routes: list[Endpoint], url: str, headers: list[tuple[str, str]], env: Mapping[str, str]) -> Reply:
    """Tries the next route only when a certificate is not trusted."""
    for route in routes:
        transport = Transport(route, env=env)
        try:
            return transport.send("GET", url, headers, timeout=route.timeout)
        except NoReply as error:
            problem = error
        finally:
            transport.close()
        if not problem.lasting:
            break
    raise Unreachable(f"Cannot log in at {routes[0].server}: {problem}.")
