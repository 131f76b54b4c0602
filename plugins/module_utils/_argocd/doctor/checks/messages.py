"""Argo CD's own messages. This runs last: it accounts for each one that the other checks have not explained."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from ..applications import App, Report
from ..catalog.entry import ERROR
from ..findings import Finding, Findings
from ..snapshot import Snapshot
from ..tasks import operate

# Findings that explain a message which, taken alone, would stand for another.
_STANDS_FOR = {
    "cluster-namespace-wildcard": ("namespace-not-managed", "cluster-resources-not-managed"),
    "repository-credentials-refused": ("repository-credentials-missing",),
    "repository-credentials-missing": ("repository-credentials-refused",),
    "token-expired": ("cluster-credentials-refused",),
    "tracking-label-clash": ("resource-shared",),
}


def check_messages(snapshot: Snapshot, found: Findings) -> None:
    about: dict[App, list[Finding]] = defaultdict(list)
    for finding in found.all:
        for app in finding.applications:
            about[app].append(finding)
    unexplained: dict[tuple[str, str], list[App]] = defaultdict(list)
    for app in snapshot.applications:
        explaining = {name: one for one in about[app] for name in (one.id, *_STANDS_FOR.get(one.id, ()))}
        is_failing = any(finding.severity == ERROR for finding in about[app])
        outdated, seen = [], set()
        # A condition is newer than the last sync, and comes first.
        for report in app.reports:
            for finding_id in dict.fromkeys(symptom.id for symptom in report.symptoms):
                if finding_id in explaining:
                    explaining[finding_id].message = explaining[finding_id].message or report.message
                elif found.was_judged(app, finding_id) or _is_superseded(app, report):
                    outdated.append(report)
                elif not (report.from_sync and finding_id in seen):
                    unexplained[finding_id, report.message].append(app)
                    seen.add(finding_id)
                    is_failing = True
        if outdated and not is_failing:
            _report_outdated(snapshot, found, app, outdated)
    for (finding_id, message), apps in unexplained.items():
        subject = apps[0].ref if len(set(apps)) == 1 else f"{len(set(apps))} Applications"
        found.add(finding_id, subject, apps=apps, message=message)


def _is_superseded(app: App, report: Report) -> bool:
    """A sync that failed over a condition which a later comparison no longer has."""
    over_condition = report.from_sync and report.message.startswith(("ComparisonError: ", "InvalidSpecError: "))
    return over_condition and app.sync != "Unknown"


def _report_outdated(snapshot: Snapshot, found: Findings, app: App, reports: list[Report]) -> None:
    last = reports[-1]
    report = partial(found.add, subject=app.ref, apps=[app], message=last.message)
    if app.busy:
        if last.from_sync:
            report("sync-retry-pending")
    elif not last.from_sync:
        report("status-outdated", tasks=operate("refresh", snapshot.namespace, [app]))
    elif app.rollout:
        # A plain sync would deploy the branch's newest commit, which no earlier wave has tried.
        report("sync-not-retried", fix=f"Run the rollout '{app.rollout}' again. A plain sync would skip its waves.")
    else:
        report("sync-not-retried", tasks=operate("sync", snapshot.namespace, [app]))
