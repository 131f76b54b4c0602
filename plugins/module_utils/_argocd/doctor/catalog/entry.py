"""What is said of one kind of finding, on any installation. Its id is public and never changes."""

from __future__ import annotations

from typing import NamedTuple

ERROR, WARNING, INFO = "error", "warning", "info"
# Worst first.
SEVERITIES = (ERROR, WARNING, INFO)


class Entry(NamedTuple):
    severity: str
    title: str
    fix: str
