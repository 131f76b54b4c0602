"""Finds what the server or Argo CD would object to, before the first write."""

from __future__ import annotations

import re
from dataclasses import replace

from ..._kube.batch import Outcome, read_all, reconcile_all
from ..._kube.errors import Failure, listing
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Session
from ..application_checks import is_automated, sources_of
from .layout import Target, refs_of
from .stored import brief, source_keys

# Each takes about 60 bytes of the 256 KB that the Lease's annotations may have.
MAX_SOURCES = 3000
# Only Git knows a tag from a branch, so a whole version number is taken for a tag.
_FIXED_REVISION = re.compile(r"[0-9a-f]{7,64}|sha256:[0-9a-f]{64}|refs/tags/.+|v?\d+\.\d+\.\d+([-+][\w.+-]+)?")


def read_applications(session: Session, targets: list[Target]) -> dict[Ref, Object]:
    return read_all(session, refs_of(targets), brief)


def rehearse(session: Session, targets: list[Target], stored: dict[Ref, Object]) -> Outcome:
    """What the writes would change. It writes nothing, and records nothing in `session`."""
    dry = replace(session, runtime=replace(session.runtime, check_mode=True), changes=[])
    outcome = reconcile_all(dry, [goal for target in targets for goal in target.applications], known=stored)
    outcome.raise_errors()
    specs = {ref: dig(change.after, "spec", default={}) for ref, change in outcome.changes.items()}
    count = len({key for spec in specs.values() for key in source_keys(spec)})
    if count > MAX_SOURCES:
        raise Failure(
            f"The rollout has {count} different pairs of repository and revision, and can pin {MAX_SOURCES}. "
            "Split it into several rollouts."
        )
    if bypassing := sorted(ref.name for ref, spec in specs.items() if _bypasses_waves(spec)):
        session.warn(
            f"Auto-sync follows a revision that may move, in {listing(bypassing, 3)}. A new commit there reaches all "
            "clusters at once, past the waves, and cannot be reverted. Turn auto-sync off, or name a commit or a "
            "version tag."
        )
    return outcome


def _bypasses_waves(spec: Object) -> bool:
    revisions = [source.get("targetRevision") or "HEAD" for source in sources_of(spec)]
    return is_automated(spec.get("syncPolicy")) and not all(
        _FIXED_REVISION.fullmatch(revision) for revision in revisions
    )
