"""Every failure that a user may see. A message names the object, the cause and the next step."""

from __future__ import annotations

import difflib
import sys
from collections.abc import Iterable
from typing import Any


class Failure(Exception):
    """The root. Keyword arguments become return values of the failed task."""

    def __init__(self, message: str, **result: Any) -> None:
        super().__init__(message)
        self.result = result


class InvalidInput(Failure):
    """The task's options or files are wrong."""


class Unreachable(Failure):
    """No usable answer came from the API server."""


class TimedOut(Failure):
    """A wait ended without its outcome."""


class ApiError(Failure):
    """The API server refused a request."""

    status = 0
    # An earlier copy of the request got no clear answer, so it may have been carried out.
    resent = False


class Unauthorized(ApiError):
    """The server does not accept the credentials."""


class Forbidden(ApiError):
    """The user lacks a right."""


class NotFound(ApiError):
    """The object does not exist."""


class MissingPrerequisite(NotFound):
    """The object cannot exist, because something that it needs does not."""


class MissingNamespace(MissingPrerequisite):
    """The namespace does not exist."""


class MissingKind(MissingPrerequisite):
    """The server does not serve the kind: its CRD is absent."""


class Conflict(ApiError):
    """Someone else wrote first."""


class Expired(ApiError):
    """A resourceVersion or a continue token is too old."""


class Rejected(ApiError):
    """The object is invalid."""

    unknown_fields: tuple[str, ...] = ()


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    by_folded = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower(), by_folded, n=1, cutoff=0.6)
    return by_folded[matches[0]] if matches else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence with the nearest choice, or else the choices."""
    known = sorted(choices)
    match = nearest(word, known)
    if match:
        return f"Did you mean '{match}'?"
    return f"Valid: {listing(known, 40)}." if known else ""


def listing(names: Iterable[object], limit: int = 10) -> str:
    """Names for a message, cut short so that a thousand of them stay readable."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:limit])
    return f"{shown} and {len(texts) - limit} more" if len(texts) > limit else shown


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def deleted_meanwhile(what: object) -> Failure:
    return Failure(f"{what} was deleted while the task waited for it. Find out by whom, and run again.")


def being_deleted(what: object) -> Failure:
    return Failure(f"{what} is being deleted. Wait until it is gone, then run again.")


def missing_library(package: str, purpose: str) -> Failure:
    return Failure(
        f"{sys.executable} lacks a Python library that is needed {purpose}. "
        f"Install it with: {sys.executable} -m pip install {package}"
    )


def summary(errors: Iterable[object], limit: int = 5) -> str:
    messages = list(dict.fromkeys(str(error) for error in errors))
    rest = [f"And {len(messages) - limit} more: see 'errors'."] if len(messages) > limit else []
    return "\n".join(messages[:limit] + rest)
