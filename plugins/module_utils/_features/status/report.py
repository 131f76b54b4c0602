"""A status as a task's result and as lines of text. Both are bounded, and have problems first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..._base.errors import counted, listing
from ..._base.fields import Object, grouped
from ..._base.tables import short_commit, table
from ..._kube.objects import Ref
from ..._model.application import Commits
from .drift import BEHIND, DRIFT_STATES, DRIFTED, HELD, NONE, UNKNOWN, shown

KINDS = {
    "applications": "Application",
    "applicationsets": "ApplicationSet",
    "projects": "project",
    "clusters": "cluster",
}

_MOST_ROWS = 40
_MOST_LINES = 10
_MOST_IMAGES = 20
_COLUMNS = ("APPLICATION", "CLUSTER", "COMMIT", "REVISION", "IMAGES", "SYNC", "HEALTH", "DRIFT", "NOTES")


@dataclass(frozen=True, slots=True)
class StatusRow:
    # With its namespace, outside the instance's.
    title: str
    ref: Ref
    project: str
    cluster: str
    commits: Commits
    targets: Commits
    deployed_at: str
    compared: Commits
    images: tuple[str, ...]
    sync: str
    health: str
    drift: str
    reason: str
    # Each as its name and its reason.
    freezes: tuple[tuple[str, str], ...]
    held: bool
    rollout: str | None
    # None where that is not known.
    named: bool | None

    @property
    def marks(self) -> list[str]:
        marks = [f"frozen by {name}" for name, reason in self.freezes]
        return marks + ["held"] * (self.held and self.drift != HELD) + ["unnamed"] * (self.named is False)

    @property
    def rank(self) -> tuple[object, ...]:
        is_problem = self.drift in (DRIFTED, UNKNOWN)
        worst = (not is_problem, is_problem or self.health == "Healthy", DRIFT_STATES.index(self.drift), not self.marks)
        return (*worst, self.title)

    @property
    def likeness(self) -> tuple[object, ...]:
        """Without the reason, which may name the Application's own resources."""
        return (self.commits, self.targets, self.images, self.sync, self.health, self.drift, *self.marks)

    def data(self) -> Object:
        return {
            "name": self.ref.name,
            "namespace": self.ref.namespace,
            "project": self.project,
            "cluster": self.cluster,
            "commit": ",".join(self.commits) or None,
            "target_revision": ",".join(self.targets) or None,
            "deployed_at": self.deployed_at or None,
            "compared_commit": ",".join(self.compared) or None,
            "images": list(self.images[:_MOST_IMAGES]),
            **{key: getattr(self, key) for key in ("sync", "health", "drift", "reason", "held", "rollout", "named")},
            "freezes": [name for name, reason in self.freezes],
        }


@dataclass(frozen=True)
class StatusReport:
    namespace: str
    time: str
    unsorted: Sequence[StatusRow]
    rollouts: Sequence[Object]
    # Names by kind.
    unnamed: Mapping[str, Sequence[str]]
    missing: Mapping[str, Sequence[str]]
    given_notes: Sequence[str]
    # The task chose some of the Applications.
    is_part: bool = False

    @cached_property
    def rows(self) -> list[StatusRow]:
        return sorted(self.unsorted, key=lambda row: row.rank)

    @cached_property
    def groups(self) -> list[list[StatusRow]]:
        return list(grouped(self.rows, lambda row: row.likeness).values())

    @cached_property
    def counts(self) -> dict[str, int]:
        drift = Counter(row.drift for row in self.rows)
        return {
            "applications": len(self.rows),
            "clusters": len({row.cluster for row in self.rows}),
            **{"in_order" if state == NONE else state: drift[state] for state in DRIFT_STATES},
            "unhealthy": sum(row.health != "Healthy" for row in self.rows),
            "frozen": sum(bool(row.freezes) for row in self.rows),
            "unnamed": sum(map(len, self.unnamed.values())),
            "missing": sum(map(len, self.missing.values())),
        }

    @property
    def headline(self) -> str:
        counts = self.counts
        line = f"{counted(counts['applications'], 'Application')} on {counted(counts['clusters'], 'cluster')}"
        drift, rest = (
            ", ".join(f"{counts[key]:,} {key.replace('_', ' ')}" for key in keys if counts[key])
            for keys in ((*DRIFT_STATES[:-1], "in_order"), ("unhealthy", "frozen", "unnamed", "missing"))
        )
        return line + (f": {drift}." if drift else ".") + (f" Also {rest}." if rest else "")

    @cached_property
    def problem(self) -> str:
        """What fails a task with 'fail_on_drift'."""
        if self.is_part and not self.rows:
            return f"No Application in {self.namespace} was checked. Correct 'selector' or 'clusters'."
        found = {
            "Drifted": [row.title for row in self.rows if row.drift == DRIFTED],
            "Unknown": [row.title for row in self.rows if row.drift == UNKNOWN],
            "Missing": [f"{KINDS[kind]} {name}" for kind, names in self.missing.items() for name in names],
        }
        parts = [f"{word}: {listing(names, 5)}." for word, names in found.items() if names]
        if not parts:
            return ""
        return f"The fleet in {self.namespace} is not as it should be. {' '.join(parts)} The table says why."

    @cached_property
    def notes(self) -> list[str]:
        """What cannot be known."""
        notes = list(self.given_notes)
        if blind := sum(
            row.drift in (BEHIND, HELD) and bool(row.commits) and row.sync != "Synced" for row in self.rows
        ):
            notes.append(
                f"For {counted(blind, 'Application')} that Argo CD compares with another commit or spec than the "
                "deployed one, a change by hand in the cluster would not show."
            )
        return notes

    @cached_property
    def freeze_lines(self) -> list[str]:
        covered = Counter(freeze for row in self.rows for freeze in row.freezes)
        return [
            f"The freeze {name} covers {counted(number, 'Application')}: {reason}"
            for (name, reason), number in sorted(covered.items())
        ]

    @cached_property
    def rollout_lines(self) -> list[str]:
        return [
            f"The rollout {one['name']} "
            + (f"is at release {one['release']}" if one["release"] else "has no release on record")
            + (f", held by a rollback since {one['held_since']}" if one["held_since"] else "")
            + (". A round has started and not passed." if one["under_way"] else ".")
            for one in self.rollouts
        ]

    def file_lines(self, limit: int) -> Iterator[str]:
        for words, by_kind in (("Missing", self.missing), ("Not named by the file", self.unnamed)):
            for kind, names in by_kind.items():
                if names:
                    yield f"{words}, {counted(len(names), KINDS[kind])}: {listing(names, limit)}."

    def result(self, limit: int) -> Object:
        def entries(by_kind: Mapping[str, Sequence[str]]) -> list[Object]:
            # Applications last, since they are the many.
            found = (
                {"kind": KINDS[kind], "name": name}
                for kind in reversed(KINDS)
                for name in by_kind.get(kind, ())[:limit]
            )
            return list(found)[:limit]

        return {
            "applications": [row.data() for row in self.rows[:limit]],
            "counts": {**self.counts, "omitted": max(0, len(self.rows) - limit)},
            "rollouts": list(self.rollouts[:limit]),
            "unnamed": entries(self.unnamed),
            "missing": entries(self.missing),
            "notes": self.notes,
            "problem": self.problem,
            "table": self._table(),
        }

    def _table(self) -> list[str]:
        groups = self.groups if len(self.rows) > _MOST_ROWS else [[row] for row in self.rows]
        lines = table([_COLUMNS, *map(_cells, groups[:_MOST_ROWS])]) if groups else []
        below = []
        if rest := sum(map(len, groups[_MOST_ROWS:])):
            below.append(f"And {counted(rest, 'more Application')}. 'report' writes a page with all.")
        reasons = grouped((row for row in self.rows if row.reason and row.drift != HELD), lambda row: row.reason)
        for part in (
            [f"{_some([row.title for row in rows])}: {reason}" for reason, rows in reasons.items()],
            self.freeze_lines,
            self.rollout_lines,
        ):
            below += part[:_MOST_LINES] + [f"And {len(part) - _MOST_LINES:,} more."] * (len(part) > _MOST_LINES)
        below += [*self.file_lines(_MOST_LINES), *self.notes, self.headline]
        return lines + [""] * bool(lines) + table([[line] for line in below])


def _cells(rows: Sequence[StatusRow]) -> list[str]:
    row = rows[0]
    return [
        _some([one.title for one in rows]),
        _some(sorted({one.cluster for one in rows})),
        shown(row.commits) or "-",
        ",".join(map(short_commit, row.targets)) or "-",
        _some([short_image(image) for image in row.images]) or "-",
        row.sync,
        row.health,
        row.drift,
        listing(row.marks, 3),
    ]


def _some(names: Sequence[str]) -> str:
    return f"{names[0]} +{len(names) - 1:,}" if len(names) > 1 else "".join(names)


def short_image(image: str) -> str:
    name, at, digest = image.rpartition("/")[2].partition("@")
    return name + at + digest[:19]
