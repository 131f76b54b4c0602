"""Reads a fleet.yml in a pull request's pipeline, which has no vault."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import TemplateSyntaxError

from ..module_utils._base.fields import Object
from ..module_utils._task.validation import Unknown
from ._scope import Scope

# Any text will do for these, so all else of their item can be checked.
_FREE_TEXT = ("username", "password", "account_password", "bearer_token", "azure_client_secret", "api_key")
_STAND_IN = "a-value-of-the-vault"


@dataclass(frozen=True)
class OfflineScope(Scope):
    # Where the values are that it could not read.
    unread: list[str] = field(default_factory=list)

    def render(self, value: Any) -> Any:
        return self._readable(value, "", [])

    def rendered(self, names: Iterable[str]) -> Object:
        return {name: self._readable(self.raw[name], name, self.unread) for name in names if name in self.raw}

    def connection(self) -> Object:
        return {} if isinstance(self.render(self.raw.get("argocd_connection")), Unknown) else super().connection()

    def _readable(self, value: Any, path: str, unread: list[str]) -> Any:
        try:
            return super().render(value)
        except AnsibleError as error:
            if _is_syntax_error(error):
                raise
        if isinstance(value, Mapping):
            found = {}
            for key, item in value.items():
                try:
                    # As a map, which drops the key if it is to be omitted.
                    found.update(super().render({key: item}))
                except AnsibleError:
                    found[str(key)] = self._readable(item, f"{path}.{key}", unread)
            return found
        if isinstance(value, list):
            return [self._readable(item, f"{path}[{index}]", unread) for index, item in enumerate(value)]
        unread.append(path)
        return _STAND_IN if path.rpartition(".")[2] in _FREE_TEXT else Unknown(_STAND_IN)


def _is_syntax_error(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, TemplateSyntaxError):
        error = error.__cause__ or error.__context__
    return error is not None
