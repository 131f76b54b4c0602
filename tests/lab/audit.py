"""What the collection sent, according to the API server's audit log."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from .api import Json

USER_AGENT = "gitops.argocd"
WRITE_VERBS = {"create", "update", "patch", "delete", "deletecollection"}
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["ResponseStarted"],
    "rules": [{"level": "None", "users": ["system:apiserver", "lab"]}, {"level": "Metadata"}],
}


@dataclass(frozen=True)
class Request:
    verb: str
    resource: str  # The plural, such as `secrets` or `serviceaccounts/token`. Empty for discovery.
    namespace: str | None
    name: str | None
    uri: str
    user: str
    code: int | None  # None while the request is still open.
    received: datetime

    @property
    def dry_run(self) -> bool:
        return "dryRun" in parse_qs(urlsplit(self.uri).query)


@dataclass
class AuditLog:
    requests: list[Request] = field(default_factory=list)

    @property
    def writes(self) -> list[Request]:
        """Requests that try to store something. Dry runs, reviews and a set's expansion only ask a question."""
        sent = [
            one
            for one in self.requests
            if one.verb in WRITE_VERBS and not one.uri.endswith("/applicationsets/generate")
        ]
        return [request for request in sent if not request.dry_run and not request.resource.endswith("reviews")]


@contextmanager
def record(path: Path) -> Iterator[AuditLog]:
    log = AuditLog()
    start = path.stat().st_size
    try:
        yield log
    finally:
        with path.open("rb") as lines:
            lines.seek(start)
            events = [json.loads(line) for line in lines if line.startswith(b'{"kind"') and line.endswith(b"\n")]
        log.requests = _requests(events)


def _requests(events: list[Json]) -> list[Request]:
    # A request is logged before it is handled, so none is missed. Its end may be logged after the client has moved on.
    latest: dict[str, Json] = {}
    for event in events:
        if event["stage"] == "RequestReceived" or event["auditID"] in latest:
            latest[event["auditID"]] = event
    return [_request(event) for event in latest.values() if event.get("userAgent", "").startswith(USER_AGENT)]


def _request(event: Json) -> Request:
    target = event.get("objectRef", {})
    return Request(
        verb=event["verb"],
        resource=f"{target.get('resource', '')}/{target.get('subresource', '')}".strip("/"),
        namespace=target.get("namespace"),
        name=target.get("name"),
        uri=event["requestURI"],
        user=(event.get("impersonatedUser") or event["user"]).get("username", ""),
        code=event.get("responseStatus", {}).get("code"),
        received=datetime.strptime(event["requestReceivedTimestamp"], "%Y-%m-%dT%H:%M:%S.%f%z"),
    )
