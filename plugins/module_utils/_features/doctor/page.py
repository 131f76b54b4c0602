"""The diagnosis as one HTML file."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from ..._base.errors import counted, listing
from ..._base.fields import Object, grouped
from ..._base.pages import HEAD, render
from ..._model.findings import CATALOG
from .report import by_cause, others_affected, own_cause

with suppress(ImportError):
    import yaml

# A sign beside each colour, for those who cannot tell them apart.
_SYNC = {"Synced": "", "OutOfSync": "≠", "Unknown": "?"}
_HEALTH = {"Healthy": "", "Progressing": "…", "Suspended": "=", "Missing": "-", "Degraded": "!", "Unknown": "?"}
_MOST_COLUMNS = 40


class Cell(NamedTuple):
    """One Application in the matrix."""

    cluster: str
    name: str
    sync: str
    health: str

    @property
    def column(self) -> str:
        """pre-web on pre and pro-web on pro share the column web."""
        padded = f"-{self.name}-".replace(f"-{self.cluster}-", "-", 1)
        return padded.strip("-") or self.name

    @property
    def halves(self) -> tuple[str, str]:
        """Its two states, as far as they have a colour."""
        return self.sync if self.sync in _SYNC else "Unknown", self.health if self.health in _HEALTH else "Unknown"


def render_page(result: Object, server: str, now: datetime) -> str:
    """`result` is the module's, already masked, with `cells`."""
    findings = [{**finding, "anchor": f"f{number}"} for number, finding in enumerate(result["findings"])]
    # From an Application's name to its worst finding.
    anchors = {name: finding["anchor"] for finding in reversed(findings) for name in finding["applications"]}
    cells = [Cell(*cell) for cell in result["cells"]]
    rows = grouped(cells, lambda cell: cell.cluster)
    columns = sorted({cell.column for cell in cells})
    placed = {(cell.cluster, cell.column): cell for cell in cells}
    is_grid = len(columns) <= _MOST_COLUMNS and len(placed) == len(cells)
    troubled = {cell.cluster for cell in cells if cell.halves != ("Synced", "Healthy") or cell.name in anchors}

    filters: dict[str, Any] = {"counted": counted, "listing": listing, "as_yaml": _as_yaml, "affected": _affected}
    filters |= {"own_cause": own_cause, "others_affected": others_affected}
    matrix = {"cells": cells, "rows": rows, "columns": columns, "placed": placed, "is_grid": is_grid}
    names = {"CATALOG": CATALOG, "SYNC": _SYNC, "HEALTH": _HEALTH, "title": f"Argo CD in {result['namespace']}"}
    facts = {"groups": list(by_cause(findings)), "anchors": anchors, "troubled": troubled, "server": server, "now": now}
    return render(_PAGE, filters, **(result | matrix | names | facts))


def _affected(findings: list[Object]) -> int:
    return len({name for finding in findings for name in finding["applications"]})


def _as_yaml(tasks: list[Object]) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return "\n".join(yaml.dump([task], Dumper=dumper, sort_keys=False, width=2**20) for task in tasks)


# A string, since Ansible ships only Python files to a module's host.
_PAGE = (
    """\
{% macro badge(severity) %}<span class="badge {{ severity }}">{{ severity }}</span>{% endmacro %}
{% macro total(number, noun, style="") %}
  {% set figure, words = (number | counted(noun)).split(" ", 1) %}
  <div class="card {{ style if number else "" }}"><b>{{ figure }}</b>{{ words }}</div>
{% endmacro %}
{% macro half(state, signs) %}<i class="{{ state }}">{{ signs[state] }}</i>{% endmacro %}
{% macro tile(cell) %}
  {% set words = cell.name ~ ": " ~ cell.sync ~ ", " ~ cell.health %}
  {% set halves = half(cell.halves[0], SYNC) + half(cell.halves[1], HEALTH) %}
  {% if cell.name in anchors %}
    <a class="tile" href="#{{ anchors[cell.name] }}" title="{{ words }}" aria-label="{{ words }}">{{ halves }}</a>
  {% else %}
    <span class="tile" role="img" title="{{ words }}">{{ halves }}</span>
  {% endif %}
{% endmacro %}
{% macro legend(title, signs, states) %}
  <b>{{ title }}</b>
  {% for state in signs if state in states %}
    <span><span class="tile">{{ half(state, signs) }}</span> {{ "{:,}".format(states.count(state)) }} {{ state }}</span>
  {% endfor %}<br>
{% endmacro %}
{% macro entry(finding, with_fix) %}
  <div class="finding" id="{{ finding.anchor }}"><p><b>{{ finding.object }}.</b> {{ finding | own_cause }}</p>
  {% if finding | others_affected %}<p class="dim">Affects {{ finding | others_affected | listing(12) }}</p>{% endif %}
  {% if "message" in finding %}<blockquote>{{ finding.message }}</blockquote>{% endif %}
  {% if with_fix %}<p><b>Fix:</b> {{ finding.fix }}</p>{% endif %}
  {% if "tasks" in finding %}
    <details><summary>Tasks that fix it</summary><pre>{{ finding.tasks | as_yaml }}</pre></details>
  {% endif %}
  </div>
{% endmacro %}
"""
    + HEAD
    + """\
pre { user-select: all; }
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
</style></head><body>
<h1>Argo CD in {{ namespace }}</h1>
<p class="dim">{{ server }}, as it was on {{ now.strftime("%Y-%m-%d at %H:%M") }} UTC</p>
<div class="totals">
  {{ total(counts.error, "error", "error") }}{{ total(counts.warning, "warning", "warning") }}
  {{ total(counts.info, "note", "info") }}{{ total(skipped_checks | length, "skipped check") }}
  {{ total(cells | length, "Application") }}{{ total(rows | length, "cluster") }}
</div>
{% if groups %}
  <div class="card"><table class="list">
  {% for severity, id, group in groups %}
    <tr><td>{{ badge(severity) }}</td><td><a href="#{{ severity }}-{{ id }}">{{ CATALOG[id].title }}</a>
    {% if group | affected %}<span class="dim">({{ group | affected | counted("Application") }})</span>{% endif %}
    </td></tr>
  {% endfor %}
  </table></div>
{% else %}
  <div class="card">The checks that ran found nothing wrong.</div>
{% endif %}

{% if cells %}
  <h2>Clusters and Applications</h2><div class="card"><div class="legend">
  {{ legend("Left half: sync", SYNC, cells | map(attribute="halves.0") | list) }}
  {{ legend("Right half: health", HEALTH, cells | map(attribute="halves.1") | list) }}
  {% if anchors %}An outlined tile links to its worst finding.{% endif %}</div>
  {% if rows | length > 8 %}
    <input type="checkbox" id="calm"> <label for="calm">Hide clusters where all is well</label>
  {% endif %}
  <div class="scroll">
  {% if is_grid %}
    <table class="matrix {{ "upright" if columns | length > 8 else "level" }}"><thead><tr><td></td>
    {% for column in columns %}<th scope="col"><span>{{ column }}</span></th>{% endfor %}</tr></thead>
  {% else %}
    <table class="matrix rows">
  {% endif %}
  <tbody>
  {% for cluster, row in rows.items() %}
    <tr{% if cluster not in troubled %} class="calm"{% endif %}><th scope="row">{{ cluster }}</th>
    {% if is_grid %}
      {% for column in columns %}
        <td>{{ tile(placed[cluster, column]) | trim if (cluster, column) in placed else "" }}</td>
      {% endfor %}
    {% elif cells | length <= 60 %}
      <td>{% for cell in row %}<span class="named">{{ tile(cell) | trim }} {{ cell.name }}</span>{% endfor %}</td>
    {% else %}
      <td>{% for cell in row %}{{ tile(cell) | trim }}{% endfor %}</td>
    {% endif %}
    </tr>
  {% endfor %}
  </tbody></table></div>
  {# A browser's search finds a name here, which it cannot in a tooltip. #}
  <details><summary>All Applications as a list</summary><table class="list">
  <tr><th>Cluster</th><th>Application</th><th>Sync</th><th>Health</th></tr>
  {% for cell in cells %}<tr>{% for text in cell %}<td>{{ text }}</td>{% endfor %}</tr>{% endfor %}
  </table></details></div>
{% endif %}

{% if groups %}<h2>Findings</h2>{% endif %}
{% for severity, id, group in groups %}
  {% set is_one_fix = group | length > 1 and group | rejectattr("fix", "eq", group[0].fix) | list == [] %}
  <section class="card {{ severity }}" id="{{ severity }}-{{ id }}">
  <h3>{{ badge(severity) }} {{ CATALOG[id].title }} <code>{{ id }}</code></h3>
  {% if is_one_fix %}<p><b>Fix:</b> {{ group[0].fix }}</p>{% endif %}
  {% for finding in group[:3] %}{{ entry(finding, not is_one_fix) }}{% endfor %}
  {% if group[3:] %}
    <details class="finding"><summary>{{ "{:,}".format(group[3:] | length) }} more</summary>
    {% for finding in group[3:] %}{{ entry(finding, not is_one_fix) }}{% endfor %}</details>
  {% endif %}
  </section>
{% endfor %}

{% if tasks %}
  <h2>All tasks</h2><div class="card"><p>Read them first, and run them with --check --diff.</p>
  <details><summary>{{ tasks | length | counted("task") }}, in order</summary><pre>{{ tasks | as_yaml }}</pre></details>
  </div>
{% endif %}
{% if skipped_checks %}
  <h2>Skipped checks</h2><div class="card">
  {% for skipped in skipped_checks %}<p><b>{{ skipped.check }}.</b> {{ skipped.reason }}</p>{% endfor %}
  </div>
{% endif %}
</body></html>
"""
)
