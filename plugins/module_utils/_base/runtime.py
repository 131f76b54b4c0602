"""What a task gets from the process that runs it, and what it reports back."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._kube.predictions import Predictions
from .files import check_path


@dataclass
class Runtime:
    # The task's environment. On the fast path it differs from os.environ.
    env: Mapping[str, str]
    check_mode: bool = False
    # Where relative paths are looked up, in order.
    folders: tuple[str, ...] = ()
    on_progress: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)
    # Changes that were sent and never answered, so that may have been made.
    unanswered: set[str] = field(default_factory=set)
    # Parsed once a task: each of hundreds of targets may be a context of the same file.
    kubeconfigs: dict[object, Any] = field(default_factory=dict, repr=False)
    # Checks that wait for the task's first write.
    preconditions: dict[Hashable, Callable[[], None]] = field(default_factory=dict, repr=False)
    # What earlier tasks would have done. Empty in a real run.
    predictions: Predictions = field(default_factory=Predictions, repr=False)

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
