"""A loopback proxy in front of a real API server, which spoils the requests that a test chooses."""

import http.client
import json
import socket
import ssl
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_HOP_HEADERS = ("connection", "content-length", "transfer-encoding", "host")
EXPIRED = {"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410, "message": "too old"}


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    body: bytes = field(default=b"", repr=False)
    token: str = field(default="", repr=False)
    agent: str = ""

    @property
    def is_helms(self):
        return self.agent.startswith("Helm/")

    @property
    def is_write(self):
        return self.method != "GET" and "dryRun" not in self.path and "reviews" not in self.path

    @property
    def is_change(self):
        """A write that a task must report, so not a rollout's lock, a token request or a refresh request."""
        is_refresh = self.method == "PATCH" and b"refresh" in self.body and b"operation" not in self.body
        return self.is_write and not is_refresh and "/leases" not in self.path and not self.path.endswith("/token")

    @property
    def is_watch(self):
        return "watch=true" in self.path


class FaultProxy:
    """`decide(request)` returns None to pass a request on, or a fault:

    an HTTP status, "reset" (before the server sees it), "lost" (carried out, but the reply never arrives), "stall",
    "cut" (half a reply, sent as if whole), or for a watch "expired". `stored` holds the writes that the server
    accepted, and `on_stored` hears of each before the client does. With `secure`, the proxy has a certificate from
    the cluster's CA.
    """

    def __init__(self, cluster, secure=False):
        self.cluster = cluster
        self.decide = lambda request: None
        self.spares = lambda request: False
        self.seen = []
        self.injected = []
        self.stored = []
        self.on_stored = lambda request: None
        self.closing = threading.Event()
        self.tls = ssl.create_default_context(cadata=cluster.ca_pem)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"{'https' if secure else 'http'}://127.0.0.1:{self._server.server_port}"
        self.options = {"host": self.url, "api_key": cluster.token}
        if secure:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(cluster.folder / "server.crt", cluster.folder / "server.key")
            listener = self._server.socket
            self._server.socket = context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)
            self.options["ca_cert"] = cluster.ca_pem

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def inject(self, *faults, when=lambda request: True):
        """The next matching requests get these faults, one each. None lets one pass."""
        pending = list(faults)
        self.decide = lambda request: pending.pop(0) if pending and when(request) else None

    def fault_for(self, request):
        with self._lock:
            self.seen.append(request)
            fault = None if self.spares(request) else self.decide(request)
            if fault:
                self.injected.append(fault)
            return fault


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError, http.client.HTTPException):
            super().handle()

    def _serve(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = Seen(self.command, self.path, body, token, self.headers.get("User-Agent", ""))
        fault = proxy.fault_for(request)
        if isinstance(fault, int):
            status = {"kind": "Status", "status": "Failure", "code": fault, "message": f"injected {fault}"}
            self._reply(fault, [("Retry-After", "1")] if fault == 429 else [], [json.dumps(status).encode()])
        elif fault == "expired":
            self._reply(200, [], [json.dumps({"type": "ERROR", "object": EXPIRED}).encode() + b"\n"])
        elif fault in ("reset", "stall"):
            proxy.closing.wait(120 if fault == "stall" else 0)
            self._reset()
        else:
            self._forward(proxy, request, fault)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _forward(self, proxy, request, fault):
        upstream = http.client.HTTPSConnection("127.0.0.1", proxy.cluster.port, context=proxy.tls, timeout=120)
        try:
            headers = {key: value for key, value in self.headers.items() if key.lower() not in _HOP_HEADERS}
            upstream.request(self.command, self.path, request.body, headers)
            reply = upstream.getresponse()
            if request.is_write and reply.status < 300:
                proxy.stored.append(request)
                proxy.on_stored(request)
            if fault == "lost":
                self._reset()
            else:
                kept = [(key, value) for key, value in reply.getheaders() if key.lower() not in _HOP_HEADERS]
                chunks = [reply.read(20)] if fault == "cut" else iter(lambda: reply.read1(65536), b"")
                self._reply(reply.status, kept, chunks)
        finally:
            upstream.close()

    def _reply(self, status, headers, chunks):
        self.send_response_only(status)
        for key, value in [*headers, ("Transfer-Encoding", "chunked")]:
            self.send_header(key, value)
        self.end_headers()
        for chunk in chunks:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
