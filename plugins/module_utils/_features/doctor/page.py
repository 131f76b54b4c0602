"""The diagnosis as one HTML file. It has no script, and its policy lets it load nothing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from html import escape
from pathlib import Path
from typing import NamedTuple

from ..._base.errors import Failure, listing
from ..._base.fields import Object
from ..._model.findings import CATALOG
from .report import by_cause, counted, others_affected, own_cause

# The engine reports the missing library before any logic runs.
with suppress(ImportError):
    import yaml

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_OPEN_OF_A_KIND = 3
_MOST_AFFECTED = 12

# A sign beside each colour, for those who cannot tell them apart.
_SYNC = {"Synced": "", "OutOfSync": "≠", "Unknown": "?"}
_HEALTH = {"Healthy": "", "Progressing": "…", "Suspended": "=", "Missing": "-", "Degraded": "!", "Unknown": "?"}
_MOST_COLUMNS = 40
_MOST_LEVEL_COLUMNS = 8
_MOST_NAMED = 60

STYLE = """
:root { color-scheme: light dark; --ink: #1c2430; --dim: #586474; --paper: #f5f6f8; --card: #fff; --line: #d9dee5;
  --good: #a5dbb6; --error: #c62f2f; --warning: #f2b23c; --info: #2c6ecb; --unknown: #737d8c; --paused: #8257c9; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --dim: #9ba7b6; --paper: #14181e; --card: #1d232b; --line: #343d49; --good: #2b6b44; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 80rem; padding: 1.5rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 2rem 0 .6rem; font-size: 1.2rem; }
h3 { margin: 0 0 .2rem; font-size: 1.02rem; }
p { margin: .3rem 0; }
a { color: inherit; }
code, pre, blockquote { font: 13px/1.45 ui-monospace, monospace; }
pre, blockquote { margin: .4rem 0; padding: .5rem .7rem; background: var(--paper); border-radius: 4px;
  white-space: pre-wrap; }
pre { user-select: all; }
summary { cursor: pointer; color: var(--dim); }
.dim, h3 code { color: var(--dim); font-weight: 400; }
.card { margin: .7rem 0; padding: .9rem 1.1rem; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px; }
.totals { display: flex; flex-wrap: wrap; gap: 0 .7rem; margin-top: .4rem; }
.totals .card { flex: 1 1 8rem; margin-bottom: 0; }
.totals b { display: block; font-size: 1.7rem; line-height: 1.2; }
.card.error { border-left: 5px solid var(--error); }
.card.warning { border-left: 5px solid var(--warning); }
.card.info { border-left: 5px solid var(--info); }
.badge { display: inline-block; min-width: 4.6rem; margin-right: .4rem; border-radius: 4px; text-align: center;
  font-size: .75rem; font-weight: 600; line-height: 1.4rem; text-transform: uppercase; color: #fff; }
.badge.error { background: var(--error); }
.badge.warning { background: var(--warning); color: #1c2430; }
.badge.info { background: var(--info); }
.finding { margin-top: .6rem; padding-top: .5rem; border-top: 1px solid var(--line); }
.finding:target { outline: 2px solid var(--info); outline-offset: 4px; }
.scroll { margin: .6rem 0; overflow-x: auto; }
table { border-collapse: collapse; }
th { text-align: left; font-weight: 500; }
.list th, .list td { padding: .2rem 1.2rem .2rem 0; vertical-align: top; }
.list td:first-child { white-space: nowrap; }
.matrix tbody th { min-width: 7rem; max-width: 18rem; padding-right: .9rem; font-size: .88rem; }
.matrix td { padding: 3px; }
.matrix tbody tr:hover { background: var(--paper); }
.matrix thead th { padding: 0 3px 4px; font-size: .85rem; vertical-align: bottom; }
.matrix.level td, .matrix.level thead th { padding-right: 1.6rem; }
.matrix.upright thead span { writing-mode: vertical-rl; rotate: 180deg; max-height: 11rem; overflow: hidden;
  white-space: nowrap; text-overflow: ellipsis; margin-left: 7px; }
.matrix.rows tr + tr { border-top: 1px solid var(--line); }
.matrix.rows td { display: flex; flex-wrap: wrap; gap: 4px; padding: 5px 0; }
.named { margin-right: .9rem; font-size: .9rem; }
.tile { display: inline-flex; gap: 1px; border-radius: 4px; overflow: hidden; vertical-align: middle;
  text-decoration: none; }
a.tile { outline: 2px solid var(--ink); outline-offset: -1px; }
.tile i { width: 17px; height: 20px; font: 700 12px/20px system-ui, sans-serif; text-align: center; color: #fff;
  background: var(--unknown); }
.tile .Synced, .tile .Healthy { background: var(--good); }
.tile .OutOfSync, .tile .Missing { background: var(--warning); color: #1c2430; }
.tile .Degraded { background: var(--error); }
.tile .Progressing { background: var(--info); }
.tile .Suspended { background: var(--paused); }
.legend { margin-bottom: .7rem; font-size: .85rem; color: var(--dim); }
.legend > span { margin-right: .8rem; white-space: nowrap; }
.legend b { display: inline-block; min-width: 8.5rem; font-weight: 500; }
#calm:checked ~ * tr.calm { display: none; }
@media print { * { print-color-adjust: exact; } }
"""


def write_page(path: str, page: str) -> None:
    try:
        Path(path).write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise Failure(f"Cannot write the report {path}: {error.strerror}. Check 'report'.") from None


def render_page(result: Object, server: str, now: datetime) -> str:
    """`result` is the module's, already masked, with `cells`."""
    title = escape(f"Argo CD in {result['namespace']}")
    cells = [Cell(*cell) for cell in result["cells"]]
    findings = [{**finding, "anchor": f"f{number}"} for number, finding in enumerate(result["findings"])]
    anchors = {name: finding["anchor"] for finding in reversed(findings) for name in finding["applications"]}
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{STYLE}</style></head><body>",
        f'<h1>{title}</h1><p class="dim">{escape(server)}, as it was on {now:%Y-%m-%d at %H:%M} UTC</p>',
        *_totals(result, cells),
        *_overview(findings),
        *(["<h2>Clusters and Applications</h2>", *matrix(cells, anchors)] if cells else []),
        *_findings(findings),
        *_all_tasks(result["tasks"]),
        *_skipped(result["skipped_checks"]),
        "</body></html>",
    ]
    return "\n".join(parts)


def _totals(result: Object, cells: list[Cell]) -> Iterator[str]:
    counts = result["counts"]
    totals = (
        ("error", counts["error"], "error"),
        ("warning", counts["warning"], "warning"),
        ("info", counts["info"], "note"),
        ("", len(result["skipped_checks"]), "skipped check"),
        ("", len(cells), "Application"),
        ("", len({cell.cluster for cell in cells}), "cluster"),
    )
    yield '<div class="totals">'
    for style, number, noun in totals:
        figure, words = counted(number, noun).split(" ", 1)
        yield f'<div class="card {style if number else ""}"><b>{figure}</b>{words}</div>'
    yield "</div>"


def _badge(severity: str) -> str:
    return f'<span class="badge {severity}">{severity}</span>'


def _overview(findings: list[Object]) -> Iterator[str]:
    if not findings:
        yield '<div class="card">The checks that ran found nothing wrong.</div>'
        return
    yield '<div class="card"><table class="list">'
    for severity, finding_id, group in by_cause(findings):
        affected = len({name for finding in group for name in finding["applications"]})
        link = f'<a href="#{severity}-{finding_id}">{escape(CATALOG[finding_id].title)}</a>'
        count = f' <span class="dim">({counted(affected, "Application")})</span>' if affected else ""
        yield f"<tr><td>{_badge(severity)}</td><td>{link}{count}</td></tr>"
    yield "</table></div>"


def _findings(findings: list[Object]) -> Iterator[str]:
    yield "<h2>Findings</h2>" if findings else ""
    for severity, finding_id, group in by_cause(findings):
        yield f'<section class="card {severity}" id="{severity}-{finding_id}">'
        yield f"<h3>{_badge(severity)} {escape(CATALOG[finding_id].title)} <code>{finding_id}</code></h3>"
        is_one_fix = len(group) > 1 and len({finding["fix"] for finding in group}) == 1
        yield _fix(group[0]) if is_one_fix else ""
        for number, finding in enumerate(group):
            if number == _OPEN_OF_A_KIND:
                yield f'<details class="finding"><summary>{len(group) - number:,} more</summary>'
            yield from _finding(finding, with_fix=not is_one_fix)
        yield "</details></section>" if len(group) > _OPEN_OF_A_KIND else "</section>"


def _fix(finding: Object) -> str:
    return f"<p><b>Fix:</b> {escape(finding['fix'])}</p>"


def _finding(finding: Object, *, with_fix: bool) -> Iterator[str]:
    yield f'<div class="finding" id="{finding["anchor"]}">'
    yield f"<p><b>{escape(finding['object'])}.</b> {escape(own_cause(finding))}</p>"
    if affected := others_affected(finding):
        yield f'<p class="dim">Affects {escape(listing(affected, _MOST_AFFECTED))}</p>'
    if finding.get("message"):
        yield f"<blockquote>{escape(finding['message'])}</blockquote>"
    yield _fix(finding) if with_fix else ""
    if finding.get("tasks"):
        yield f"<details><summary>Tasks that mend it</summary>{_as_yaml(finding['tasks'])}</details>"
    yield "</div>"


def _as_yaml(tasks: list[Object]) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    texts = (yaml.dump([task], Dumper=dumper, sort_keys=False, width=2**20) for task in tasks)
    text = "\n".join(texts)
    return f"<pre>{escape(text)}</pre>"


def _all_tasks(tasks: list[Object]) -> Iterator[str]:
    if tasks:
        yield '<h2>All tasks</h2><div class="card"><p>Read them first, and run them with --check --diff.</p>'
        yield f"<details><summary>{counted(len(tasks), 'task')}, in order</summary>{_as_yaml(tasks)}</details></div>"


def _skipped(skipped: list[Object]) -> Iterator[str]:
    if skipped:
        yield '<h2>Skipped checks</h2><div class="card">'
        for entry in skipped:
            yield f"<p><b>{escape(entry['check'])}.</b> {escape(entry['reason'])}</p>"
        yield "</div>"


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
