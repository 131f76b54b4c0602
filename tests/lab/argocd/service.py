"""Giving instances a controller, and the handle that tests hold."""

from __future__ import annotations

import base64
import contextlib
import json
import secrets
import threading
from dataclasses import dataclass
from typing import NoReturn
from urllib.request import ProxyHandler, Request, build_opener

from ..api import ApiError, Json
from ..cluster import Cluster
from ..instance import create_instance, default_project
from ..programs import argocd_version, real_program
from ..reader import decoded
from ..values import dig
from ..watching import WorkQueue, follow, key_of
from . import cleaning
from .real import Programs, Real
from .server import StandInServer
from .server_pod import add_service, remove_service
from .settings import PART_OF
from .standin import StandIn

STAND_IN_VERSION = "3.5.1"


class Service:
    """Keeps a controller running for each namespace that has an argocd-cm."""

    def __init__(self, hub: Cluster, only: str | None) -> None:
        binary = real_program("LAB_ARGOCD")
        self.controller = Real(hub, binary) if binary else StandIn(hub)
        hub.lab.parts["Argo CD"] = f"real, {argocd_version()}" if binary else "stand-in"
        self._hub = hub
        self._lock = threading.Lock()
        self._initialised: set[str] = set()
        self._servers: dict[str, StandInServer] = {}
        queue = WorkQueue(hub, lambda key: self.update(key[0]))

        def changed(_event: str, config_map: Json) -> None:
            namespace, name = key_of(config_map)
            if name in ("argocd-cm", "argocd-cmd-params-cm") and only in (None, namespace):
                queue.add((namespace, ""), 0.1)

        follow(hub, "/api/v1/configmaps", changed, PART_OF)

    def update(self, namespace: str) -> None:
        api = self._hub.api
        with self._lock:
            config = api.get("ConfigMap", "argocd-cm", namespace)
            if config is None:
                self.controller.stop(namespace)
                return
            if config["metadata"]["uid"] not in self._initialised:
                self.initialise(namespace)
                self._initialised.add(config["metadata"]["uid"])
            self.controller.start(namespace, dig(api.get("ConfigMap", "argocd-cmd-params-cm", namespace), "data") or {})

    def initialise(self, namespace: str) -> None:
        """What argocd-server does when it first starts."""
        api = self._hub.api
        with contextlib.suppress(ApiError):
            api.create(default_project(namespace))
        api.request("GET", api.path("AppProject", "default", namespace))
        if isinstance(self.controller, Real):
            self._add_key(namespace)

    def _add_key(self, namespace: str) -> None:
        api = self._hub.api
        if "server.secretkey" not in decoded(api.request("GET", api.path("Secret", "argocd-secret", namespace))):
            api.patch("Secret", "argocd-secret", namespace, {"data": _secret_key()})

    def publish(self, namespace: str, *, tls: bool = False, root: str = "") -> Json:
        """Start Argo CD's server, and return the option `api` that reaches it.

        The real one is behind a Service. That needs an address beside loopback, which the stand-in may not have.
        """
        self._add_key(namespace)
        if isinstance(self.controller, Real):
            port = self.controller.instances[namespace].start_published(tls=tls, root=root)
            add_service(self._hub, namespace, port)
            return {}
        if namespace not in self._servers:
            self._servers[namespace] = StandInServer(self._hub, namespace, self.controller)
        return {"url": self._servers[namespace].url}


def serve(hub: Cluster, namespace: str | None = None) -> Service:
    """Act in one namespace, or in whichever gets an argocd-cm. The CRDs may come later."""
    return Service(hub, namespace)


def _secret_key() -> Json:
    return {"server.secretkey": base64.b64encode(secrets.token_hex(16).encode()).decode()}


@dataclass
class ApiServer:
    """The real argocd-server, without TLS."""

    address: str
    admin_password: str | None
    programs: Programs

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def login(self, username: str = "admin", password: str | None = None) -> str:
        """Return a token, or raise `urllib.error.HTTPError`."""
        body = json.dumps({"username": username, "password": password or self.admin_password}).encode()
        request = Request(f"{self.url}/api/v1/session", body, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return str(json.load(response)["token"])

    def cli(self, *arguments: str, token: str | None = None) -> str:
        """Run `argocd` against this server, as admin unless a token is given."""
        options = [f"--server={self.address}", "--plaintext", f"--auth-token={token or self.login()}"]
        return self.programs.cli(*arguments, *options)


class ArgoCD:
    """An instance in which a controller acts. It is a new one, unless the test has `installed` it."""

    def __init__(self, hub: Cluster, namespace: str = "argocd", *, installed: bool = False) -> None:
        self.hub = hub
        self.namespace = namespace
        if not installed:
            create_instance(hub, namespace)
        self._service = serve(hub, namespace)
        self._service.update(namespace)
        self._server: ApiServer | None = None
        self._open_address: str | None = None
        self._is_published = False
        self.real = isinstance(self._service.controller, Real)
        self.version = argocd_version() or STAND_IN_VERSION

    def cli(self, *arguments: str) -> str:
        """The output of the real `argocd`, with no login."""
        if arguments[0] == "admin":
            return self._programs().cli(*arguments)
        # `--core` runs the same server in process, but insists on forwarding a port to a pod.
        self._open_address = self._open_address or self._programs().start_server("open-server", "--disable-auth")
        return self._programs().cli(*arguments, f"--server={self._open_address}", "--plaintext")

    def api_server(self) -> ApiServer:
        if self._server is None:
            address = self._programs().start_server("server")
            initial = self.hub.api.get("Secret", "argocd-initial-admin-secret", self.namespace)
            self._server = ApiServer(address, decoded(initial or {}).get("password"), self._programs())
        return self._server

    def publish(self, *, tls: bool = False, root: str = "") -> Json:
        """Run Argo CD's server until the test ends, and return the option `api` that reaches it."""
        self._is_published = True
        return self._service.publish(self.namespace, tls=tls, root=root)

    def start_notifications(self) -> None:
        """Run the real notifications controller until the test ends."""
        self._programs().start_notifications()

    def set_parameters(self, parameters: dict[str, str]) -> None:
        """Set keys of argocd-cmd-params-cm, such as `application.namespaces`, and wait until they are in effect."""
        self.hub.api.patch("ConfigMap", "argocd-cmd-params-cm", self.namespace, {"data": parameters})
        self._service.update(self.namespace)

    def reset(self) -> None:
        """Go back to a new instance."""
        if self.real:
            self._programs().stop("server", "open-server", "published", "notifications")
            if self._is_published:
                remove_service(self.hub, self.namespace)
        self._is_published = False
        self._server = self._open_address = None
        cleaning.empty(self.hub, self.namespace, _secret_key() if self.real else {})
        self._service.update(self.namespace)

    def _programs(self) -> Programs:
        if not isinstance(self._service.controller, Real):
            self.needs_real()
        return self._service.controller.instances[self.namespace]

    def needs_real(self) -> NoReturn:
        raise RuntimeError("This needs the real Argo CD. Set LAB_ARGOCD.")
