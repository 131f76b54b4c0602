"""Who owns a resource: clashes between Applications, and with whatever else sets the tracking label."""

from __future__ import annotations

from collections import defaultdict

from ...._kube.errors import listing
from ...._kube.kinds import CONFIG_MAP
from ...config.checks import LABEL_KEY, TRACKING_METHOD
from ...kinds import SETTINGS_MAP
from ..applications import App
from ..findings import Findings
from ..snapshot import Snapshot
from ..tasks import operate, task

_LONGEST_LABEL = 63


def check_tracking(snapshot: Snapshot, found: Findings) -> None:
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


def _tracking_name(snapshot: Snapshot, app: App) -> str:
    return app.ref.name if app.ref.namespace == snapshot.namespace else f"{app.ref.namespace}_{app.ref.name}"
