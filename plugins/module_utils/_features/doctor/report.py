"""Findings as a task's result, and as lines for a terminal."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from itertools import groupby

from ..._base.errors import counted, listing
from ..._base.fields import Object, stated
from ..._model.findings import CATALOG, INFO, SEVERITIES
from .findings import Finding, Findings
from .fixes import variables_note
from .live_state import LiveState

_SHOWN_OF_A_KIND = 5
_SHOWN_SKIPS = 10
_RANKS = {finding_id: rank for rank, finding_id in enumerate(CATALOG)}
# A refresh or a sync comes after the fixes that it needs.
_OPERATION = "gitops.argocd.application_sync"


def result_of(live: LiveState, found: Findings, *, ignore: Collection[str]) -> Object:
    kept = [finding for finding in found.all if finding.id not in ignore]
    kept.sort(key=lambda one: (SEVERITIES.index(one.severity), _RANKS[one.id], one.object, one.cause))
    # What a note offers is a choice, not a repair.
    repairs = [task for finding in kept if finding.severity != INFO for task in finding.tasks]
    tasks = {json.dumps(task, sort_keys=True): task for task in repairs}
    return {
        "namespace": live.namespace,
        "application_count": len(live.applications),
        "healthy_count": sum((app.sync, app.health) == ("Synced", "Healthy") for app in live.applications),
        "counts": {severity: sum(one.severity == severity for one in kept) for severity in SEVERITIES},
        "findings": [_described(live, finding) for finding in kept],
        "tasks": sorted(tasks.values(), key=lambda task: _OPERATION in task),
        "skipped_checks": found.skipped,
    }


def _described(live: LiveState, finding: Finding) -> Object:
    return stated(
        id=finding.id,
        severity=finding.severity,
        object=finding.object,
        cause=finding.cause,
        fix=finding.fix + variables_note(finding.tasks),
        applications=sorted(app.ref.name_from(live.namespace) for app in finding.applications),
        message=finding.message or None,
        tasks=finding.tasks or None,
    )


def cells_of(live: LiveState) -> list[list[str]]:
    """For the page: the cluster, name, sync status and health of each Application."""
    cells = []
    for app in live.applications:
        cluster = live.destination(app)
        place = cluster.title if cluster else app.cluster_name or app.server or "no destination"
        cells.append([place, app.ref.name_from(live.namespace), app.sync, app.health])
    return sorted(cells)


def headline(result: Object) -> str:
    counts = result["counts"]
    parts = [counted(counts["error"], "error"), counted(counts["warning"], "warning"), counted(counts["info"], "note")]
    if result["skipped_checks"]:
        parts.append(counted(len(result["skipped_checks"]), "skipped check"))
    applications = counted(result["application_count"], "Application")
    if result["application_count"]:
        applications += f" ({result['healthy_count']:,} Synced and Healthy)"
    return f"Argo CD in {result['namespace']}, {applications}: {', '.join(parts)}."


def by_cause(findings: list[Object]) -> Iterator[tuple[str, str, list[Object]]]:
    """The severity, the id and the findings of each group, worst first."""
    for (severity, finding_id), group in groupby(findings, lambda finding: (finding["severity"], finding["id"])):
        yield severity, finding_id, list(group)


def summary_of(result: Object) -> list[str]:
    lines = [headline(result)]
    for severity, finding_id, findings in by_cause(result["findings"]):
        lines += ["", f"{severity.upper()} {finding_id}: {CATALOG[finding_id].title}"]
        shown = findings[:_SHOWN_OF_A_KIND]
        is_one_fix = len({finding["fix"] for finding in shown}) == 1
        for finding in shown:
            lines += _finding_lines(finding)
            lines += [] if is_one_fix else [f"      Fix: {finding['fix']}"]
        if len(findings) > len(shown):
            lines.append(f"  - and {len(findings) - len(shown):,} more")
        lines += [f"  Fix: {shown[0]['fix']}"] if is_one_fix else []
    skipped = [f"SKIPPED {entry['check']}: {entry['reason']}" for entry in result["skipped_checks"]]
    if len(skipped) > _SHOWN_SKIPS:
        skipped[_SHOWN_SKIPS:] = [f"SKIPPED {len(skipped) - _SHOWN_SKIPS:,} more"]
    return [*lines, "", *skipped] if skipped else lines


def own_cause(finding: Object) -> str:
    """Empty where it only repeats the title."""
    return "" if finding["cause"] == f"{CATALOG[finding['id']].title}." else str(finding["cause"])


def others_affected(finding: Object) -> list[str]:
    return [] if finding["object"].startswith("Application ") else list(finding["applications"])


def _finding_lines(finding: Object) -> Iterator[str]:
    yield f"  - {finding['object']}. {own_cause(finding)}".rstrip()
    if affected := others_affected(finding):
        yield f"      Affects: {listing(affected, 5)}"
    if finding.get("message"):
        yield f"      Argo CD says: {' '.join(finding['message'].split())}"
