"""Small HTTP servers on loopback."""

import select
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(handler):
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def tunnel_to(cluster, on_connect):
    """A proxy that leads to `cluster`, whatever address it is asked for. `on_connect` gets each request."""

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            on_connect(self)
            with socket.create_connection(("127.0.0.1", cluster.port)) as far:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                peers = {self.connection: far, far: self.connection}
                while ready := select.select(list(peers), [], [], 30)[0]:
                    if not (data := ready[0].recv(65536)):
                        return
                    peers[ready[0]].sendall(data)

    return serving(Tunnel)
