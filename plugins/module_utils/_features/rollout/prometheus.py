"""Instant queries of Prometheus' HTTP API, at a URL or through Kubernetes' service proxy."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from ..._base.errors import Failure, Unauthorized, Unreachable
from ..._base.fields import dig, text_at
from ..._kube.requester import JSON, Requester
from ..._kube.transport import NoReply, Reply
from ..._model.application import short_message

_SHAPES = {"matrix": "a range of values", "string": "a string"}


class BadQuery(Failure):
    """Prometheus rejects the query, or answers it with something else than numbers."""


@dataclass(frozen=True)
class Sample:
    labels: Mapping[str, str]
    value: float


@dataclass(frozen=True)
class Prometheus:
    # Completes "Prometheus …", as in "at https://…".
    where: str
    connect: Callable[[], AbstractContextManager[Requester]] = field(compare=False)
    # The service proxy's path. Empty for a URL.
    base: str = ""
    token: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return f"Prometheus {self.where}"

    def query(self, query: str, timeout: int) -> list[Sample]:
        """One try. A GET needs fewer rights than a POST."""
        headers = [("Accept", JSON), *([("Authorization", f"Bearer {self.token}")] if self.token else [])]
        path = f"{self.base}/api/v1/query?{urlencode({'query': query, 'timeout': timeout})}"
        try:
            with self.connect() as requester:
                reply = requester.relay("GET", path, headers, None, timeout)
        except (NoReply, Failure) as error:
            way = "Check the cluster, or use 'url'" if self.base else "Check the address and the network"
            advice = "" if isinstance(error, NoReply) and error.lasting else f" {way}."
            raise Unreachable(f"Cannot reach {self}: {str(error).rstrip('.')}.{advice}") from None
        if reply.status != 200 or dig(reply.data, "status") != "success":
            raise self._refusal(reply)
        try:
            self._check_whole(reply.data.get("warnings") or [])
            return self._samples(reply.data["data"]["resultType"], reply.data["data"]["result"] or [])
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._stranger(reply) from None

    def _check_whole(self, warnings: list[str]) -> None:
        """Thanos answers without a store that is down, and only warns. Remarks on the query start with 'PromQL'."""
        if gaps := [warning for warning in warnings if not warning.startswith("PromQL ")]:
            raise Failure(f"{self} has only part of the data ({_plain(gaps[0])}). Check its stores.")

    def _samples(self, kind: str, result: Any) -> list[Sample]:
        if kind == "scalar":
            return [Sample({}, float(result[1]))]
        if kind == "vector" and not any("histogram" in series for series in result):
            return [Sample(dict(series["metric"]), float(series["value"][1])) for series in result]
        shape = "a histogram" if kind == "vector" else _SHAPES[kind]
        raise BadQuery(f"{self} answers the query with {shape}. Make it give one number for each series.")

    def _refusal(self, reply: Reply) -> Failure:
        try:
            body = json.loads(reply.body)
        except ValueError:
            body = None
        cause = _plain(text_at(body, "error") or text_at(body, "message")) or f"HTTP {reply.status}"
        if self.base and dig(body, "kind") == "Status":
            if reply.status == 403:
                return Unauthorized(f"Cannot reach {self}: {cause}. Grant 'get' on services/proxy there.")
            if reply.status == 401:
                return Unauthorized(f"Cannot reach {self}: the cluster refuses the credentials. Renew them.")
            return Unreachable(f"Cannot reach {self}: {cause}. Check 'service', and that its pods are ready.")
        if reply.status in (401, 403):
            return Unauthorized(f"{self} {self._login_advice()}")
        if 300 <= reply.status < 400:
            return Unreachable(f"{self} answers with a redirect, which is not followed. Check the address and login.")
        if dig(body, "errorType") in ("bad_data", "execution"):
            return BadQuery(f"{self} rejects the query ({cause}). Correct it.")
        if dig(body, "errorType") or reply.status == 429 or reply.status >= 500:
            return Failure(f"{self} cannot answer ({cause}). Check its health.")
        return self._stranger(reply)

    def _login_advice(self) -> str:
        if self.base:
            return "wants a login, which the service proxy cannot pass on. Use 'url' and 'token'."
        if not self.token:
            return "wants a login. Set 'token'."
        return "refuses the token. Give a valid one, which on OpenShift needs the role cluster-monitoring-view."

    def _stranger(self, reply: Reply) -> Failure:
        return Unreachable(
            f"Cannot reach {self}: the answer (HTTP {reply.status}) is not from its API. "
            "Check the port and the path, which ends before /api/v1."
        )


def _plain(message: str) -> str:
    return short_message(message).rstrip(". ")
