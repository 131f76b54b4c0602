"""Real Git repositories, served read-only over smart HTTP on loopback."""

from __future__ import annotations

import base64
import gzip
import os
import secrets
import subprocess
import threading
import time
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
}


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, env=ENVIRONMENT, capture_output=True)
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def basic_auth(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


class Repository:
    def __init__(self, folder: Path, url: str) -> None:
        self.folder = folder
        self.url = url
        self.authorization: str | None = None
        self._heads: dict[str, str] = {}
        self._refs: bytes | None = None
        self._lock = threading.Lock()
        folder.mkdir(parents=True)
        git(folder, "init", "--bare", "--template=", "--initial-branch=main")

    def require_auth(self, username: str, password: str) -> None:
        """Make the repository private."""
        self.authorization = basic_auth(username, password)

    def commit(self, files: Mapping[str, str | None], branch: str = "main", message: str = "Change") -> str:
        """Write files, or remove those given as None, and return the commit. A new branch starts from main."""
        lines = [f"commit refs/heads/{branch}", "mark :1", f"committer Lab <lab@example.com> {int(time.time())} +0000"]
        lines.append(_data(message))
        if parent := self._heads.get(branch, self._heads.get("main")):
            lines.append(f"from {parent}")
        for path, text in files.items():
            lines += [f"D {path}"] if text is None else [f"M 644 inline {path}", _data(text)]
        script = "\n".join([*lines, "", "get-mark :1", ""])
        self._heads[branch] = self._change("fast-import", "--quiet", stdin=script.encode())
        return self._heads[branch]

    def tag(self, name: str, revision: str = "main") -> str:
        """Create or move a tag, and return its commit."""
        self._change("tag", "--force", name, revision)
        return git(self.folder, "rev-parse", f"refs/tags/{name}").decode().strip()

    def advertisement(self) -> bytes:
        with self._lock:
            if self._refs is None:
                self._refs = b"001e# service=git-upload-pack\n0000" + self.upload_pack("--advertise-refs")
            return self._refs

    def upload_pack(self, *options: str, request: bytes = b"") -> bytes:
        any_commit = "uploadpack.allowAnySHA1InWant=true"
        return git(self.folder, "-c", any_commit, "upload-pack", "--stateless-rpc", *options, ".", stdin=request)

    def _change(self, *arguments: str, stdin: bytes = b"") -> str:
        with self._lock:
            self._refs = None
            return git(self.folder, *arguments, stdin=stdin).decode().strip()


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}"


class GitServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        self.repositories: dict[str, Repository] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def repository(self, name: str | None = None) -> Repository:
        """A new, empty repository."""
        name = name or f"repo-{secrets.token_hex(4)}"
        self.repositories[name] = Repository(self.folder / name, f"http://127.0.0.1:{self.server_port}/{name}.git")
        return self.repositories[name]

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: GitServer

    def do_GET(self) -> None:
        if repository := self._repository("/info/refs?service=git-upload-pack"):
            self._reply(200, repository.advertisement(), "application/x-git-upload-pack-advertisement")

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            request = gzip.decompress(request)
        if repository := self._repository("/git-upload-pack"):
            try:
                self._reply(200, repository.upload_pack(request=request), "application/x-git-upload-pack-result")
            except RuntimeError as error:
                line = f"ERR {error}".encode()
                self._reply(200, b"%04x%s" % (len(line) + 4, line), "application/x-git-upload-pack-result")

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""

    def _repository(self, suffix: str) -> Repository | None:
        repository = self.server.repositories.get(self.path.removesuffix(suffix).strip("/").removesuffix(".git"))
        if repository is None:
            self._reply(404)
        elif repository.authorization not in (None, self.headers.get("Authorization")):
            self._reply(401)
        else:
            return repository
        return None

    def _reply(self, status: int, body: bytes = b"", content_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="lab"')
        self.end_headers()
        self.wfile.write(body)
