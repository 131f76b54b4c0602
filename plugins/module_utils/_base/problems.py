"""Bad input, reported whole: one run names every mistake that does not follow from another."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from .errors import InvalidInput, summary

T = TypeVar("T")
P = TypeVar("P", bound="Problems")


def problems_of(error: InvalidInput) -> list[str]:
    return [str(problem) for problem in error.result.get("errors") or [error]]


class Problems:
    """A block of independent checks. It ends by raising all that was noted, with any error that ended it early."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        self.messages.append(message)

    def check(self, function: Callable[..., T], *arguments: Any) -> T | None:
        """What the function returns, or None for bad input."""
        try:
            return function(*arguments)
        except InvalidInput as error:
            self.messages += problems_of(error)
            return None

    @contextmanager
    def about(self, label: str) -> Iterator[None]:
        """Checks that build on each other, of the part that `label` names."""
        try:
            yield
        except InvalidInput as error:
            self.messages += [f"{label}: {problem}" for problem in problems_of(error)]

    def __enter__(self: P) -> P:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if not self.messages or not (error is None or isinstance(error, InvalidInput)):
            return
        messages = list(dict.fromkeys([*self.messages, *(problems_of(error) if error else ())]))
        raise InvalidInput(summary(messages), errors=messages) from None
