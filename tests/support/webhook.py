"""A web server on loopback that keeps what is posted to it."""

import http.server
import json
import threading


class Webhook(http.server.HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        # The path, the login and the body of each request.
        self.received = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def bodies(self):
        return [body for path, login, body in self.received]

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received.append((self.path, self.headers["Authorization"], json.loads(body)))
        self.send_response(200)
        self.end_headers()
