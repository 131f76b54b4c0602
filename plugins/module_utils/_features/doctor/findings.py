"""What the checks have found, and what they could not look at."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..._base.fields import Object, stated
from ..._base.keys import Lifetime, certificate_lifetimes
from ..._model.findings import CATALOG
from .snapshot import App, LiveState

# Ansible would evaluate the first three. The last is a login in a URL, which the result masks.
_UNSAFE = re.compile(r"\{\{|\{%|\{#|://[^/\s]*:[^/\s]*@|https?://[^/\s]*@")
_PLAIN_NAME = re.compile(r"[-\w.:/@~ \[\]]+", re.ASCII)

CONTEXTS, CREDENTIALS, HOST_KEYS = "cluster_contexts", "repository_credentials", "ssh_host_keys"
_MAPS = {
    CONTEXTS: "each cluster's name to an admin's kubeconfig context",
    CREDENTIALS: "each URL to its 'credentials'",
    HOST_KEYS: "each host to its lines of known_hosts",
}

_TOKEN = {"expired": "token-expired", "expiring": "token-expiring"}
_CERTIFICATE = {"expired": "certificate-expired", "expiring": "certificate-expiring"}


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


class Variable(str):
    """A template of our own, for a value that only the user has."""


def variable(name: str) -> Variable:
    return Variable(f"{{{{ {name} }}}}")


def entry_of(mapping: str, key: str) -> Variable | None:
    """An entry of a map that the user defines."""
    return variable(f"{mapping}['{key}']") if _PLAIN_NAME.fullmatch(key) and not _UNSAFE.search(key) else None


def task(title: str, module: str, /, **options: Any) -> Object | None:
    """None if text from the cluster would not survive being pasted."""
    whole = {"name": title, f"gitops.argocd.{module}": stated(**options)}
    is_unsafe = any(_UNSAFE.search(text) for text in _texts(whole) if not isinstance(text, Variable))
    return None if is_unsafe else whole


def variables_note(tasks: list[Object]) -> str:
    """What to add to a fix whose tasks need a variable."""
    templates = [text for text in _texts(tasks) if isinstance(text, Variable)]
    used = [name for name in _MAPS if any(text.startswith(f"{{{{ {name}[") for text in templates)]
    return "".join(f" The tasks need the variable {name}, a map from {_MAPS[name]}." for name in used)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)


def name_for(content: Any) -> str:
    """Another content gives another name, so a later grant never replaces an earlier one."""
    return f"doctor-{hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]}"


def edit_application(title: str, namespace: str, app: App, **options: Any) -> Object | None:
    """None for an Application whose edit would be reverted."""
    if app.manager:
        return None
    place = {"namespace": namespace, "app_namespace": _elsewhere(namespace, app.ref.namespace)}
    return task(title, "application", **place, name=app.ref.name, strategy="merge", **options)


def operate(action: str, namespace: str, apps: Iterable[App], **options: Any) -> list[Object | None]:
    names: dict[str | None, list[str]] = defaultdict(list)
    for app in dict.fromkeys(apps):
        names[app.ref.namespace].append(app.ref.name)
    tasks = []
    for home, group in names.items():
        place = {"namespace": namespace, "app_namespace": _elsewhere(namespace, home)}
        if len(group) == 1:
            title = f"{action.capitalize()} {group[0]}"
            tasks.append(task(title, "application_sync", **place, name=group[0], action=action, **options))
        else:
            title = f"{action.capitalize()} {len(group)} Applications"
            looped = task(title, "application_sync", **place, name=variable("item"), action=action, **options)
            tasks.append(looped and {**looped, "loop": group})
    return tasks


def _elsewhere(namespace: str, home: str | None) -> str | None:
    return None if home == namespace else home


def check_token(
    snapshot: LiveState,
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
    snapshot: LiveState, found: Findings, subject: object, what: str, pem: str, *, are_alternatives: bool = False
) -> None:
    """A chain ends with its first certificate, and a bundle of CAs with its last."""
    lifetimes = sorted(certificate_lifetimes(pem), key=lambda lifetime: lifetime.end, reverse=are_alternatives)
    if lifetimes and (standing := lifetimes[0].standing(snapshot.now, snapshot.notice)):
        found.add(_CERTIFICATE[standing], subject, f"{what} {lifetimes[0].words(snapshot.now)}")
