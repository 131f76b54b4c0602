"""What the checks have found, and what they could not look at."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..._base.fields import Object, grouped
from ..._base.keys import Lifetime, certificate_lifetimes, token_lifetime
from ..._model.findings import CATALOG
from ..._model.tokens import TokenEntry
from .application import Examined

_TOKEN = {"expired": "token-expired", "expiring": "token-expiring"}
_CERTIFICATE = {"expired": "certificate-expired", "expiring": "certificate-expiring"}


@dataclass
class Finding:
    id: str
    severity: str
    object: str
    cause: str
    fix: str
    applications: Sequence[Examined]
    tasks: list[Object]
    # Argo CD's own words.
    message: str = ""


class Findings:
    def __init__(self, now: datetime, notice: int | None) -> None:
        """`notice` is the seconds before its end from which a token or certificate is reported."""
        self._now, self._notice = now, notice
        self.all: list[Finding] = []
        self.skipped: list[Object] = []
        self._ruled_out: set[tuple[Examined, str]] = set()

    def add(
        self,
        finding_id: str,
        subject: object,
        cause: str = "",
        *,
        fix: str = "",
        apps: Iterable[Examined] = (),
        tasks: Sequence[Object | None] = (),
        message: str = "",
        severity: str = "",
    ) -> None:
        """The catalog fills in what is left out. Half a fix is none, so one withheld task withholds all."""
        entry = CATALOG[finding_id]
        offered = [task for task in tasks if task] if all(tasks) else []
        finding = Finding(
            id=finding_id,
            severity=severity or entry.severity,
            object=str(subject),
            cause=f"{(cause or entry.title).rstrip('.')}.",
            fix=fix or entry.fix,
            applications=list(dict.fromkeys(apps)),
            tasks=offered,
            message=message,
        )
        self.all.append(finding)

    def add_advice(self, finding_id: str, subject: object, advice: object, **details: Any) -> None:
        """From a module's own check, whose first sentence is the cause, and whose rest is the fix."""
        cause, fix = str(advice).partition(". ")[::2]
        self.add(finding_id, subject, cause, fix=fix, **details)

    def check_token(self, subject: object, what: str, lifetime: Lifetime | None, **details: Any) -> None:
        self._check_expiry(_TOKEN, subject, what, lifetime, **details)

    def check_api_tokens(self, subject: object, holder: str, entries: Iterable[TokenEntry]) -> None:
        """A token that has a newer one of its name was renewed. Those of the CLI have no name, and count as one."""
        for name, group in grouped(entries, lambda entry: entry.name if "." in entry.id else "").items():
            last = max(group, key=lambda entry: entry.issued if name else entry.expires or math.inf)
            what = f"The token {name} of {holder}" if name else f"The last token of {holder}"
            fix = "Issue a new one with gitops.argocd.token, on a schedule, or revoke it if nothing uses it."
            self.check_token(subject, what, token_lifetime(last.issued, last.expires), fix=fix)

    def check_certificates(self, subject: object, what: str, pem: str, *, are_alternatives: bool = False) -> None:
        """A chain ends with its first certificate, and a bundle of CAs with its last."""
        decisive = max if are_alternatives else min
        lifetime = decisive(certificate_lifetimes(pem), key=lambda one: one.end, default=None)
        self._check_expiry(_CERTIFICATE, subject, what, lifetime)

    def _check_expiry(
        self, ids: dict[str, str], subject: object, what: str, lifetime: Lifetime | None, **details: Any
    ) -> None:
        if lifetime and (standing := lifetime.standing(self._now, self._notice)):
            self.add(ids[standing], subject, f"{what} {lifetime.words(self._now)}", **details)

    def skip(self, check: str, reason: object) -> None:
        self.skipped.append({"check": check, "reason": str(reason)})

    def judged(self, apps: Iterable[Examined], *finding_ids: str) -> None:
        """These were checked against the present state, which outranks a message from the past."""
        self._ruled_out.update((app, finding_id) for app in apps if app.reports for finding_id in finding_ids)

    def was_judged(self, app: Examined, finding_id: str) -> bool:
        return (app, finding_id) in self._ruled_out

    @contextmanager
    def examining(self, subject: object) -> Iterator[None]:
        """Makes a finding of an object that trips a check."""
        try:
            yield
        except Exception as error:
            # The error's text could quote a secret value.
            self.add("object-malformed", subject, f"It could not be checked in full ({type(error).__name__})")
