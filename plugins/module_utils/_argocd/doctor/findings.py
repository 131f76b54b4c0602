"""What the checks have found, and what they could not look at."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..._kube.objects import Object
from .applications import App
from .catalog.index import CATALOG
from .tasks import variables_note


@dataclass
class Finding:
    id: str
    severity: str
    object: str
    cause: str
    fix: str
    applications: Sequence[App]
    tasks: list[Object]
    # Argo CD's own words.
    message: str = ""


class Findings:
    def __init__(self) -> None:
        self.all: list[Finding] = []
        self.skipped: list[Object] = []
        self._ruled_out: set[tuple[App, str]] = set()

    def add(
        self,
        finding_id: str,
        subject: object,
        cause: str = "",
        *,
        fix: str = "",
        apps: Iterable[App] = (),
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
            fix=(fix or entry.fix) + variables_note(offered),
            applications=list(dict.fromkeys(apps)),
            tasks=offered,
            message=message,
        )
        self.all.append(finding)

    def add_advice(self, finding_id: str, subject: object, advice: object, apps: Iterable[App] = ()) -> None:
        """From a module's own check, whose first sentence is the cause, and whose rest is the fix."""
        cause, fix = str(advice).partition(". ")[::2]
        self.add(finding_id, subject, cause, fix=fix, apps=apps)

    def skip(self, check: str, reason: object) -> None:
        self.skipped.append({"check": check, "reason": str(reason)})

    def judged(self, app: App, *finding_ids: str) -> None:
        """These were checked against the present state, which outranks a message from the past."""
        if app.reports:
            self._ruled_out.update((app, finding_id) for finding_id in finding_ids)

    def was_judged(self, app: App, finding_id: str) -> bool:
        return (app, finding_id) in self._ruled_out

    @contextmanager
    def examining(self, subject: object) -> Iterator[None]:
        """Makes a finding of an object that trips a check."""
        try:
            yield
        except Exception as error:
            # The error's text could quote a secret value.
            self.add("object-malformed", subject, f"It could not be checked in full ({type(error).__name__})")
