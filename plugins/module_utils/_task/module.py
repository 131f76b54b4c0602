"""What a module declares. Everything else is the engine's."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .options import CONNECTION, EACH, Params, Spec

Result = dict[str, Any]


class Each(enum.Enum):
    """How the items of `each` are handled."""

    # One after the other, up to the first failure.
    IN_ORDER = enum.auto()
    # Side by side. A failure stops no other item, and the task fails at the end with the list.
    PARALLEL = enum.auto()
    # The logic takes the whole list, and returns for each item a result with `changed`, or its Failure.
    TOGETHER = enum.auto()


def _name_of(params: Params) -> str | None:
    return params.get("name")


@dataclass(frozen=True)
class Module:
    # Without the connection options and `each`, which the engine adds.
    options: Spec
    # (session, params) -> result, or with Each.TOGETHER (session, list of params) -> list of results.
    logic: Callable[[Any, Any], Any]
    # Raises InvalidInput for what is wrong on any cluster. It runs for all items before the first request.
    check: Callable[[Params], object] | None = None
    each: Each | None = None
    # Checked for each item, which `required: true` in the options could not be.
    required: tuple[str, ...] = ()
    # Keywords of Ansible's argument validation, such as mutually_exclusive.
    constraints: Mapping[str, Any] = field(default_factory=dict)
    # What an item is called in messages and results. Two items with one name are an error.
    name_of: Callable[[Params], str | None] = _name_of

    @property
    def argument_spec(self) -> Spec:
        return {**CONNECTION, **(EACH if self.each else {}), **self.options}
