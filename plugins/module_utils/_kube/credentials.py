"""An identity's current credentials: from a plugin or an OpenShift login, fetched again when they expire.

The `kubernetes` library runs one differently when the output is a terminal, and for ever if it waits for a person.
"""

from __future__ import annotations

import base64
import hashlib
import json
import subprocess
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qs, urlsplit

from .._base.errors import Failure, InvalidInput, Unauthorized, Unreachable
from .._base.fields import Object, dig
from .._base.files import clean_pem, read_credential
from .._base.runtime import Runtime
from .endpoint import Endpoint, tls_environment
from .transport import NoReply, Reply, Transport

# Long enough for a login in a browser.
TIMEOUT = 180
_LONGEST_ERROR = 800

_TOKEN_PREFIX = "sha256~"


@dataclass(frozen=True)
class Credential:
    authorization: str | None = field(default=None, repr=False)
    certificate: tuple[str, str] | None = field(default=None, repr=False)


class Credentials:
    def __init__(self, endpoint: Endpoint, runtime: Runtime) -> None:
        self._endpoint = endpoint
        self._runtime = runtime
        self._lock = threading.Lock()
        self._current: Credential | None = None
        self.login_token: str | None = None

    def current(self) -> Credential:
        with self._lock:
            self._current = self._current or self._fetch()
            return self._current

    def renew(self, refused: Credential) -> bool:
        """Whether there now is another credential to try."""
        with self._lock:
            if self._current is refused:
                self._current = self._fetch()
            return self._current != refused

    def _fetch(self) -> Credential:
        identity = self._endpoint.identity
        token = (
            read_credential(identity.token_file, f"the token file for {self._endpoint}")
            if identity.token_file
            else identity.token
        )
        cert, key = identity.cert_pem, identity.key_pem
        if not token and identity.login:
            self._runtime.hide(identity.login[1])
            token = self.login_token = log_in(self._endpoint, *identity.login, tls_environment(self._runtime))
        elif not token and not cert and identity.exec_plugin:
            token, cert, key = self._from_plugin(identity.exec_plugin)
        if bool(cert) != bool(key):
            raise InvalidInput(f"The user for {self._endpoint} has a client certificate or a key, but not both.")
        token = (token or "").strip().lstrip("\ufeff")
        basic = basic_header(*identity.basic) if identity.basic else None
        self._runtime.hide(token, key, identity.basic and identity.basic[1])
        return Credential(f"Bearer {token}" if token else basic, (cert, key) if cert and key else None)

    def _from_plugin(self, plugin: dict[str, object]) -> tuple[str | None, str | None, str | None]:
        status = run_exec_plugin(plugin, self._runtime)
        what = f"The output of the credential plugin '{plugin.get('command')}'"
        token, cert, key = status.get("token"), status.get("clientCertificateData"), status.get("clientKeyData")
        if not token and not cert:
            raise InvalidInput(f"{what} holds no token and no certificate. Run it by hand to see why.")
        return token, cert and clean_pem(cert, what), key and clean_pem(key, what)


def run_exec_plugin(plugin: Object, runtime: Runtime) -> Object:
    """The `status` that it prints."""
    if runtime.search:
        runtime.hide(*runtime.search.in_command(plugin.get("args"), plugin.get("env")))
    try:
        command = [plugin["command"], *map(str, plugin.get("args") or ())]
        env = {**runtime.env, **{item["name"]: str(item["value"]) for item in plugin.get("env") or ()}}
        env["KUBERNETES_EXEC_INFO"] = json.dumps(_request(plugin))
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False
        )
    except (KeyError, TypeError, ValueError):
        problem = "'exec' needs 'apiVersion' and 'command', and each item of its 'env' a 'name' and a 'value'."
    except OSError as error:
        problem = f"{error.strerror}. {plugin.get('installHint') or 'Install it, or correct its path.'}"
    except subprocess.TimeoutExpired as error:
        problem = f"it did not end within {TIMEOUT} s{_said(error.stderr)}. Log in first, as with 'kubectl version'."
    else:
        if done.returncode:
            problem = f"it exited with {done.returncode}{_said(done.stderr)}. Run it by hand to see why."
        elif (status := _status(done.stdout, plugin["apiVersion"])) is None:
            problem = f"it printed no ExecCredential of {plugin['apiVersion']}. Run it by hand to see why."
        else:
            return status
    raise InvalidInput(f"The kubeconfig's credential plugin '{plugin.get('command')}' failed: {problem}")


def _request(plugin: Object) -> Object:
    # Ansible gives its workers no input.
    spec: Object = {"interactive": False}
    if plugin.get("provideClusterInfo"):
        spec["cluster"] = {key: value for key, value in plugin["cluster"].items() if key != "extensions"}
        for extension in plugin["cluster"].get("extensions") or ():
            if dig(extension, "name") == "client.authentication.k8s.io/exec":
                spec["cluster"]["config"] = extension.get("extension")
    return {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}


def _status(output: bytes, api_version: str) -> Object | None:
    try:
        reply = json.loads(output)
    except ValueError:
        return None
    status = dig(reply, "status")
    return status if isinstance(status, dict) and reply.get("apiVersion") == api_version else None


def _said(output: bytes | None) -> str:
    text = (output or b"").decode(errors="replace").strip().rstrip(".")
    if len(text) > _LONGEST_ERROR:
        text = f"{text[: _LONGEST_ERROR // 2]} … {text[-_LONGEST_ERROR // 2 :]}"
    return f", and said: {text}" if text else ""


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
