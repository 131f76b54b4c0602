"""Findings about what expires, for the checks that hold a token or a certificate."""

from __future__ import annotations

from collections.abc import Sequence

from ...._kube.objects import Object
from ..applications import App
from ..expiry import Lifetime, certificate_lifetimes
from ..findings import Findings
from ..snapshot import Snapshot

_TOKEN = {"expired": "token-expired", "expiring": "token-expiring"}
_CERTIFICATE = {"expired": "certificate-expired", "expiring": "certificate-expiring"}


def check_token(
    snapshot: Snapshot,
    found: Findings,
    subject: object,
    what: str,
    lifetime: Lifetime | None,
    *,
    fix: str = "",
    apps: Sequence[App] = (),
    tasks: Sequence[Object | None] = (),
) -> None:
    if lifetime and (standing := lifetime.standing(snapshot.now, snapshot.notice)):
        found.add(_TOKEN[standing], subject, f"{what} {lifetime.words(snapshot.now)}", fix=fix, apps=apps, tasks=tasks)


def check_certificates(
    snapshot: Snapshot, found: Findings, subject: object, what: str, pem: str, *, are_alternatives: bool = False
) -> None:
    """A chain ends with its first certificate, and a bundle of CAs with its last."""
    lifetimes = sorted(certificate_lifetimes(pem), key=lambda lifetime: lifetime.end, reverse=are_alternatives)
    if lifetimes and (standing := lifetimes[0].standing(snapshot.now, snapshot.notice)):
        found.add(_CERTIFICATE[standing], subject, f"{what} {lifetimes[0].words(snapshot.now)}")
