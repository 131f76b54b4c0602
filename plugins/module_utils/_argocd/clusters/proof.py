"""Trying a token against its cluster."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

from ..._kube.endpoint import Identity
from ..._kube.errors import Failure, Forbidden, TimedOut, Unauthorized
from ..._kube.objects import dig, stated
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from .account import Grant
from .identity import visiting

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
# The cluster's own controllers take well under a second.
PATIENCE = 30
# One of several API servers may not know a new token yet.
_REFUSAL_PATIENCE = 3


def wait_briefly(target: Session, seconds: int, pending: Callable[[], str | None], problem: str) -> None:
    try:
        wait_until(target, Deadline(seconds), pending)
    except TimedOut:
        raise Failure(problem) from None


def _as_bearer(target: Session, text: str) -> AbstractContextManager[Session]:
    """The task's route with the token alone: a client certificate or an impersonation would answer in its place."""
    return visiting(target, replace(target.client.endpoint, identity=Identity(token=text), impersonate=()))


def accepts(target: Session, text: str) -> bool:
    with _as_bearer(target, text) as bearer:
        try:
            bearer.client.call("GET", "/api", "try the token")
        except Unauthorized:
            return False
        except Forbidden as error:
            return "system:anonymous" not in str(error)
    return True


def prove(target: Session, text: str) -> None:
    problem = (
        f"{target.client.endpoint} does not accept the token, so it was not stored. Check the token, and that no "
        "proxy with a login of its own stands before the API server."
    )
    if target.check_mode and not accepts(target, text):
        raise Failure(problem)
    wait_briefly(
        target, _REFUSAL_PATIENCE, lambda: None if accepts(target, text) else "the token to be accepted", problem
    )


def may(target: Session, text: str, verb: str, resource: str, namespace: str | None = None) -> bool:
    attributes = stated(verb=verb, resource=resource, namespace=namespace)
    with _as_bearer(target, text) as bearer:
        reply = bearer.client.call("POST", _REVIEWS, "try the token", body={"spec": {"resourceAttributes": attributes}})
    return bool(dig(reply, "status", "allowed"))


def await_rights(target: Session, text: str, granted: Grant) -> None:
    """The server learns of bindings in order, so the last one speaks for all."""
    for namespace in granted.fresh[-1:]:
        problem = f"The account's rights did not come into force on {target.client.endpoint}. Check its authorizer."
        pending = partial(_lacking, target, text, namespace)
        wait_briefly(target, PATIENCE, pending, problem)


def _lacking(target: Session, text: str, namespace: str | None) -> str | None:
    return None if may(target, text, "*", "*", namespace) else "the account's rights"
