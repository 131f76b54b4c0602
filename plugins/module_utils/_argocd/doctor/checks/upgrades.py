"""What later releases of Argo CD would change for this instance."""

from __future__ import annotations

from ...._kube.objects import dig
from ...kinds import PROJECT
from ...releases import release_name
from ...repositories.stored import REPOSITORY, TEMPLATE
from ...upgrade_notes import Installed, impacts
from ..findings import Findings
from ..snapshot import Snapshot

_SOURCE_INTEGRITY = (3, 5)


def check_upgrades(snapshot: Snapshot, found: Findings) -> None:
    release = snapshot.release
    if release is None or release >= _SOURCE_INTEGRITY:
        for project in (snapshot.projects or {}).values():
            if dig(project, "spec", "signatureKeys"):
                cause, fix = "Argo CD 4 drops 'signatureKeys'", "Move them to 'sourceIntegrity', which 3.5 has."
                found.add("setting-deprecated", PROJECT.ref_of(project), cause, fix=fix)
    if release is None or snapshot.config_maps is None:
        return
    installed = Installed(
        snapshot.config_maps,
        [app.use for app in snapshot.applications if app.use],
        snapshot.applicationsets,
        list((snapshot.projects or {}).values()),
        snapshot.secrets_of_type(REPOSITORY, TEMPLATE),
        snapshot.workloads or (),
    )
    for impact in impacts(installed, release):
        finding_id = "upgrade-breaks" if impact.note.breaks else "setting-deprecated"
        found.add(
            finding_id, f"Upgrade from {release_name(release)} ({impact.note.id})", impact.cause, fix=impact.note.fix
        )
