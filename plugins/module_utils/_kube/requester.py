"""Authenticated requests with timeouts and retries, and the server's refusals put into words.

Any request may be sent twice. That is safe because every write is guarded: its second copy meets a conflict.
"""

from __future__ import annotations

import contextlib
import json
import random
import re
import threading
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from .._base.errors import (
    ApiError,
    Conflict,
    Expired,
    Failure,
    Forbidden,
    InvalidInput,
    MissingKind,
    MissingNamespace,
    NotFound,
    Rejected,
    Unauthorized,
    Unreachable,
)
from .._base.fields import dig
from .._base.runtime import Runtime
from .credentials import Credential, Credentials, token_path
from .endpoint import Endpoint, tls_environment
from .transport import NoReply, Reply, Transport

USER_AGENT = "gitops.argocd"
JSON = "application/json"

BUSY = (429, 502, 503, 504)
_GATEWAY_GAVE_UP = (502, 504)
# A 500 is as often a broken webhook as a passing fault.
_MAX_INTERNAL_ERRORS = 5

_UNKNOWN_FIELD = re.compile(r'unknown field "([^"]+)"|\.(\S+): field not declared in schema')
# A rejected value can be the whole stored object, Secret data included.
_ECHOED_VALUE = re.compile(r'(Invalid value): (?:"(?:[^"\\]|\\.)*"|[\w.\[\]*&]*\{.*\}|\[.*\]): ', re.DOTALL)
_NAMESPACE_ENDING = "because it is being terminated"


def backoff(attempt: int, longest: float = 2.0) -> float:
    """Seconds to wait, with jitter so that writers who collided do not collide again."""
    return random.uniform(0.5, 1.0) * min(longest, 0.05 * 2.0 ** min(attempt, 10))


class Requester:
    def __init__(self, endpoint: Endpoint, runtime: Runtime) -> None:
        self.endpoint = endpoint
        self._runtime = runtime
        self._unanswered = runtime.unanswered
        self.credentials = Credentials(endpoint, runtime)
        self._transports: dict[tuple[str, str] | None, Transport] = {}
        self._lock = threading.Lock()
        self._reached = False
        self._quiet_until = 0.0

    def request(
        self,
        method: str,
        path: str,
        attempt: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        content_type: str = JSON,
        accept: str = JSON,
        stream_for: float | None = None,
        is_change: bool = False,
    ) -> Reply:
        """A successful reply, or an error that says what was attempted."""
        parameters = urlencode({key: value for key, value in (query or {}).items() if value is not None})
        url = self.endpoint.server + path + (f"?{parameters}" if parameters else "")
        headers = [("User-Agent", USER_AGENT), ("Accept", accept), *self.endpoint.impersonate]
        if self.endpoint.compression and stream_for is None:
            headers.append(("Accept-Encoding", "gzip"))
        payload = None
        if body is not None:
            headers.append(("Content-Type", content_type))
            payload = _encode(body, attempt)
        change = f"{attempt} on {self.endpoint}" if is_change else None
        reply, resent = self._send_patiently(method, url, headers, payload, stream_for, change)
        if reply.status < 300:
            self._unanswered.discard(change or "")
            self.learn_secrets(reply.data)
            return reply
        # An admission webhook may quote what it refuses.
        self.learn_secrets(body)
        error = refusal(reply.status, reply.body, attempt, str(self.endpoint))
        error.resent = resent
        raise error

    def relay(
        self, method: str, path: str, headers: list[tuple[str, str]], payload: bytes | None, timeout: float
    ) -> Reply:
        """To a server that is not Kubernetes, so the caller retries and reads refusals. Raises NoReply."""
        url = self.endpoint.server + path
        headers = [("User-Agent", USER_AGENT), ("Accept-Encoding", "gzip"), *self.endpoint.impersonate, *headers]
        credential = self.credentials.current()
        reply = self._send(credential, method, url, headers, payload, None, timeout)
        if reply.status == 401 and self.credentials.renew(credential):
            return self._send(self.credentials.current(), method, url, headers, payload, None, timeout)
        return reply

    def learn_secrets(self, data: Any) -> None:
        """Every object passes here whole. A task may later quote its messages, and return nothing else of it."""
        if self._runtime.search:
            self._runtime.hide(*self._runtime.search.in_reply(data))

    def _send_patiently(
        self,
        method: str,
        url: str,
        headers: list[tuple[str, str]],
        payload: bytes | None,
        stream_for: float | None,
        change: str | None,
    ) -> tuple[Reply, bool]:
        give_up = time.monotonic() + self.endpoint.timeout
        tries, resent, renewed = 0, False, False
        while True:
            tries += 1
            if (rest := self._quiet_until - time.monotonic()) > 0:
                time.sleep(rest)
            credential = self.credentials.current()
            started = time.monotonic()
            try:
                reply = self._send(credential, method, url, headers, payload, stream_for)
            except NoReply as error:
                if change and error.sent:
                    self._unanswered.add(change)
                if not self._worth_retrying(error, tries, started, give_up):
                    raise self._unreachable(error) from None
                resent = resent or error.sent
                time.sleep(backoff(tries))
                continue
            self._reached = True
            if change and reply.status in _GATEWAY_GAVE_UP:
                self._unanswered.add(change)
            if reply.status == 401 and not renewed and self.credentials.renew(credential):
                renewed = True
                continue
            passing = reply.status in BUSY or (reply.status == 500 and tries < _MAX_INTERNAL_ERRORS)
            pause = max(_retry_after(reply), backoff(tries))
            if not passing or time.monotonic() + pause > give_up:
                return reply, resent
            resent = resent or reply.status != 429
            # Shared by all threads, so that a busy server gets a real rest.
            self._quiet_until = max(self._quiet_until, time.monotonic() + pause)

    def _worth_retrying(self, error: NoReply, tries: int, started: float, give_up: float) -> bool:
        now = time.monotonic()
        if error.lasting:
            return False
        if self._reached:
            return now < give_up or tries == 1
        # A server that never answered is more likely a wrong address than a restart.
        if now - started > 2:
            return error.sent and tries == 1
        return tries < 4

    def _unreachable(self, error: NoReply) -> Unreachable:
        advice = "" if error.lasting else " Check the address, the network and that the cluster is up."
        return Unreachable(f"Cannot reach the API server {self.endpoint}: {error}.{advice}")

    def _send(
        self,
        credential: Credential,
        method: str,
        url: str,
        headers: list[tuple[str, str]],
        payload: bytes | None,
        stream_for: float | None,
        timeout: float | None = None,
    ) -> Reply:
        with self._lock:
            if credential.certificate not in self._transports:
                env = tls_environment(self._runtime)
                self._transports[credential.certificate] = Transport(self.endpoint, credential.certificate, env=env)
            transport = self._transports[credential.certificate]
        if credential.authorization:
            headers = [*headers, ("Authorization", credential.authorization)]
        timeout = timeout or stream_for or self.endpoint.timeout
        reply = transport.send(method, url, headers, body=payload, timeout=timeout, stream=stream_for is not None)
        return reply.parsed() if reply.status < 300 and stream_for is None else reply

    def close(self) -> None:
        if token := self.credentials.login_token:
            # The token expires by itself, so a failed logout must not fail the task.
            with contextlib.suppress(NoReply, Failure):
                headers = [("User-Agent", USER_AGENT)]
                url = self.endpoint.server + token_path(token)
                self._send(self.credentials.current(), "DELETE", url, headers, None, None)
        for transport in self._transports.values():
            transport.close()


def _encode(body: Any, attempt: str) -> bytes:
    try:
        return json.dumps(body, separators=(",", ":"), allow_nan=False).encode()
    except ValueError:
        raise InvalidInput(f"Cannot {attempt}: it holds .inf or .nan, which JSON cannot store. Quote it.") from None


def _retry_after(reply: Reply) -> float:
    value = reply.headers.get("Retry-After", "")
    return float(value) if value.isdigit() else 0.0


def refusal(status: int, body: bytes, attempt: str, server: str) -> ApiError:
    """`attempt` completes "Cannot …", as in "create Secret argocd/repo"."""
    try:
        reply = json.loads(body)
    except ValueError:
        reply = None
    error = _classify(status, reply, f"Cannot {attempt}", server)
    error.status = status
    return error


def _classify(status: int, reply: Any, cannot: str, server: str) -> ApiError:
    full = str(dig(reply, "message", default=""))
    cause = _ECHOED_VALUE.sub(r"\1: ", full)[:800].rstrip(". ") or f"HTTP {status}"
    if status == 401:
        return Unauthorized(
            f"{server} refused the credentials. They are wrong, expired or for another cluster: "
            "log in again or give a new token."
        )
    if status == 403 and _NAMESPACE_ENDING in full:
        return ApiError(f"{cannot}: its namespace is being deleted. Wait until it is gone, then run again.")
    if status == 403:
        return Forbidden(f"{cannot} on {server}: {cause}. Grant that right, or connect as another user.")
    if status == 404:
        return _not_found(reply, cannot, server)
    if status == 409:
        return Conflict(f"{cannot}: {cause}. Run the task again.")
    if status == 410:
        return Expired(f"{cannot}: {cause}. Run the task again.")
    if status in (400, 413, 422):
        error = Rejected(f"{cannot}: {cause}. Correct the task and run it again.")
        tail = full.rpartition("strict decoding error:")[2]
        error.unknown_fields = tuple(strict or applied for strict, applied in _UNKNOWN_FIELD.findall(tail))
        return error
    if status < 400:
        return ApiError(f"{cannot}: {server} does not answer like a Kubernetes API server. Check the address.")
    return ApiError(f"{cannot}: {server} answered {status} ({cause}). Check the cluster's health and run again.")


def _not_found(reply: Any, cannot: str, server: str) -> NotFound:
    name = dig(reply, "details", "name")
    if not name:
        return missing_kind(cannot, server)
    if dig(reply, "details", "kind") == "namespaces":
        return MissingNamespace(f"{cannot}: the namespace '{name}' does not exist. Check its name or create it.")
    return NotFound(f"{cannot}: it does not exist.")


def missing_kind(cannot: str, server: str) -> MissingKind:
    return MissingKind(f"{cannot}: {server} has no such kind. Install what brings its CRD, or check the context.")
