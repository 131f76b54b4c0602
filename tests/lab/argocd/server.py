"""Stands in for argocd-server: who a token is, and the four readings that previews need."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import threading
import time
from datetime import datetime
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from ..api import Json
from ..cluster import Cluster
from ..reader import decoded
from ..values import dig
from . import applicationsets
from .comparison import Subject
from .objects import ConditionError, sources_of
from .rendering import RenderError
from .resources import LAST_APPLIED
from .settings import Settings
from .standin import StandIn

# As the repo server starts any error of a Git generator.
_GIT = "unable to resolve git revision: "


class RefusedError(Exception):
    pass


class StandInServer(ThreadingHTTPServer):
    def __init__(self, hub: Cluster, namespace: str, controller: StandIn) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._api, self._namespace, self._controller = hub.api, namespace, controller
        threading.Thread(target=self.serve_forever, daemon=True).start()
        hub.on_stop(self.shutdown)

    def answer(self, path: str, query: dict[str, list[str]], body: Json, token: str) -> Json:
        user = self._user(token)
        if path == "session/userinfo":
            return {"loggedIn": True, "username": user} if user else {}
        if user != "admin":
            raise RefusedError(*((403, "permission denied") if user else (401, "invalid session")))
        if path == "applicationsets/generate":
            return {"applications": self._generate(body["applicationSet"])}
        name, part = path.split("/")[1:]
        app = self._api.get("Application", name, query["appNamespace"][0])
        if app is None:
            raise RefusedError(404, f'applications.argoproj.io "{name}" not found')
        subject = self._controller.subject(app, self._namespace)
        if part == "manifests":
            return {"manifests": _manifests(subject, query.get("revisions") or query.get("revision", []))}
        sources = sources_of(app["spec"])
        commits = dig(app, "status", "sync", "revisions") or [dig(app, "status", "sync", "revision")]
        resources = [one for one in subject.compare(sources, commits).resources if not one.hook]
        if part == "resource-tree":
            return {"nodes": [{**one.ref.fields(), "health": one.health()} for one in resources if one.live]}
        states = [(one, _hidden(one.live), _hidden(one.target)) for one in resources]
        return {
            "items": [
                {**one.ref.fields(), "liveState": live, "normalizedLiveState": live, "targetState": target}
                | {"modified": not one.synced}
                for one, live, target in states
            ]
        }

    def _generate(self, appset: Json) -> list[Json]:
        settings = Settings(self._api, self._namespace)

        def folders(git: Json) -> list[str]:
            found = self._controller.renderer.folders(
                git["repoURL"], git["revision"], settings.credentials(git["repoURL"], "")
            )
            patterns = [entry["path"] for entry in git["directories"]]
            return [
                path
                for path in found
                if any(fnmatchcase(path, one) and path.count("/") == one.count("/") for one in patterns)
            ]

        appset["metadata"] |= {"namespace": self._namespace, "uid": ""}
        try:
            return applicationsets.expand(appset, settings, folders)
        except (RenderError, applicationsets.GeneratorError) as error:
            cause = f"{_GIT if isinstance(error, RenderError) else ''}{error}"
            raise RefusedError(500, f"unable to generate Applications of ApplicationSet: {cause}") from error

    def _user(self, token: str) -> str | None:
        secret = decoded(self._api.get("Secret", "argocd-secret", self._namespace) or {})
        content, _, signature = token.rpartition(".")
        expected = hmac.digest(secret.get("server.secretkey", "").encode(), content.encode(), hashlib.sha256)
        if base64.urlsafe_b64encode(expected).decode().rstrip("=") != signature:
            return None
        claims = json.loads(base64.urlsafe_b64decode(content.partition(".")[2] + "=="))
        if claims.get("exp", float("inf")) < time.time():
            return None
        if claims["sub"].startswith("proj:"):
            project, role = claims["sub"].split(":")[1:]
            listed = dig(
                self._api.get("AppProject", project, self._namespace), "status", "jwtTokensByRole", role, "items"
            )
            is_listed = any(one.get("id") == claims["jti"] or one["iat"] == claims["iat"] for one in listed or ())
            return claims["sub"] if is_listed else None
        name, capability = claims["sub"].split(":")
        config, prefix = Settings(self._api, self._namespace).config, "admin" if name == "admin" else f"accounts.{name}"
        capabilities = config.get(f"accounts.{name}", "") + (" login" if name == "admin" else "")
        stamp = secret.get(f"{prefix}.passwordMtime", "1970-01-01T00:00:00Z")
        changed = datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S%z").timestamp()
        ids = [one["id"] for one in json.loads(secret.get(f"{prefix}.tokens", "[]"))]
        is_usable = (
            capability in capabilities and config.get(f"{prefix}.enabled") != "false" and claims["iat"] >= changed
        )
        return name if is_usable and (capability == "login" or claims["jti"] in ids) else None


def _manifests(subject: Subject, revisions: list[str]) -> list[str]:
    try:
        subject.destination()
    except ConditionError as error:
        raise RefusedError(500, f"error getting application cluster config: {error}") from error
    comparison = subject.compare(sources_of(subject.app["spec"]), revisions)
    if comparison.error:
        raise RefusedError(500, f"error generating manifests: {comparison.error.partition('desc = ')[2]}")
    return [_hidden(one.target) for one in comparison.resources if one.target]


def _hidden(obj: Json | None) -> str:
    if obj and obj["kind"] == "Secret":
        annotations = {key: text for key, text in obj["metadata"]["annotations"].items() if key != LAST_APPLIED}
        obj = {**obj, "metadata": {**obj["metadata"], "annotations": annotations}}
        obj["data"] = dict.fromkeys(obj.get("data", ()), "++++++++")
    return json.dumps(obj)


class _Handler(BaseHTTPRequestHandler):
    server: StandInServer

    def do_GET(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        try:
            path = url.path.removeprefix("/api/v1/")
            status, reply = 200, self.server.answer(path, parse_qs(url.query), json.loads(body or "{}"), token)
        except RefusedError as refusal:
            status, reply = refusal.args[0], {"message": refusal.args[1]}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet."""
