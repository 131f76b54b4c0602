"""The page's matrix of clusters and Applications."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from html import escape
from typing import NamedTuple

# A sign beside each colour, for those who cannot tell them apart.
_SYNC = {"Synced": "", "OutOfSync": "≠", "Unknown": "?"}
_HEALTH = {"Healthy": "", "Progressing": "…", "Suspended": "=", "Missing": "-", "Degraded": "!", "Unknown": "?"}
_MOST_COLUMNS = 40
_MOST_LEVEL_COLUMNS = 8
_MOST_NAMED = 60


class Cell(NamedTuple):
    cluster: str
    name: str
    sync: str
    health: str

    @property
    def column(self) -> str:
        """pre-web on pre and pro-web on pro share the column web."""
        padded = f"-{self.name}-".replace(f"-{self.cluster}-", "-", 1)
        return padded.strip("-") or self.name


def matrix(cells: list[Cell], anchors: Mapping[str, str]) -> Iterator[str]:
    """`anchors` leads from an Application's name to its worst finding."""
    rows = defaultdict(list)
    for cell in cells:
        rows[cell.cluster].append(cell)
    yield '<div class="card">'
    yield from _legend(cells, bool(anchors))
    if len(rows) > _MOST_LEVEL_COLUMNS:
        yield '<input type="checkbox" id="calm"> <label for="calm">Hide clusters where all is well</label>'
    columns = sorted({cell.column for cell in cells})
    is_distinct = len({(cell.cluster, cell.column) for cell in cells}) == len(cells)
    yield '<div class="scroll">'
    if is_distinct and len(columns) <= _MOST_COLUMNS:
        yield from _grid(rows, columns, anchors)
    else:
        yield from _wrapped(rows, anchors, named=len(cells) <= _MOST_NAMED)
    yield "</div>"
    yield from _table(cells)
    yield "</div>"


def _half(state: str, signs: Mapping[str, str]) -> str:
    known = state if state in signs else "Unknown"
    return f'<i class="{known}">{signs[known]}</i>'


def _tile(cell: Cell, anchors: Mapping[str, str]) -> str:
    words = escape(f"{cell.name}: {cell.sync}, {cell.health}")
    halves = _half(cell.sync, _SYNC) + _half(cell.health, _HEALTH)
    if cell.name in anchors:
        return f'<a class="tile" href="#{anchors[cell.name]}" title="{words}" aria-label="{words}">{halves}</a>'
    return f'<span class="tile" role="img" title="{words}">{halves}</span>'


def _legend(cells: list[Cell], has_links: bool) -> Iterator[str]:
    yield '<div class="legend">'
    halves = (
        ("Left half: sync", _SYNC, Counter(cell.sync if cell.sync in _SYNC else "Unknown" for cell in cells)),
        (
            "Right half: health",
            _HEALTH,
            Counter(cell.health if cell.health in _HEALTH else "Unknown" for cell in cells),
        ),
    )
    for title, signs, counts in halves:
        yield f"<b>{title}</b>"
        for state in filter(counts.get, signs):
            yield f'<span><span class="tile">{_half(state, signs)}</span> {counts[state]:,} {state}</span>'
        yield "<br>"
    yield "An outlined tile links to its worst finding.</div>" if has_links else "</div>"


def _row(cluster: str, cells: list[Cell], anchors: Mapping[str, str], content: str) -> str:
    is_calm = all((cell.sync, cell.health) == ("Synced", "Healthy") and cell.name not in anchors for cell in cells)
    start = '<tr class="calm">' if is_calm else "<tr>"
    return f'{start}<th scope="row">{escape(cluster)}</th>{content}</tr>'


def _grid(rows: Mapping[str, list[Cell]], columns: list[str], anchors: Mapping[str, str]) -> Iterator[str]:
    heads = "".join(f'<th scope="col"><span>{escape(column)}</span></th>' for column in columns)
    style = "upright" if len(columns) > _MOST_LEVEL_COLUMNS else "level"
    yield f'<table class="matrix {style}"><thead><tr><td></td>{heads}</tr></thead><tbody>'
    for cluster, cells in rows.items():
        tiles = {cell.column: _tile(cell, anchors) for cell in cells}
        yield _row(cluster, cells, anchors, "".join(f"<td>{tiles.get(column, '')}</td>" for column in columns))
    yield "</tbody></table>"


def _wrapped(rows: Mapping[str, list[Cell]], anchors: Mapping[str, str], *, named: bool) -> Iterator[str]:
    """For Applications that share no names across clusters."""
    yield '<table class="matrix rows"><tbody>'
    for cluster, cells in rows.items():
        tiles = [_tile(cell, anchors) for cell in cells]
        if named:
            tiles = [f'<span class="named">{_tile(cell, anchors)} {escape(cell.name)}</span>' for cell in cells]
        yield _row(cluster, cells, anchors, f"<td>{''.join(tiles)}</td>")
    yield "</tbody></table>"


def _table(cells: list[Cell]) -> Iterator[str]:
    """A browser's search finds a name here, which it cannot in a tooltip."""
    yield '<details><summary>All Applications as a list</summary><table class="list">'
    yield "<tr><th>Cluster</th><th>Application</th><th>Sync</th><th>Health</th></tr>"
    for cell in cells:
        yield f"<tr>{''.join(f'<td>{escape(text)}</td>' for text in cell)}</tr>"
    yield "</table></details>"
