"""Each Application and ApplicationSet, who owns their resources, and Argo CD's messages about them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from difflib import get_close_matches
from functools import lru_cache, partial

from ...._base.errors import InvalidInput, listing
from ...._base.fields import Object, dig, grouped
from ...._base.times import parse_time
from ...._kube.kinds import CONFIG_MAP
from ...._kube.objects import condition
from ...._model.application import DELETION_APPROVED, FINALIZER, HOOK_FINALIZERS
from ...._model.application_spec import check_sync_options
from ...._model.applicationset import applicationset_problems
from ...._model.findings import CATALOG, ERROR
from ...._model.kinds import APPLICATION_SET, SETTINGS_MAP, SKIP_RECONCILE
from ...._model.settings import LABEL_KEY, TRACKING_METHOD
from ..application import Examined, Report, shortened
from ..findings import Finding, Findings
from ..fixes import edit_application, operate, task
from ..live_state import LiveState

_CREATE_NAMESPACE = "CreateNamespace=true"
_FINALIZERS = (FINALIZER, f"{FINALIZER}/foreground", f"{FINALIZER}/background")
_SLOW_DELETION = timedelta(minutes=10)
_SLOW_START = timedelta(minutes=10)
_SLOW_OPERATION = timedelta(hours=1)
_SLOW_COMPARISON = timedelta(days=1)

_LONGEST_LABEL = 63

# Findings that explain a message which, taken alone, would stand for another.
_STANDS_FOR = {
    "cluster-namespace-wildcard": ("namespace-not-managed", "cluster-resources-not-managed"),
    "repository-credentials-refused": ("repository-credentials-missing",),
    "repository-credentials-missing": ("repository-credentials-refused",),
    "token-expired": ("cluster-credentials-refused",),
    "tracking-label-clash": ("resource-shared",),
}


def check_applications(live: LiveState, found: Findings) -> None:
    everything = (resource for app in live.all_applications for resource in app.resources)
    coming = {resource.name for resource in everything if resource.kind == "Namespace"}
    coming.update(app.dest_namespace for app in live.all_applications if _CREATE_NAMESPACE in app.sync_options)
    neglected = []
    for app in live.applications:
        if app.malformed:
            found.add("object-malformed", app.ref, "A field of it has the wrong type", apps=[app])
            continue
        with found.examining(app.ref):
            _check_spec(live, found, app)
            _check_namespace(live, found, app, coming)
            _check_progress(live, found, app)
            neglected += [app] if _is_neglected(live, app) else []
    if neglected:
        cause = "The controller has never compared these Applications, or not for a day"
        found.add("application-not-reconciled", f"Namespace {live.namespace}", cause, apps=neglected)
    _check_strays(live, found)
    _check_sets(live, found)


def _fix(app: Examined, fix: str) -> str:
    return f"{fix} Do that in {app.manager}, which would revert a direct edit." if app.manager else fix


def _check_spec(live: LiveState, found: Findings, app: Examined) -> None:
    def report(finding_id: str, cause: str = "", tasks: Sequence[Object | None] = ()) -> None:
        found.add(finding_id, app.ref, cause, fix=_fix(app, CATALOG[finding_id].fix), apps=[app], tasks=tasks)

    gap = app.gap.replace(str(app.ref), "it")
    if app.server and app.cluster_name:
        gap = "its destination has both a server and a name"
    if gap:
        report("application-invalid", gap[0].upper() + gap[1:])
    for advice in _ignored_fields(app):
        found.add_advice("application-field-ignored", app.ref, _fix(app, advice), apps=[app])
    if app.meant_manual:
        tasks = [edit_application(f"Switch off auto-sync of {app.ref.name}", live.namespace, app, auto_sync=False)]
        report("auto-sync-not-disabled", tasks=tasks)
    if app.paused:
        tasks = [edit_application(f"Resume {app.ref.name}", live.namespace, app, annotations={SKIP_RECONCILE: None})]
        report("application-paused", tasks=tasks)


def _ignored_fields(app: Examined) -> Iterator[str]:
    if app.hides_source:
        yield "Argo CD ignores 'source' beside 'sources'. Keep one."
    yield from filter(None, map(_option_problem, app.sync_options))
    for name in app.finalizers:
        if name not in _FINALIZERS and not name.startswith(HOOK_FINALIZERS) and _is_misspelt(name):
            yield f"Argo CD does not know the finalizer '{name}', so a deletion would hang. Did you mean '{FINALIZER}'?"


@lru_cache(maxsize=256)
def _option_problem(option: str) -> str | None:
    try:
        check_sync_options({"syncPolicy": {"syncOptions": [option]}})
    except InvalidInput as error:
        return str(error)
    return None


@lru_cache(maxsize=256)
def _is_misspelt(finalizer: str) -> bool:
    return bool(get_close_matches(finalizer, _FINALIZERS, cutoff=0.85))


def _check_namespace(live: LiveState, found: Findings, app: Examined, coming: set[str]) -> None:
    """Where the namespaces are not known, Argo CD's message tells."""
    missing = [symptom.namespace for symptom in app.symptoms("namespace-missing")]
    used = [resource.namespace for resource in app.resources if resource.namespace not in coming]
    if (absent := live.missing_namespaces(live.destination(app), filter(None, (*missing, *used)))) is not None:
        missing = absent
    creates = _CREATE_NAMESPACE in app.sync_options
    missing = [name for name in dict.fromkeys(missing) if not (creates and name == app.dest_namespace)]
    found.judged([app], "namespace-missing")
    if not missing:
        return
    fix, tasks = "Create it. CreateNamespace=true makes only the destination's namespace.", []
    if missing == [app.dest_namespace]:
        fix = _fix(app, CATALOG["namespace-missing"].fix)
        options = [*(one for one in app.sync_options if not one.startswith("CreateNamespace=")), _CREATE_NAMESPACE]
        if not any(map(_option_problem, options)):
            title = f"Let {app.ref.name} create its namespace"
            tasks = [edit_application(title, live.namespace, app, sync_options=options)]
    cause = f"It deploys to the namespace {listing(missing)}, which does not exist"
    found.add("namespace-missing", app.ref, cause, fix=fix, apps=[app], tasks=tasks)


def _is_older(live: LiveState, time: datetime | None, age: timedelta) -> bool:
    return time is not None and live.now - time > age


def _check_progress(live: LiveState, found: Findings, app: Examined) -> None:
    if app.deleting:
        _check_deletion(live, found, app)
    elif app.health == "Degraded":
        cause = f"It is Degraded because of {listing(app.degraded)}" if app.degraded else "It is Degraded"
        found.add("application-degraded", app.ref, cause, apps=[app])
    if _is_older(live, app.busy_since, _SLOW_OPERATION):
        cause = f"Its operation has run since {app.busy_since:%Y-%m-%d %H:%M} UTC"
        found.add("operation-stuck", app.ref, cause, apps=[app], message=app.busy_with)
    differing = [resource for resource in app.resources if resource.differs]
    if app.sync == "OutOfSync" and differing and all(resource.to_prune for resource in differing) and not app.busy:
        kinds = listing(dict.fromkeys(resource.kind for resource in differing))
        cause = f"It is OutOfSync only because of what left its source: {kinds}"
        found.add("prune-pending", app.ref, cause, apps=[app])


def _check_deletion(live: LiveState, found: Findings, app: Examined) -> None:
    """The way out loses track of the workloads, so it is described and never offered as a task."""
    if live.projects is not None and app.project not in live.projects:
        cause, fix = f"its project {app.project} is gone", "Create the project again, and the deletion goes on."
    elif app.paused:
        cause, fix = "the controller is told to ignore it", f"Remove the annotation {SKIP_RECONCILE}."
    elif app.awaits_approval:
        cause = "a resource has Delete=confirm"
        fix = f"Set the annotation {DELETION_APPROVED} to the present time, like 2030-01-31T12:00:00Z."
    elif not _is_older(live, parse_time(app.deletion_timestamp), _SLOW_DELETION):
        return
    elif app.busy:
        cause, fix = "an operation still runs", "Stop it with 'action: terminate' of gitops.argocd.application_sync."
    else:
        cause, fix = f"it is held by {listing(app.finalizers)}", "Look for resources of it that do not go."
    way_out = "Or let it go and leave its resources: 'state: absent' and 'cascade: false' of gitops.argocd.application."
    found.add("deletion-stuck", app.ref, f"It is being deleted, but {cause}", fix=f"{fix} {way_out}", apps=[app])


def _is_neglected(live: LiveState, app: Examined) -> bool:
    if app.paused or app.deleting or app.reports:
        return False
    if not app.has_status:
        return _is_older(live, app.created, _SLOW_START)
    polls = live.settings.get("timeout.reconciliation") not in ("0", "0s")
    return polls and _is_older(live, app.reconciled, _SLOW_COMPARISON)


def _check_strays(live: LiveState, found: Findings) -> None:
    for home, apps in grouped(live.strays, lambda app: app.ref.namespace).items():
        cause = f"It holds Applications, but the instance in {live.namespace} does not watch it"
        found.add("application-namespace-ignored", f"Namespace {home}", cause, apps=apps)


def _check_sets(live: LiveState, found: Findings) -> None:
    for applicationset in live.applicationsets:
        ref = APPLICATION_SET.ref_of(applicationset)
        with found.examining(ref):
            if error := condition(applicationset, "ErrorOccurred"):
                found.add("applicationset-failed", ref, message=shortened(error.get("message", "")))
            for problem in applicationset_problems({"goTemplate": False, **dig(applicationset, "spec", default={})}):
                found.add_advice("applicationset-invalid", ref, problem)


def check_tracking(live: LiveState, found: Findings) -> None:
    if not live.tracks_by_label:
        return
    title, settings = "Track resources by annotation", {TRACKING_METHOD: "annotation"}
    switch = task(title, "extra_config", namespace=live.namespace, settings=settings)
    names = {_tracking_name(live, app) for app in live.all_applications}
    impostors = defaultdict(list)
    for app in live.applications:
        if len(_tracking_name(live, app)) > _LONGEST_LABEL:
            cause = f"Argo CD tracks by label, and '{_tracking_name(live, app)}' is longer than a label may be"
            found.add("tracking-name-too-long", app.ref, cause, apps=[app], tasks=[switch])
        others = {symptom.other.replace("/", "_") for symptom in app.symptoms("resource-shared")}
        unknown = {other for other in others if other.removeprefix(f"{live.namespace}_") not in names}
        for other in unknown:
            impostors[other].append(app)
        if unknown == others:
            found.judged([app], "resource-shared")
    if impostors:
        key = live.settings.get(LABEL_KEY) or "app.kubernetes.io/instance"
        cause = f"A chart or an operator sets the label {key} to {listing(sorted(impostors))}, which is no Application"
        apps = [app for group in impostors.values() for app in group]
        tasks = [switch, *operate("refresh", live.namespace, apps)]
        found.add("tracking-label-clash", CONFIG_MAP.ref(SETTINGS_MAP, live.namespace), cause, apps=apps, tasks=tasks)


def _tracking_name(live: LiveState, app: Examined) -> str:
    return app.ref.name_from(live.namespace).replace("/", "_")


def check_messages(live: LiveState, found: Findings) -> None:
    about: dict[Examined, list[Finding]] = defaultdict(list)
    for finding in found.all:
        for app in finding.applications:
            about[app].append(finding)
    unexplained: dict[tuple[str, str], list[Examined]] = defaultdict(list)
    for app in live.applications:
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
            _report_outdated(live, found, app, outdated)
    for (finding_id, message), apps in unexplained.items():
        subject = apps[0].ref if len(set(apps)) == 1 else f"{len(set(apps))} Applications"
        found.add(finding_id, subject, apps=apps, message=message)


def _is_superseded(app: Examined, report: Report) -> bool:
    """A sync that failed over a condition which a later comparison no longer has."""
    over_condition = report.from_sync and report.message.startswith(("ComparisonError: ", "InvalidSpecError: "))
    return over_condition and app.sync != "Unknown"


def _report_outdated(live: LiveState, found: Findings, app: Examined, reports: list[Report]) -> None:
    last = reports[-1]
    report = partial(found.add, subject=app.ref, apps=[app], message=last.message)
    if app.busy:
        if last.from_sync:
            report("sync-retry-pending")
    elif not last.from_sync:
        report("status-outdated", tasks=operate("refresh", live.namespace, [app]))
    elif app.rollout:
        # A plain sync would deploy the branch's newest commit, which no earlier wave has tried.
        report("sync-not-retried", fix=f"Run the rollout '{app.rollout}' again. A plain sync would skip its waves.")
    else:
        report("sync-not-retried", tasks=operate("sync", live.namespace, [app]))
