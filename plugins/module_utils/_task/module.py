"""What a module declares. Everything else is the engine's."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._kube.session import Guard, Session
from .._kube.waiting import Deadline
from .options import CONNECTION, EACH, Options, Spec, spec_of

Result = dict[str, Any]


class Each(enum.Enum):
    """How the items of `each` are handled."""

    # One after the other, up to the first failure.
    IN_ORDER = enum.auto()
    # The logic takes the whole list, and returns for each item a result with `changed`, or its Failure.
    TOGETHER = enum.auto()


def _name_of(options: Options) -> str | None:
    return getattr(options, "name", None)


@dataclass(frozen=True)
class Module:
    # Without the connection options and `each`, which the engine adds.
    options: type[Options]
    # (session, options) -> result, or with Each.TOGETHER (session, list of options) -> list of results.
    logic: Callable[[Any, Any], Any]
    # Raises InvalidInput for what is wrong on any cluster. It runs for all items before the first request.
    check: Callable[[Any], object] | None = None
    each: Each | None = None
    # What an item is called in messages and results. Two items with one name are an error.
    name_of: Callable[[Any], str | None] = _name_of
    # The options that tell apart two items with one name.
    scope: tuple[str, ...] = ("namespace",)
    # Waits for what controllers delete because of the task's changes, where a playbook asks for that.
    departures: Callable[[Session, Deadline], None] | None = None
    # For options that are `Guarded`. It takes the instance's namespace, if that is stated.
    guard: Callable[[Session, str | None], Guard] | None = None
    # The results that hold a secret which the task has asked to see.
    reveals: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        # Reading the annotations takes a tenth of a task. At import it is done once, before Ansible forks.
        spec_of(self.options)

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name, option in spec_of(self.options).items() if option.get("required"))

    @cached_property
    def spec(self) -> Spec:
        """Without `required`, since the task or an item of `each` may state such an option."""
        own = spec_of(self.options)
        return {name: {key: own[name][key] for key in own[name] if key != "required"} for name in own}

    @property
    def argument_spec(self) -> Spec:
        return {**CONNECTION, **(EACH if self.each else {}), **self.spec}
