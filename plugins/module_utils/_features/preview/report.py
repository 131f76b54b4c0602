"""A preview as a task's result, as Markdown for a pull request, and as one HTML page."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..._apps.change_list import ACTIONS, Shown
from ..._apps.preview import Preview, render_errors, skip_lines
from ..._base.errors import counted, listing
from ..._base.fields import Object, stated
from ..._base.pages import HEAD, render
from ..._model.resource_changes import CERTAIN, CHANGED, CREATED, PRUNED, UNKNOWN

FORMATS = (".md", ".html")

# GitHub refuses a comment of more than 65,536 characters.
_MARKDOWN_BUDGET = 60_000
_LINES_OF_A_DIFF = {".md": 150, ".html": 3000}
_MOST_ROWS = 30
_MOST_LINES = 40
_STATES = {
    "failed": "failing to render",
    "deleted": "to be deleted",
    "new": "new",
    "changes": "with changes",
    "unknown": "that may change",
    "not_rendered": "not rendered",
    "unchanged": "unchanged",
}
_TO_DO = {CREATED: "to create", CHANGED: "to change", PRUNED: "to prune"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#@!$:]")


@dataclass(frozen=True)
class PreviewReport:
    namespace: str
    previews: list[Preview]
    deleted: list[Preview]
    changes: list[Shown]
    notes: list[str]

    @cached_property
    def applications(self) -> list[Object]:
        states = [(one, _state(one)) for one in self.previews] + [(one, "deleted") for one in self.deleted]
        entries = [
            {
                "name": one.intent.ref.name,
                "namespace": one.intent.ref.namespace,
                "cluster": one.intent.cluster,
                "revisions": list(one.intent.targets),
                "state": state,
                "resources": [resource.summary() for resource in one.resources],
                **stated(msg=one.error or one.skipped),
            }
            for one, state in states
        ]
        return sorted(entries, key=lambda entry: (list(_STATES).index(entry["state"]), entry["name"]))

    @cached_property
    def counts(self) -> dict[str, int]:
        found = Counter(resource["action"] for entry in self.applications for resource in entry["resources"])
        return {action: found[action] for action in ACTIONS}

    @cached_property
    def skipped(self) -> list[str]:
        return skip_lines(self.previews)

    @cached_property
    def headline(self) -> str:
        states = Counter(entry["state"] for entry in self.applications)
        parts = [f"{states[state]:,} {words}" for state, words in _STATES.items() if states[state]]
        line = counted(len(self.applications), "Application") + (f": {', '.join(parts)}." if parts else ".")
        if any(self.counts[action] for action in CERTAIN):
            line += f" Resources: {', '.join(f'{self.counts[action]:,} {words}' for action, words in _TO_DO.items())}."
        return line

    def result(self) -> Object:
        changes = [
            {
                **{name: getattr(one, name) for name in ("action", "applications", "clusters")},
                **{"object": one.resource, "note": one.note, "diff": "\n".join(one.diff_lines)},
            }
            for one in self.changes
        ]
        lines = [f"{one.title}." for one in self.changes]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"And {len(lines) - _MOST_LINES:,} more."]
        lines = [self.headline, *self.notes, *render_errors(self.previews), *self.skipped, *lines]
        return {"applications": self.applications, "changes": changes, "counts": self.counts, "summary": lines}

    def rendered(self, path: str, masked: Callable[[str], str]) -> str:
        """The changes are masked already, and `masked` does that for a message."""
        errors = [masked(line) for line in render_errors(self.previews)]
        notes = [masked(line) for line in (*self.notes, *self.skipped)]
        if path.lower().endswith(".md"):
            return self._markdown(errors, notes)
        filters: dict[str, Callable[..., object]] = {
            "listing": listing,
            "counted": counted,
            "diff": lambda one: _cut(one, ".html"),
        }
        values = {"errors": errors, "notes": notes, "STATES": _STATES, "TO_DO": _TO_DO, "tally": _tally}
        return render(_PAGE, filters, report=self, title=f"Preview of Argo CD in {self.namespace}", **values)

    def _markdown(self, errors: list[str], notes: list[str]) -> str:
        parts = [f"### Preview of Argo CD in {_text(self.namespace)}", self.headline]
        parts += [f"> **Error:** {_text(line)}" for line in errors[:5]] + [f"> {_text(line)}" for line in notes[:10]]
        if left := len(errors[5:] + notes[10:]):
            parts.append(f"> And {left:,} more of these.")
        if rows := [entry for entry in self.applications if entry["state"] not in ("unchanged", "not_rendered")]:
            cells = [(one["name"], one["cluster"], _STATES[one["state"]], _tally(one)) for one in rows[:_MOST_ROWS]]
            cells += [(f"and {len(rows) - _MOST_ROWS:,} more", "", "", "")] if len(rows) > _MOST_ROWS else []
            table = [("Application", "Cluster", "State", "Resources"), ("---",) * 4, *cells]
            parts.append("\n".join(f"| {' | '.join(map(_text, row))} |" for row in table))
        room = _MARKDOWN_BUDGET - sum(map(len, parts))
        for position, change in enumerate(self.changes):
            part = _markdown_of(change)
            if (room := room - len(part) - 2) < 0:
                parts.append(
                    f"{counted(len(self.changes) - position, 'more change')} did not fit. The HTML report has all."
                )
                break
            parts.append(part)
        return "\n\n".join(parts) + "\n"


def _state(preview: Preview) -> str:
    if preview.error or preview.skipped:
        return "failed" if preview.error else "not_rendered"
    if preview.is_new or preview.changes_something:
        return "new" if preview.is_new else "changes"
    return "unknown" if any(one.action == UNKNOWN for one in preview.resources) else "unchanged"


def _tally(entry: Object) -> str:
    found = Counter(resource["action"] for resource in entry["resources"])
    return ", ".join(f"{found[action]:,} {action}" for action in ACTIONS if found[action])


def _cut(change: Shown, form: str) -> list[str]:
    lines, limit = [line[:1000] for line in change.diff_lines], _LINES_OF_A_DIFF[form]
    return lines if len(lines) <= limit else [*lines[:limit], f"@@ {len(lines) - limit:,} more lines @@"]


def _text(text: str) -> str:
    """No link, image, tag, mention or table cell."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};" if match[0] != "@" else "@&#8203;", " ".join(text.split()))


def _markdown_of(change: Shown) -> str:
    title = f"**{_text(change.resource)}** {change.verb} on {_text(listing(change.clusters, 8))}."
    title += f" {_text(change.note)}." if change.note else ""
    if not (lines := _cut(change, ".md")):
        return title
    body = "\n".join(lines)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", body)), default=0))
    return f"{title}\n\n{fence}diff\n{body}\n{fence}"


# A string, since Ansible ships only Python files to a module's host.
_PAGE = (
    HEAD
    + """\
.card.pruned, .card.failed, .card.deleted { border-left: 5px solid var(--error); }
.card.changed { border-left: 5px solid var(--warning); }
.card.created { border-left: 5px solid #2f9e57; }
.card.unknown, .card.kept, .card.hook { border-left: 5px solid var(--unknown); }
summary h3 { display: inline; color: var(--ink); }
pre { padding: .4rem 0; }
pre span { display: block; padding: 0 .7rem; }
.added { background: color-mix(in srgb, #2f9e57 22%, transparent); }
.removed { background: color-mix(in srgb, var(--error) 20%, transparent); }
</style></head><body>
<h1>{{ title }}</h1>
<p class="dim">{{ report.headline }}</p>
<div class="totals">
{% for action, words in TO_DO.items() %}
  <div class="card {{ action if report.counts[action] else "" }}"><b>{{ "{:,}".format(report.counts[action]) }}</b>
  {{- words }}</div>
{% endfor %}
</div>
{% for line in errors %}<div class="card failed"><b>Error:</b> {{ line }}</div>{% endfor %}
{% for line in notes %}<div class="card unknown">{{ line }}</div>{% endfor %}

{% if report.changes %}<h2>Changes</h2>{% endif %}
{% for change in report.changes %}
  <details class="card {{ change.action }}"{{ " open" if loop.index <= 20 else "" }}>
  <summary><h3>{{ change.resource }} {{ change.verb }}</h3> on {{ change.clusters | listing(8) }}</summary>
  <p class="dim">{{ change.applications | length | counted("Application") }}:
  {{ change.applications | listing(200) }}</p>
  {% if change.note %}<p>{{ change.note }}.</p>{% endif %}
  {% set lines = change | diff %}
  {% if lines %}<pre>
  {%- for line in lines -%}
    <span class="{{ {"+": "added", "-": "removed", "@": "dim"}.get(line[:1], "") }}">{{ line }}</span>
  {%- endfor -%}
  </pre>{% endif %}
  </details>
{% endfor %}

<h2>Applications</h2>
<div class="card scroll"><table class="list">
<tr><th>Application</th><th>Cluster</th><th>Revision</th><th>State</th><th>Resources</th></tr>
{% for one in report.applications %}
  <tr><td>{{ one.name }}</td><td>{{ one.cluster }}</td><td>{{ one.revisions | join(", ") }}</td>
  <td>{{ STATES[one.state] }}</td><td>{{ tally(one) }}</td></tr>
{% endfor %}
</table></div>
</body></html>
"""
)
