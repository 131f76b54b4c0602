"""The diagnosis as one HTML file. It has no script, and its policy lets it load nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from html import escape
from pathlib import Path

from ..._kube.errors import Failure, listing
from ..._kube.objects import Object
from .catalog.index import CATALOG
from .page_matrix import Cell, matrix
from .page_style import STYLE
from .report import by_cause, counted, others_affected, own_cause

# The engine reports the missing library before any logic runs.
with suppress(ImportError):
    import yaml

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_OPEN_OF_A_KIND = 3
_MOST_AFFECTED = 12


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
