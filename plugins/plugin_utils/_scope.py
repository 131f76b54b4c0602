"""Reading the collection's variables from those that a task or a lookup can see."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.fields import Object, stated
from ..module_utils._task.options import CONNECTION
from ..module_utils._task.validation import validate
from ._plain import plain
from ._spelling import check_connection_spelling

# The options that decide which cluster a task reaches.
SELECTING = ("kubeconfig", "context", "host", "in_cluster")
_VARIABLE = "argocd_connection"


@dataclass(frozen=True)
class Scope:
    templar: Any
    raw: Mapping[str, Any]
    # Gains the values that came from a vault.
    secrets: set[str]

    def render(self, value: Any) -> Any:
        return _without(plain(self.templar.template(value), self.secrets), self.raw.get("omit"))

    def rendered(self, names: Iterable[str]) -> Object:
        """Those that are defined."""
        return {name: self.render(self.raw[name]) for name in names if name in self.raw}

    def connection(self) -> Object:
        """The options in argocd_connection."""
        if _VARIABLE not in self.raw:
            return {}
        value = self.render(self.raw[_VARIABLE])
        try:
            if not isinstance(value, dict):
                raise InvalidInput("It must be a map of connection options, such as {context: hub}.")
            refuse_empty_choice(value)
            return stated(**validate(CONNECTION, value))
        except InvalidInput as error:
            raise InvalidInput(f"{_VARIABLE}: {error}") from None

    def connected(self, given: Object) -> Object:
        """A task's options, completed from argocd_connection. A task that names another cluster keeps it."""
        own = stated(**given)
        if _VARIABLE not in self.raw:
            if not any(key in own for key in SELECTING):
                check_connection_spelling(self.raw)
            return given
        shared = self.connection()
        if any(key in own and own[key] != shared.get(key) for key in SELECTING) and any(map(shared.get, SELECTING)):
            # As with `target`: a bare context is in the same kubeconfig, and no login goes to another server.
            is_bare_context = "context" in own and "host" not in own
            shared = stated(
                kubeconfig=shared.get("kubeconfig") if is_bare_context else None,
                request_timeout=shared.get("request_timeout"),
            )
        return {**shared, **{key: value for key, value in given.items() if key in own or key not in shared}}


def refuse_empty_choice(options: Object) -> None:
    for key in SELECTING:
        if key in options and options[key] in (None, "", {}):
            raise InvalidInput(f"'{key}' is empty, so the cluster is unknown. Give it a value, or leave it out.")


def _without(value: Any, omit: Any) -> Any:
    """Before ansible-core 2.19, `omit` is a text that only a task's own options are cleared of."""
    if not isinstance(omit, str):
        return value
    if isinstance(value, dict):
        return {key: _without(item, omit) for key, item in value.items() if item != omit}
    return [_without(item, omit) for item in value] if isinstance(value, list) else value
