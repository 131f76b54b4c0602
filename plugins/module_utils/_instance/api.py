"""Argo CD's own server, which alone can render. Every request here only reads."""

from __future__ import annotations

import json
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import quote, urlencode

from .._base.errors import Failure, Forbidden, Unreachable
from .._base.fields import Object, clone, dig, maps_at, text_at
from .._base.files import clean_pem, read_credential
from .._kube.connection import environment_proxy
from .._kube.endpoint import Endpoint, server_url
from .._kube.kinds import SECRET, SERVICE
from .._kube.objects import Ref, decoded
from .._kube.requester import BUSY, JSON, Requester, backoff
from .._kube.session import Session
from .._kube.transport import NoReply, Reply
from .._model.application import short_message
from .._model.kinds import APPLICATION_SET, ARGOCD_SECRET, PARAMETERS_MAP, PART_OF_SELECTOR, SET_REFRESH
from .._model.releases import flag_values
from .._model.tokens import SKEW, TokenEntry, password_time, signing_key
from .._task.options import ApiOptions, build
from .installation import instance_workloads, read_data

_SERVICES = f"{PART_OF_SELECTOR},app.kubernetes.io/component=server"
_FIRST_CONTACT, _CONTACT_TRIES = 5, 3
# Argo CD gives its repo server 60 s by default, and people raise that.
_RENDERING = 180
_TRIES = 5
# After so many requests in a row that the server could not take, it is left alone.
_MAX_OVERLOADS = 3
# In a session's last five minutes, the server answers each request with a new one.
_SESSION, _SESSION_USE = 480, 120
_OVERLOADED = re.compile(r"code = (Unavailable|ResourceExhausted|DeadlineExceeded)\b")
_RPC_PREFIX = re.compile(r"rpc error: code = \w+ desc = ")


class Unavailable(Failure):
    """The server cannot be had. The message completes "…, because"."""


class ServerRefusal(Failure):
    """The server answered a request with an error, which is the message."""

    status = 0


@dataclass(frozen=True)
class _Route:
    requester: Requester
    base: str
    # Kubernetes keeps the header Authorization for itself.
    is_proxied: bool

    def send(self, method: str, path: str, token: str, body: Any, timeout: float) -> Reply:
        login = ("Cookie", f"argocd.token={token}") if self.is_proxied else ("Authorization", f"Bearer {token}")
        payload = None if body is None else json.dumps(body).encode()
        return self.requester.relay(
            method, f"{self.base}/api/v1/{path}", [login, ("Content-Type", JSON)], payload, timeout
        )


class Api:
    def __init__(self, route: _Route, token: Callable[[], str], max_parallel: int) -> None:
        self.max_parallel = max_parallel
        self._route, self._token = route, token
        self._slots = threading.Semaphore(max_parallel)
        self._quiet_until = 0.0
        self._overloads = 0

    def manifests(self, ref: Ref, project: str, revisions: Sequence[str], *, multi_source: bool) -> list[Object]:
        """The stored spec, rendered at these revisions."""
        query: Object = {"revision": revisions[0]}
        if multi_source:
            query = {"revisions": revisions, "sourcePositions": range(1, len(revisions) + 1)}
        texts = self._of_application(ref, project, "manifests", query).get("manifests") or ()
        return [obj for obj in map(json.loads, texts) if obj]

    def managed_resources(self, ref: Ref, project: str) -> list[Object]:
        """As of the controller's last comparison."""
        fields = ("group", "kind", "namespace", "name", "liveState", "targetState", "normalizedLiveState", "modified")
        query = {"fields": ",".join(f"items.{name}" for name in (*fields, "predictedLiveState"))}
        return maps_at(self._of_application(ref, project, "managed-resources", query), "items")

    def resource_tree(self, ref: Ref, project: str) -> list[Object]:
        return maps_at(self._of_application(ref, project, "resource-tree", {}), "nodes")

    def generate(self, namespace: str | None, name: str, spec: Object) -> list[Object]:
        """The Applications of a set that need not be stored. The annotation makes it read Git anew."""
        applicationset = APPLICATION_SET.ref(name, namespace).blank() | {"spec": _with_plain_project(spec)}
        applicationset["metadata"]["annotations"] = {SET_REFRESH: "true"}
        reply = self._call("POST", "applicationsets/generate", {"applicationSet": applicationset})
        return maps_at(reply, "applications")

    def resolve(self, url: str, revision: str, project: str) -> None:
        """Raises for a revision that Git lacks. The server then knows all refs, which it keeps for minutes."""
        generator = {"git": {"repoURL": url, "revision": revision, "directories": [{"path": ".none"}]}}
        template = {"metadata": {"name": "none"}, "spec": {"project": project}}
        self.generate(None, "refs", {"generators": [generator], "template": template})

    def _of_application(self, ref: Ref, project: str, part: str, query: Mapping[str, Any]) -> Object:
        # With the project, the server tells an absent Application from a forbidden one.
        parameters = urlencode({**query, "appNamespace": ref.namespace, "project": project}, doseq=True)
        return self._call("GET", f"applications/{quote(ref.name, safe='')}/{part}?{parameters}")

    def _call(self, method: str, path: str, body: Any = None) -> Object:
        with self._slots:
            for attempt in range(_TRIES):
                if self._overloads >= _MAX_OVERLOADS:
                    raise Unavailable("Argo CD's server is overloaded or down")
                time.sleep(max(0.0, self._quiet_until - time.monotonic()))
                try:
                    reply = self._route.send(method, path, self._token(), body, _RENDERING)
                except NoReply as error:
                    # A render that timed out may still be running.
                    cause = str(error)
                    if error.sent and error.timed_out:
                        break
                else:
                    cause = _message(reply)
                    if not _may_pass(reply, cause):
                        self._overloads = 0
                        return _answer(reply, cause)
                # Shared by all threads, so that a busy server gets a real rest.
                self._quiet_until = time.monotonic() + backoff(attempt + 3, longest=8)
            self._overloads += 1
        raise Unavailable(f"Argo CD's server is overloaded or down ({_plain(cause)})")


def _message(reply: Reply) -> str:
    if reply.status < 300:
        return ""
    with suppress(ValueError):
        if message := text_at(json.loads(reply.body), "message"):
            return message
    return f"HTTP {reply.status}"


def _may_pass(reply: Reply, message: str) -> bool:
    """Argo CD's own 500 is a verdict, as on a chart that does not render. One from Kubernetes is not."""
    if reply.status == 500:
        with suppress(ValueError):
            if dig(json.loads(reply.body), "kind") == "Status":
                return True
    return reply.status in BUSY or bool(_OVERLOADED.search(message))


def _plain(message: str) -> str:
    return short_message(_RPC_PREFIX.sub("", message)).rstrip(". ")


def _answer(reply: Reply, message: str) -> Object:
    if reply.status < 300 and isinstance(reply.data, dict):
        return reply.data
    if reply.status == 401:
        raise Unavailable(f"Argo CD refuses the token ({_plain(message)})")
    refusal = ServerRefusal(_plain(message) or "its answer is not Argo CD's")
    refusal.status = reply.status
    raise refusal


def _with_plain_project(spec: Object) -> Object:
    """The server refuses a template whose project has a parameter, but takes it from a generator's own template."""
    project = text_at(spec, "template", "spec", "project")
    if "{{" not in project:
        return spec
    moved: Object = clone(spec)
    moved["template"]["spec"]["project"] = "default"
    for generator in maps_at(moved, "generators"):
        for body in (body for kind, body in generator.items() if kind != "selector" and isinstance(body, dict)):
            own = body.setdefault("template", {}).setdefault("spec", {})
            own["project"] = own.get("project") or project
    return moved


def is_wanted(session: Session) -> bool:
    return build(ApiOptions, session.api or {}).enabled


def open_api(session: Session, namespace: str) -> Api:
    """Raises Unavailable. Either outcome is found once for a task."""

    def attempt() -> Api | Unavailable:
        try:
            return _connect(session, namespace, build(ApiOptions, session.api or {}))
        except Unavailable as error:
            return error

    found = session.once((open_api, namespace), attempt)
    if isinstance(found, Unavailable):
        raise Unavailable(str(found))
    return found


def _connect(session: Session, namespace: str, options: ApiOptions) -> Api:
    if not options.enabled:
        raise Unavailable("'api.enabled' is false")
    routes = iter([_direct(session, options)]) if options.url else _proxied(session, namespace)
    first = next(routes)
    given = (options.token or session.env.get("ARGOCD_AUTH_TOKEN") or "").strip()
    session.runtime.hide(given)
    token: Callable[[], str] = (lambda: given) if given else _Sessions(session, namespace, options.account).current
    route, reply = _first_contact(chain([first], routes), token, options)
    if reply.status == 403:
        raise Unavailable(f"this user lacks 'get' on services/proxy in {namespace}. Grant that, or set 'api.url'")
    if not dig(reply.data, "loggedIn"):
        raise Unavailable(_refused_login(options, is_given=bool(given)))
    return Api(route, token, options.max_parallel)


def _first_contact(routes: Iterable[_Route], token: Callable[[], str], options: ApiOptions) -> tuple[_Route, Reply]:
    """The first way with a verdict on the login. All are tried before one is repeated: a wrong scheme looks busy."""
    causes = []
    for attempt in range(_CONTACT_TRIES):
        again: list[_Route] = []
        for route in routes:
            try:
                reply = route.send("GET", "session/userinfo", token(), None, _FIRST_CONTACT)
            except NoReply as error:
                causes.append(str(error))
                if error.lasting or error.timed_out:
                    raise _no_answer(options, causes[0]) from None
                again.append(route)
                continue
            if reply.status == 401 or (reply.status == 403 and route.is_proxied) or isinstance(reply.data, dict):
                return route, reply
            causes.append(_plain(message := _message(reply)) or "that is not Argo CD's answer")
            if _may_pass(reply, message):
                again.append(route)
        routes = again
        if again and attempt + 1 < _CONTACT_TRIES:
            time.sleep(backoff(attempt + 2))
    raise _no_answer(options, causes[0])


def _no_answer(options: ApiOptions, cause: str) -> Unavailable:
    way = f"at {options.url}" if options.url else "through Kubernetes"
    advice = "Check 'api.url'" if options.url else "If it has a Route or an Ingress, set 'api.url'"
    return Unavailable(f"Argo CD's server does not answer {way} ({cause}). {advice}")


def _refused_login(options: ApiOptions, *, is_given: bool) -> str:
    if is_given:
        return f"Argo CD refuses the token in {'api.token' if options.token else 'ARGOCD_AUTH_TOKEN'}. Give a valid one"
    return (
        f"Argo CD refuses a session for the account {options.account}, which must be enabled and have the capability "
        "'login'. Set 'api.account' or 'api.token'"
    )


def _direct(session: Session, options: ApiOptions) -> _Route:
    url, ca = server_url(options.url or "", "'api.url'"), options.ca_cert
    if ca and "-----BEGIN" not in ca:
        ca = read_credential(session.runtime.path(ca), "the file in 'api.ca_cert'", is_public=True)
    endpoint = Endpoint(
        url,
        ca_pem=ca and clean_pem(ca, "'api.ca_cert'"),
        verify=options.validate_certs,
        proxy=environment_proxy(url, session.env),
    )
    return _Route(session.client_for(endpoint).requester, "", is_proxied=False)


def _proxied(session: Session, namespace: str) -> Iterator[_Route]:
    """The ways to try, in order. Whether the server speaks TLS shows only in its answer."""
    try:
        services = session.client.list(SERVICE, namespace, selector=_SERVICES)
    except Forbidden:
        raise Unavailable(f"this user may not list the Services in {namespace}. Grant that, or set 'api.url'") from None
    except Unreachable as error:
        raise Unavailable(str(error).rstrip(".")) from None
    ports = [(service["metadata"]["name"], port) for service in services for port in maps_at(service, "spec", "ports")]
    # Both of its ports lead to the same one of the pod.
    found = next(((name, port["port"]) for name, port in ports if port.get("name") in ("https", "http")), None)
    if found is None:
        raise Unavailable(f"the namespace {namespace} has no Service of Argo CD's server")
    bases = [f"{SERVICE.path(namespace)}/{scheme}:{found[0]}:{found[1]}/proxy" for scheme in ("https", "http")]
    yield from (_Route(session.client.requester, base, is_proxied=True) for base in bases)
    if root := _root_path(session, namespace):
        yield from (_Route(session.client.requester, f"{base}/{root}", is_proxied=True) for base in bases)


def _root_path(session: Session, namespace: str) -> str:
    paths = []
    with suppress(Forbidden):
        paths.append(read_data(session, PARAMETERS_MAP, namespace).get("server.rootpath", ""))
    with suppress(Forbidden):
        for workload in instance_workloads(session, namespace).values():
            for container in maps_at(workload, "spec", "template", "spec", "containers"):
                paths += flag_values(container, "--rootpath")
    steps = next(filter(None, reversed(paths)), "").split("/")
    return "/".join(quote(step, safe="") for step in steps if step.strip("."))


class _Sessions:
    """Logins of a few minutes, signed with the server's own key. Nothing stores them."""

    def __init__(self, session: Session, namespace: str, account: str) -> None:
        ref = SECRET.ref(ARGOCD_SECRET, namespace)
        try:
            secret = session.client.get_stored(ref)
        except Forbidden:
            raise Unavailable(f"this user may not read {ref} to sign a session. Set 'api.token'") from None
        self._key = signing_key(secret)
        if not self._key:
            raise Unavailable(f"Argo CD's server has not started yet: {ref} has no key")
        self._earliest = password_time(decoded(secret), account)
        self._subject, self._hide = f"{account}:login", session.runtime.hide
        self._token, self._used_until = "", 0

    def current(self) -> str:
        if (now := int(time.time())) >= self._used_until:
            entry = TokenEntry(str(uuid.uuid4()), max(now - SKEW, self._earliest), now + _SESSION)
            self._token, self._used_until = entry.signed(self._subject, self._key), now + _SESSION_USE
            self._hide(self._token)
        return self._token
