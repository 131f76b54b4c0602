"""Stands in for a cluster's network, so that real OLM and the API server reach what would be pods."""

from __future__ import annotations

import contextlib
import json
import socket
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from ..control_plane import SERVICE_ADDRESSES
from ..programs import isolated, program


class Server(socketserver.ThreadingTCPServer):
    """Listens on a Service's address from now until `stop`."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, address: tuple[str, int], serve: Callable[[socket.socket], object]) -> None:
        super().__init__(address, socketserver.BaseRequestHandler)
        self._serve = serve
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def process_request_thread(self, request: socket.socket, client_address: object) -> None:  # type: ignore[override]
        with contextlib.suppress(OSError), request:
            self._serve(request)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


def route_services() -> None:
    """Makes every Service's address one of loopback's."""
    if not isolated():
        raise RuntimeError("The lab changes routes only in a network namespace. Put tools/isolate in front.")
    subprocess.run([program("ip"), "route", "replace", "local", SERVICE_ADDRESSES, "dev", "lo"], check=True)


def forward(client: socket.socket, port: int) -> None:
    """Ends when either side does, so a client sees a pod go."""

    def copy(source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    with socket.create_connection(("127.0.0.1", port)) as pod:
        threading.Thread(target=copy, args=(client, pod), daemon=True).start()
        copy(pod, client)


def convert(client: socket.socket, certificate_and_key: Path) -> None:
    """The operator's conversion webhook, whose own port is fixed and so can serve only one cluster."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate_and_key)
    with tls.wrap_socket(client, server_side=True) as connection:
        _Conversion(connection, ("", 0), None)  # type: ignore[arg-type]


class _Conversion(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        objects = [{**obj, "apiVersion": request["desiredAPIVersion"]} for obj in request["objects"]]
        review["response"] = {"uid": request["uid"], "convertedObjects": objects, "result": {"status": "Success"}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())

    def log_message(self, *arguments: object) -> None:
        pass
