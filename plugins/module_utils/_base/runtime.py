"""What a task gets from the process that runs it, and what it reports back."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, cast

from .files import check_path

T = TypeVar("T")


class SecretSearch(Protocol):
    def in_reply(self, reply: Any) -> Iterable[str]: ...

    def in_command(self, arguments: Any, env: Any) -> Iterable[str]: ...


@dataclass
class Runtime:
    # The task's environment. On the fast path it differs from os.environ.
    env: Mapping[str, str]
    check_mode: bool = False
    # Where relative paths are looked up, in order.
    folders: tuple[str, ...] = ()
    on_progress: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    # For --diff, beside those of the task's own changes.
    diffs: list[dict[str, Any]] = field(default_factory=list, repr=False)
    secrets: set[str] = field(default_factory=set)
    # Changes that were sent and never answered, so that may have been made.
    unanswered: set[str] = field(default_factory=set)
    # Checks that wait for the task's first write.
    preconditions: dict[Hashable, Callable[[], None]] = field(default_factory=dict, repr=False)
    # In check mode: what earlier tasks would have done.
    journal: str = field(default="", repr=False)
    # Finds secrets in what the task meets on its way.
    search: SecretSearch | None = None
    _memory: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, repr=False)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computes a value once for this task, whichever clusters and threads ask."""
        with self._lock:
            if key not in self._memory:
                self._memory[key] = compute()
            return cast(T, self._memory[key])

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def hide(self, *secrets: str | None) -> None:
        """Keep values that the task learnt on its way out of all output."""
        self.secrets.update(secret for secret in secrets if secret)

    def path(self, path: str) -> str:
        """An absolute path: from the first folder that has the file, else from the first folder."""
        check_path(path)
        if path.startswith("~/") and self.env.get("HOME"):
            path = os.path.join(self.env["HOME"], path[2:])
        candidates = [os.path.join(folder, os.path.expanduser(path)) for folder in self.folders or (os.getcwd(),)]
        return next((candidate for candidate in candidates if os.path.exists(candidate)), candidates[0])
