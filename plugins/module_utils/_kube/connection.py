"""Connection options and their environment variables, resolved to one endpoint and never to the wrong cluster."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from .._base.errors import InvalidInput
from .._base.fields import stated
from .._base.files import clean_pem, read_credential, read_text
from .._base.runtime import Runtime
from .endpoint import Endpoint, Identity, endpoint_of, impersonation, server_url
from .kubeconfig import load_context

ConnectionOptions = Mapping[str, Any]

ALIASES = {
    "ca_cert": "ssl_ca_cert",
    "validate_certs": "verify_ssl",
    "client_cert": "cert_file",
    "client_key": "key_file",
}
_CREDENTIALS = ("api_key", "username", "password", "client_cert", "client_key")
_TRUST = ("ca_cert", "validate_certs")
_OTHERS = ("kubeconfig", "context", "host", "proxy", "no_proxy", "impersonate_user", "impersonate_groups")
_POD_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"


def task_endpoint(options: ConnectionOptions, runtime: Runtime) -> Endpoint:
    """The task's own cluster: its options, then K8S_AUTH_* variables, then the kubeconfig."""
    given = _given(options)
    ambient = {} if given.get("in_cluster") else _ambient(runtime.env)
    if "host" in ambient and "host" not in given:
        if "context" in given or "context" in ambient or "kubeconfig" in given:
            raise InvalidInput(
                "A context or kubeconfig is given, but K8S_AUTH_HOST names a server too, so the cluster is ambiguous. "
                "Unset K8S_AUTH_HOST (in AWX, the bearer token credential sets it), or drop 'context' and 'kubeconfig'."
            )
    elif "host" in ambient and server_url(ambient["host"], "K8S_AUTH_HOST") != server_url(given["host"], "'host'"):
        # These belong to the other server.
        ambient = {key: value for key, value in ambient.items() if key not in _CREDENTIALS + _TRUST}
    if "password" in given or "client_key" in given:
        ambient.pop("api_key", None)
    if "host" in given:
        ambient.pop("context", None)
    merged = {**ambient, **given}
    if "host" in merged and "context" not in merged and "kubeconfig" not in given:
        merged.pop("kubeconfig", None)
    return _resolve(merged, runtime)


def target_endpoint(target: ConnectionOptions, task: ConnectionOptions, runtime: Runtime) -> Endpoint:
    """Another cluster. Of the task's connection it inherits only the kubeconfig in which to find a bare context."""
    given = _given(target, "target.")
    check_target(target)
    inherited = stated(request_timeout=task.get("request_timeout"))
    if "context" in given:
        inherited.update(stated(kubeconfig=task.get("kubeconfig") or runtime.env.get("K8S_AUTH_KUBECONFIG") or None))
    try:
        return _resolve({**inherited, **given}, runtime)
    except InvalidInput as error:
        raise InvalidInput(f"'target': {error}") from None


def check_connection(options: ConnectionOptions, where: str = "") -> None:
    if not isinstance(options.get("kubeconfig"), (str, dict, type(None))):
        raise InvalidInput(f"'{where}kubeconfig' must be a path or a map.")
    if options.get("request_timeout") is not None and options["request_timeout"] < 1:
        raise InvalidInput(f"'{where}request_timeout' must be at least 1 second.")


def check_target(target: ConnectionOptions) -> None:
    if not any(target.get(key) for key in ("context", "host", "kubeconfig", "in_cluster")):
        raise InvalidInput("'target' names no cluster. Give it a 'context', a 'kubeconfig' or a 'host'.")
    check_connection(target, "target.")


def _given(options: ConnectionOptions, where: str = "") -> dict[str, Any]:
    for key in ("kubeconfig", "context", "host"):
        # Falling back to the current context would turn an empty variable into the wrong cluster.
        if options.get(key) in ("", {}):
            raise InvalidInput(f"'{where}{key}' is empty. Give it a value, or leave it out to use the default.")
    return {key: value for key, value in options.items() if value not in (None, "")}


def _ambient(env: Mapping[str, str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in _CREDENTIALS + _TRUST + _OTHERS:
        if value := env.get(f"K8S_AUTH_{key.upper()}") or env.get(f"K8S_AUTH_{ALIASES.get(key, key).upper()}"):
            found[key] = value
    if "validate_certs" in found:
        found["validate_certs"] = found["validate_certs"].strip().lower() not in ("false", "no", "off", "0", "n", "f")
    if "impersonate_groups" in found:
        found["impersonate_groups"] = found["impersonate_groups"].split(",")
    return found


def _resolve(options: ConnectionOptions, runtime: Runtime) -> Endpoint:
    endpoint = _base(options, runtime)
    server = server_url(options["host"], "'host'") if "host" in options else endpoint.server
    ca_pem = _pem_option(options, "ca_cert", runtime)
    return replace(
        endpoint,
        server=server,
        ca_pem=ca_pem or endpoint.ca_pem,
        verify=options.get("validate_certs", bool(ca_pem) or endpoint.verify),
        proxy=_proxy(server, options, endpoint.proxy, runtime.env),
        identity=_identity(options, runtime) or endpoint.identity,
        impersonate=impersonation(options.get("impersonate_user"), options.get("impersonate_groups"))
        or endpoint.impersonate,
        timeout=options.get("request_timeout", endpoint.timeout),
    )


def _base(options: ConnectionOptions, runtime: Runtime) -> Endpoint:
    uses_kubeconfig = "kubeconfig" in options or "context" in options
    if options.get("in_cluster"):
        if uses_kubeconfig or "host" in options:
            raise InvalidInput("'in_cluster' cannot be combined with 'kubeconfig', 'context' or 'host'. Choose one.")
        return _pod_endpoint(runtime.env)
    if "host" in options and not uses_kubeconfig:
        return Endpoint(server="")
    return endpoint_of(load_context(options.get("kubeconfig"), options.get("context"), runtime))


def _pod_endpoint(env: Mapping[str, str]) -> Endpoint:
    host, port = env.get("KUBERNETES_SERVICE_HOST"), env.get("KUBERNETES_SERVICE_PORT", "443")
    if not host:
        raise InvalidInput("'in_cluster' is true, but this is not a pod: KUBERNETES_SERVICE_HOST is not set.")
    return Endpoint(
        server=f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}",
        ca_pem=read_text(f"{_POD_FOLDER}/ca.crt"),
        identity=Identity(token_file=f"{_POD_FOLDER}/token"),
    )


def _identity(options: ConnectionOptions, runtime: Runtime) -> Identity | None:
    """Stated credentials replace the context's whole, or its client certificate would outrank a stated token."""
    if not any(key in options for key in _CREDENTIALS):
        return None
    for first, second in (("username", "password"), ("client_cert", "client_key")):
        if (first in options) != (second in options):
            raise InvalidInput(f"'{first}' and '{second}' go together. Set both or neither.")
    return Identity(
        token=options.get("api_key"),
        cert_pem=_pem_option(options, "client_cert", runtime),
        key_pem=_pem_option(options, "client_key", runtime),
        login=(options["username"], options["password"]) if "username" in options else None,
    )


def _pem_option(options: ConnectionOptions, key: str, runtime: Runtime) -> str | None:
    value = options.get(key)
    if not value:
        return None
    if "-----" in value:
        return clean_pem(value, f"'{key}'")
    try:
        path = runtime.path(value)
    except InvalidInput:
        raise InvalidInput(
            f"'{key}' is neither a path nor PEM text. If it is in base64, as in a kubeconfig, add the filter b64decode."
        ) from None
    return clean_pem(read_credential(path, f"the file that '{key}' names", is_public=key != "client_key"), f"'{key}'")


def environment_proxy(url: str, env: Mapping[str, str]) -> str | None:
    """The proxy for a server that is not a cluster."""
    return _proxy(url, {}, None, env)


def _proxy(server: str, options: ConnectionOptions, of_context: str | None, env: Mapping[str, str]) -> str | None:
    """As in kubectl, the environment's NO_PROXY holds only for the environment's proxy."""
    parts = urlsplit(server)
    host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    proxy: str | None = options.get("proxy") or of_context
    exceptions = options.get("no_proxy", "")
    if not proxy:
        proxy = env.get(f"{parts.scheme.upper()}_PROXY") or env.get(f"{parts.scheme}_proxy")
        exceptions += f",localhost,127.0.0.0/8,::1,{env.get('NO_PROXY') or env.get('no_proxy') or ''}"
    if not proxy or any(_covers(entry.strip().lower(), host, port) for entry in exceptions.split(",") if entry.strip()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _covers(entry: str, host: str, port: int) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{port}").removeprefix("*")
        return entry == "*" or host == domain or host.endswith("." + domain.removeprefix("."))
