"""Each Application and ApplicationSet, who owns their resources, and Argo CD's messages about them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from difflib import get_close_matches
from functools import lru_cache, partial

from ...._base.errors import InvalidInput, listing
from ...._base.fields import dig
from ...._kube.kinds import CONFIG_MAP
from ...._kube.objects import condition
from ...._model.application import FINALIZER, HOOK_FINALIZERS
from ...._model.application_spec import check_sync_options
from ...._model.applicationset import applicationset_problems
from ...._model.findings import CATALOG, ERROR
from ...._model.kinds import APPLICATION_SET, SETTINGS_MAP, SKIP_RECONCILE
from ...._model.settings import LABEL_KEY, TRACKING_METHOD
from ..findings import Finding, Findings, edit_application, operate, task
from ..snapshot import App, LiveState, Report, shortened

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


def check_applications(snapshot: LiveState, found: Findings) -> None:
    everything = (resource for app in snapshot.all_applications for resource in app.resources)
    coming = {resource.name for resource in everything if resource.kind == "Namespace"}
    coming.update(app.dest_namespace for app in snapshot.all_applications if _CREATE_NAMESPACE in app.sync_options)
    neglected = []
    for app in snapshot.applications:
        if app.malformed:
            found.add("object-malformed", app.ref, "A field of it has the wrong type", apps=[app])
            continue
        with found.examining(app.ref):
            _check_spec(snapshot, found, app)
            _check_namespace(snapshot, found, app, coming)
            _check_progress(snapshot, found, app)
            neglected += [app] if _is_neglected(snapshot, app) else []
    if neglected:
        cause = "The controller has never compared these Applications, or not for a day"
        found.add("application-not-reconciled", f"Namespace {snapshot.namespace}", cause, apps=neglected)
    _check_strays(snapshot, found)
    _check_sets(snapshot, found)


def _fix(app: App, fix: str) -> str:
    return f"{fix} Do that in {app.manager}, which would revert a direct edit." if app.manager else fix


def _check_spec(snapshot: LiveState, found: Findings, app: App) -> None:
    gap = app.gap.replace(str(app.ref), "it")
    if app.server and app.cluster_name:
        gap = "its destination has both a server and a name"
    if gap:
        fix = _fix(app, CATALOG["application-invalid"].fix)
        found.add("application-invalid", app.ref, gap[0].upper() + gap[1:], fix=fix, apps=[app])
    for advice in _ignored_fields(app):
        found.add_advice("application-field-ignored", app.ref, _fix(app, advice), [app])
    if app.meant_manual:
        tasks = [edit_application(f"Switch off auto-sync of {app.ref.name}", snapshot.namespace, app, auto_sync=False)]
        fix = _fix(app, CATALOG["auto-sync-not-disabled"].fix)
        found.add("auto-sync-not-disabled", app.ref, fix=fix, apps=[app], tasks=tasks)
    if app.paused:
        title = f"Resume {app.ref.name}"
        tasks = [edit_application(title, snapshot.namespace, app, annotations={SKIP_RECONCILE: None})]
        found.add(
            "application-paused", app.ref, fix=_fix(app, CATALOG["application-paused"].fix), apps=[app], tasks=tasks
        )


def _ignored_fields(app: App) -> Iterator[str]:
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


def _check_namespace(snapshot: LiveState, found: Findings, app: App, coming: set[str]) -> None:
    """Only the hub's namespaces are known. Elsewhere, Argo CD's message tells."""
    cluster = snapshot.destination(app)
    missing = [symptom.namespace for symptom in app.symptoms("namespace-missing")]
    if cluster and snapshot.is_hub(cluster) and snapshot.namespaces is not None:
        used = [resource.namespace for resource in app.resources if resource.namespace not in coming]
        missing = [name for name in (*missing, *used) if name and name not in snapshot.namespaces]
    creates = _CREATE_NAMESPACE in app.sync_options
    missing = [name for name in dict.fromkeys(missing) if not (creates and name == app.dest_namespace)]
    found.judged(app, "namespace-missing")
    if not missing:
        return
    fix, tasks = "Create it. CreateNamespace=true makes only the destination's namespace.", []
    if missing == [app.dest_namespace]:
        fix = _fix(app, CATALOG["namespace-missing"].fix)
        options = [*(one for one in app.sync_options if not one.startswith("CreateNamespace=")), _CREATE_NAMESPACE]
        if not any(map(_option_problem, options)):
            title = f"Let {app.ref.name} create its namespace"
            tasks = [edit_application(title, snapshot.namespace, app, sync_options=options)]
    cause = f"It deploys to the namespace {listing(missing)}, which does not exist"
    found.add("namespace-missing", app.ref, cause, fix=fix, apps=[app], tasks=tasks)


def _is_older(snapshot: LiveState, time: datetime | None, age: timedelta) -> bool:
    return time is not None and snapshot.now - time > age


def _check_progress(snapshot: LiveState, found: Findings, app: App) -> None:
    if app.deleted:
        _check_deletion(snapshot, found, app)
    elif app.health == "Degraded":
        cause = f"It is Degraded because of {listing(app.unhealthy)}" if app.unhealthy else "It is Degraded"
        found.add("application-degraded", app.ref, cause, apps=[app])
    if _is_older(snapshot, app.busy_since, _SLOW_OPERATION):
        cause = f"Its operation has run since {app.busy_since:%Y-%m-%d %H:%M} UTC"
        found.add("operation-stuck", app.ref, cause, apps=[app], message=app.busy_with)
    differing = [resource for resource in app.resources if resource.differs]
    if app.sync == "OutOfSync" and differing and all(resource.to_prune for resource in differing) and not app.busy:
        kinds = listing(dict.fromkeys(resource.kind for resource in differing))
        found.add(
            "prune-pending", app.ref, f"It is OutOfSync only because of what left its source: {kinds}", apps=[app]
        )


def _check_deletion(snapshot: LiveState, found: Findings, app: App) -> None:
    """The way out loses track of the workloads, so it is described and never offered as a task."""
    if snapshot.projects is not None and app.project not in snapshot.projects:
        cause, fix = f"its project {app.project} is gone", "Create the project again, and the deletion goes on."
    elif app.paused:
        cause, fix = "the controller is told to ignore it", f"Remove the annotation {SKIP_RECONCILE}."
    elif app.awaits_approval:
        cause = "a resource has Delete=confirm"
        fix = "Set the annotation argocd.argoproj.io/deletion-approved to the present time, like 2030-01-31T12:00:00Z."
    elif not _is_older(snapshot, app.deleted, _SLOW_DELETION):
        return
    elif app.busy:
        cause, fix = "an operation still runs", "Stop it with 'action: terminate' of gitops.argocd.application_sync."
    else:
        cause, fix = f"it is held by {listing(app.finalizers)}", "Look for resources of it that do not go."
    way_out = "Or let it go and leave its resources: 'state: absent' and 'cascade: false' of gitops.argocd.application."
    found.add("deletion-stuck", app.ref, f"It is being deleted, but {cause}", fix=f"{fix} {way_out}", apps=[app])


def _is_neglected(snapshot: LiveState, app: App) -> bool:
    if app.paused or app.deleted or app.reports:
        return False
    if not app.has_status:
        return _is_older(snapshot, app.created, _SLOW_START)
    polls = snapshot.settings.get("timeout.reconciliation") not in ("0", "0s")
    return polls and _is_older(snapshot, app.reconciled, _SLOW_COMPARISON)


def _check_strays(snapshot: LiveState, found: Findings) -> None:
    by_home = defaultdict(list)
    for app in snapshot.strays:
        by_home[app.ref.namespace].append(app)
    for home, apps in by_home.items():
        cause = f"It holds Applications, but the instance in {snapshot.namespace} does not watch it"
        found.add("application-namespace-ignored", f"Namespace {home}", cause, apps=apps)


def _check_sets(snapshot: LiveState, found: Findings) -> None:
    for applicationset in snapshot.applicationsets:
        ref = APPLICATION_SET.ref_of(applicationset)
        with found.examining(ref):
            if error := condition(applicationset, "ErrorOccurred"):
                found.add("applicationset-failed", ref, message=shortened(error.get("message", "")))
            for problem in applicationset_problems({"goTemplate": False, **dig(applicationset, "spec", default={})}):
                found.add_advice("applicationset-invalid", ref, problem)


def check_tracking(snapshot: LiveState, found: Findings) -> None:
    if not snapshot.tracks_by_label:
        return
    title, settings = "Track resources by annotation", {TRACKING_METHOD: "annotation"}
    switch = task(title, "extra_config", namespace=snapshot.namespace, settings=settings)
    names = {_tracking_name(snapshot, app) for app in snapshot.all_applications}
    impostors = defaultdict(list)
    for app in snapshot.applications:
        if len(_tracking_name(snapshot, app)) > _LONGEST_LABEL:
            cause = f"Argo CD tracks by label, and '{_tracking_name(snapshot, app)}' is longer than a label may be"
            found.add("tracking-name-too-long", app.ref, cause, apps=[app], tasks=[switch])
        others = {symptom.other.replace("/", "_") for symptom in app.symptoms("resource-shared")}
        unknown = {other for other in others if other.removeprefix(f"{snapshot.namespace}_") not in names}
        for other in unknown:
            impostors[other].append(app)
        if unknown == others:
            found.judged(app, "resource-shared")
    if impostors:
        key = snapshot.settings.get(LABEL_KEY) or "app.kubernetes.io/instance"
        cause = f"A chart or an operator sets the label {key} to {listing(sorted(impostors))}, which is no Application"
        apps = [app for group in impostors.values() for app in group]
        tasks = [switch, *operate("refresh", snapshot.namespace, apps)]
        found.add(
            "tracking-label-clash", CONFIG_MAP.ref(SETTINGS_MAP, snapshot.namespace), cause, apps=apps, tasks=tasks
        )


def _tracking_name(snapshot: LiveState, app: App) -> str:
    return app.ref.name if app.ref.namespace == snapshot.namespace else f"{app.ref.namespace}_{app.ref.name}"


def check_messages(snapshot: LiveState, found: Findings) -> None:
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


def _report_outdated(snapshot: LiveState, found: Findings, app: App, reports: list[Report]) -> None:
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
