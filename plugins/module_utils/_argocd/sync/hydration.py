"""Where the source hydrator stands. Sync status and health describe only the branch that it writes. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from ..._kube.objects import Object, annotations_of, dig
from ..normalisation import without_zero_values

HYDRATE = "argocd.argoproj.io/hydrate"
_WATCHED_PATHS = "argocd.argoproj.io/manifest-generate-paths"


@dataclass(frozen=True, slots=True)
class Hydration:
    # Empty while the present spec, or a newer commit, waits for its turn.
    phase: str = ""
    message: str = ""
    dry_commit: str = ""
    requested: bool = False
    # It writes to another branch than the synced one, and something else carries that over.
    staged: bool = False


def hydration_of(app: Object) -> Hydration | None:
    hydrator = dig(app, "spec", "sourceHydrator")
    if not hydrator:
        return None
    annotations, status = annotations_of(app), dig(app, "status", "sourceHydrator", default={})
    operation = status.get("currentOperation") or {}
    phase, commit = operation.get("phase", ""), operation.get("drySHA", "")
    is_outdated = without_zero_values(operation.get("sourceHydrator") or hydrator) != without_zero_values(hydrator)
    # With watched paths, a commit that touches none of them is never hydrated.
    is_behind = (status.get("lastComparedDryRevision") or commit) != commit and _WATCHED_PATHS not in annotations
    return Hydration(
        phase="" if is_outdated or (is_behind and phase == "Hydrated") else phase,
        message=operation.get("message", ""),
        dry_commit=commit,
        requested=HYDRATE in annotations,
        staged=bool(hydrator.get("hydrateTo")),
    )
