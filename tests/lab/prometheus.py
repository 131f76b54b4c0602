"""A real Prometheus on loopback, which scrapes the values that a test sets."""

from __future__ import annotations

import json
import secrets
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from . import pki, services
from .api import Json
from .cluster import Cluster
from .programs import program

if TYPE_CHECKING:
    from .lab import Lab

Value = float | Callable[[], float]
Series = tuple[str, tuple[tuple[str, str], ...]]
Answer = tuple[int, str, bytes]

_SERVICE, _NAMESPACE = "prometheus", "monitoring"


class Prometheus:
    def __init__(self, lab: Lab) -> None:
        self._lab, self._folder, self._port = lab, lab.new_folder("prometheus"), lab.free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self._values: dict[Series, Value] = {}
        # Scraped with the values, so it tells when a change has arrived.
        self._changes = 0
        self._lock = threading.Lock()
        exporter = self._serve("127.0.0.1", lambda request: (200, "text/plain", self._exposition()))
        job = {"job_name": "lab", "honor_labels": True, "static_configs": [{"targets": [f"127.0.0.1:{exporter}"]}]}
        config = {"global": {"scrape_interval": "200ms"}, "scrape_configs": [job]}
        (self._folder / "prometheus.yml").write_text(json.dumps(config))
        command = [program("prometheus"), f"--web.listen-address=127.0.0.1:{self._port}", "--web.enable-admin-api"]
        self._process = lab.spawn(command, self._folder / "prometheus.log")
        self._await_scrape()

    def set(self, metric: str, value: Value, /, **labels: str) -> None:
        """Returns once queries see it. A function is asked at each scrape, and must be quick."""
        self.set_all(metric, [(labels, value)])

    def set_all(self, metric: str, series: list[tuple[dict[str, str], Value]]) -> None:
        self._replace(self._values | {(metric, tuple(sorted(labels.items()))): value for labels, value in series})

    def clear(self) -> None:
        if self._values:
            self._replace({})
            everything = urlencode({"match[]": '{job="lab"}'})
            status = self._relay(f"/api/v1/admin/tsdb/delete_series?{everything}", "POST")[0]
            if status != 204:
                raise RuntimeError(f"Prometheus answered {status} to the deletion of its series.")

    def query(self, query: str) -> Json:
        reply: Json = json.loads(self._relay(f"/api/v1/query?{urlencode({'query': query})}")[2])
        return reply

    @cached_property
    def secured(self) -> Json:
        """`url`, `token` and `ca_cert` of a front that wants TLS and a bearer token, as OpenShift's does."""
        authority, token = pki.Authority("prometheus"), f"sha256~{secrets.token_urlsafe(32)}"
        (self._folder / "front.pem").write_text("".join(authority.issue("thanos-querier")))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self._folder / "front.pem")

        def guarded(request: BaseHTTPRequestHandler) -> Answer:
            is_known = request.headers.get("Authorization") == f"Bearer {token}"
            return self._relay(request.path) if is_known else (401, "text/plain", b"Unauthorized\n")

        url = f"https://127.0.0.1:{self._serve('127.0.0.1', guarded, tls)}"
        return {"url": url, "token": token, "ca_cert": authority.pem}

    def publish(self, cluster: Cluster) -> Json:
        """Puts it behind a Service, and returns the option `service`. It needs the network namespace."""
        port = self._pod_port
        if not cluster.api.get("Service", _SERVICE, _NAMESPACE):
            cluster.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": _NAMESPACE}})
            metadata = {"name": _SERVICE, "namespace": _NAMESPACE}
            spec = {"ports": [{"name": "web", "port": 9090, "targetPort": port}]}
            cluster.api.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
            services.add_pod(cluster, _NAMESPACE, _SERVICE, [_SERVICE], [{"name": "web", "port": port}])
        return {"name": _SERVICE, "namespace": _NAMESPACE}

    @cached_property
    def _pod_port(self) -> int:
        services.add_address()
        return self._serve(services.ADDRESS, lambda request: self._relay(request.path))

    def _replace(self, values: dict[Series, Value]) -> None:
        with self._lock:
            self._values, self._changes = values, self._changes + 1
        self._await_scrape()

    def _await_scrape(self) -> None:
        def scraped() -> object:
            with suppress(OSError, ValueError):
                return self.query(f"lab_changes >= {self._changes}")["data"]["result"]
            return None

        self._process.wait_until(scraped)

    def _exposition(self) -> bytes:
        with self._lock:
            values, lines = self._values, [f"lab_changes {self._changes}"]
        for (metric, labels), value in values.items():
            pairs = ",".join(f'{key}="{_escaped(text)}"' for key, text in labels)
            lines.append(f"{metric}{{{pairs}}} {value() if callable(value) else value}")
        # Without a time of its own, a series would vanish whenever a busy machine makes a scrape late.
        now = time.time_ns() // 1_000_000
        return "".join(f"{line} {now}\n" for line in lines).encode()

    def _relay(self, path: str, method: str = "GET") -> Answer:
        with closing(HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            connection.request(method, path)
            reply = connection.getresponse()
            return reply.status, reply.headers.get("Content-Type", "text/plain"), reply.read()

    def _serve(
        self, address: str, answer: Callable[[BaseHTTPRequestHandler], Answer], tls: ssl.SSLContext | None = None
    ) -> int:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, content_type, body = answer(self)
                # Prometheus hangs up on a scrape that is late.
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Type", content_type)
                    self.send_header("Content-Length", str(len(body)))
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                """Stay quiet."""

        server = ThreadingHTTPServer((address, 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        self._lab.on_exit(server.server_close)
        self._lab.on_exit(server.shutdown)
        return server.server_port


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
