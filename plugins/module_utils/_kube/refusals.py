"""The API server's error replies, put into words without the objects that they may echo."""

from __future__ import annotations

import json
import re
from typing import Any

from . import errors
from .objects import dig

_UNKNOWN_FIELD = re.compile(r'unknown field "([^"]+)"|\.(\S+): field not declared in schema')
# A rejected value can be the whole stored object, Secret data included.
_ECHOED_VALUE = re.compile(r'(Invalid value): (?:"(?:[^"\\]|\\.)*"|[\w.\[\]*&]*\{.*\}|\[.*\]): ', re.DOTALL)
_NAMESPACE_ENDING = "because it is being terminated"


def refusal(status: int, body: bytes, attempt: str, server: str) -> errors.ApiError:
    """`attempt` completes "Cannot …", as in "create Secret argocd/repo"."""
    try:
        reply = json.loads(body)
    except ValueError:
        reply = None
    error = _classify(status, reply, f"Cannot {attempt}", server)
    error.status = status
    return error


def _classify(status: int, reply: Any, cannot: str, server: str) -> errors.ApiError:
    full = str(dig(reply, "message", default=""))
    cause = _ECHOED_VALUE.sub(r"\1: ", full)[:800].rstrip(". ") or f"HTTP {status}"
    if status == 401:
        return errors.Unauthorized(
            f"{server} refused the credentials. They are wrong, expired or for another cluster: "
            "log in again or give a new token."
        )
    if status == 403 and _NAMESPACE_ENDING in full:
        return errors.ApiError(f"{cannot}: its namespace is being deleted. Wait until it is gone, then run again.")
    if status == 403:
        return errors.Forbidden(f"{cannot} on {server}: {cause}. Grant that right, or connect as another user.")
    if status == 404:
        return _not_found(reply, cannot, server)
    if status == 409:
        return errors.Conflict(f"{cannot}: {cause}. Run the task again.")
    if status == 410:
        return errors.Expired(f"{cannot}: {cause}. Run the task again.")
    if status in (400, 413, 422):
        error = errors.Rejected(f"{cannot}: {cause}. Correct the task and run it again.")
        tail = full.rpartition("strict decoding error:")[2]
        error.unknown_fields = tuple(strict or applied for strict, applied in _UNKNOWN_FIELD.findall(tail))
        return error
    if status < 400:
        return errors.ApiError(f"{cannot}: {server} does not answer like a Kubernetes API server. Check the address.")
    return errors.ApiError(f"{cannot}: {server} answered {status} ({cause}). Check the cluster's health and run again.")


def _not_found(reply: Any, cannot: str, server: str) -> errors.NotFound:
    name = dig(reply, "details", "name")
    if not name:
        return missing_kind(cannot, server)
    if dig(reply, "details", "kind") == "namespaces":
        return errors.MissingNamespace(f"{cannot}: the namespace '{name}' does not exist. Check its name or create it.")
    return errors.NotFound(f"{cannot}: it does not exist.")


def missing_kind(cannot: str, server: str) -> errors.MissingKind:
    return errors.MissingKind(
        f"{cannot}: {server} has no such kind. Install what brings its CRD, or check the context."
    )
