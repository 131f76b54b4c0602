"""A status as one HTML page, with every Application."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache

from ..._base.errors import counted, listing
from ..._base.fields import grouped
from ..._base.pages import HEAD, render
from ..._base.tables import short_commit
from .drift import DRIFT_STATES
from .report import StatusReport, short_image

_MOST_NAMES = 30
_TOTALS = ("drifted", "unknown", "missing", "unhealthy", "behind", "changing", "held", "frozen", "unnamed", "in_order")


def status_page(report: StatusReport, masked: Callable[[str], str]) -> str:
    clusters = [
        (name, len(rows), Counter(row.drift for row in rows), sum(row.health != "Healthy" for row in rows))
        for name, rows in grouped(report.rows, lambda row: row.cluster).items()
    ]
    filters: dict[str, Callable[..., object]] = {
        "masked": cache(masked),
        "counted": counted,
        "listing": listing,
        "short": short_commit,
        "short_image": short_image,
        "clusters": lambda rows: sorted({row.cluster for row in rows}),
    }
    values = {"clusters": clusters, "file_lines": list(report.file_lines(_MOST_NAMES))}
    title = f"Status of Argo CD in {report.namespace}"
    return render(_PAGE, filters, report=report, title=title, TOTALS=_TOTALS, STATES=DRIFT_STATES, **values)


# A string, since Ansible ships only Python files to a module's host.
_PAGE = (
    HEAD
    + """\
.drifted, .missing, .unhealthy { --tone: var(--error); }
.unknown, .unnamed { --tone: var(--unknown); }
.behind { --tone: var(--warning); }
.changing { --tone: var(--info); }
.held, .frozen { --tone: var(--paused); }
.none, .in_order { --tone: var(--good); }
.tone { border-left: 5px solid var(--tone); }
.list { width: 100%; overflow-wrap: normal; }
.list tr + tr { border-top: 1px solid var(--line); }
.list td.tone { padding-left: .6rem; }
.list td.text { min-width: 12rem; overflow-wrap: anywhere; }
.list td:first-child { white-space: normal; }
.bad { color: var(--error); font-weight: 600; }
summary { color: inherit; }
ul { margin: .3rem 0; padding-left: 1.1rem; }
</style></head><body>
<h1>{{ title }}</h1>
<p class="dim">{{ report.headline }} As of {{ report.time }}.</p>
<div class="totals">
{% for key in TOTALS if report.counts[key] or key in ("drifted", "unknown", "in_order") %}
  <div class="card {{ "tone " ~ key if report.counts[key] else "" }}"><b>{{ "{:,}".format(report.counts[key]) }}</b>
  {{- key | replace("_", " ") }}</div>
{% endfor %}
</div>
{% for tone, lines in (("frozen", report.freeze_lines), ("changing", report.rollout_lines), ("unnamed", file_lines),
                       ("unknown", report.notes)) if lines %}
  <div class="card tone {{ tone }}">{% for line in lines %}<p>{{ line | masked }}</p>{% endfor %}</div>
{% endfor %}

<h2>Applications</h2>
<div class="card scroll"><table class="list">
<tr><th>Application</th><th>Cluster</th><th>Commit</th><th>Revision</th><th>Images</th><th>Sync</th><th>Health</th>
<th>Drift</th></tr>
{% for group in report.groups %}
{% for rows in ([group] if group | length > 3 else group | batch(1)) %}
  {% set row = rows[0] %}
  {% set places = rows | clusters %}
  <tr><td class="text tone {{ row.drift }}">
  {% if rows | length == 1 %}{{ row.title }}{% else %}
    <details><summary>{{ row.title }} and {{ "{:,}".format(rows | length - 1) }} alike</summary><ul>
    {% for one in rows %}
<li>{{ one.title }} <span class="dim">on {{ one.cluster | masked }}
{%- if one.reason != row.reason %}: {{ one.reason | masked }}{% endif %}</span></li>
    {% endfor %}
    </ul></details>
  {% endif %}</td>
  <td>{{ places[0] | masked if places | length == 1 else places | length | counted("cluster") }}</td>
  <td>{% for commit in row.commits %}<code title="{{ commit }}">{{ commit | short }}</code><br>{% endfor %}</td>
  <td>{{ row.targets | map("short") | map("masked") | join(", ") }}</td>
  <td class="text">{% for image in row.images | map("masked") %}
  <code title="{{ image }}">{{ image | short_image }}</code><br>{% endfor %}</td>
  <td>{{ row.sync }}</td><td class="{{ "" if row.health == "Healthy" else "bad" }}">{{ row.health }}</td>
  <td class="text"><b>{{ row.drift }}</b>{% for mark in row.marks %}, {{ mark }}{% endfor %}
  <div class="dim">{{ row.reason | masked }}</div></td></tr>
{% endfor %}
{% endfor %}
</table></div>

<h2>Clusters</h2>
<div class="card scroll"><table class="list">
<tr><th>Cluster</th><th>Applications</th><th>Unhealthy</th>
{% for state in STATES[:-1] %}<th>{{ state | capitalize }}</th>{% endfor %}</tr>
{% for name, total, drift, unhealthy in clusters %}
  <tr><td class="text tone {{ drift | first }}">{{ name | masked }}</td>
  <td>{{ total }}</td><td>{{ unhealthy or "" }}</td>
  {% for state in STATES[:-1] %}<td>{{ drift[state] or "" }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
</body></html>
"""
)
