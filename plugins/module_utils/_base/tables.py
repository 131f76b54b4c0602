"""Rows as lines of text, for a person to read."""

from __future__ import annotations

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    # A cluster's text must not move the cursor, or begin a line of its own.
    cells = [["".join(one if one.isprintable() else " " for one in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def short_commit(commit: str) -> str:
    """A chart's version or a digest stays whole."""
    return commit[:10] if len(commit) >= 40 and ":" not in commit else commit
