"""What a rollout remembers beyond its round: its plan, the releases that passed, and the hold of a rollback.

The index is an annotation of the rollout's Lease. What grows with the fleet is in further Leases, its parts.
"""

from __future__ import annotations

import base64
import json
import zlib
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import Failure
from .._base.fields import Object, dig
from .._base.threads import run_all
from .._kube.kinds import LEASE
from .._kube.objects import PREFIX, Ref, annotations_of, labels_of
from .._kube.session import Session
from .._model.application import Commits
from .._model.kinds import APPLICATION, ROLLOUT

HISTORY = f"{PREFIX}history"
PART = f"{PREFIX}part"
FORMAT = 1
# 50,000 Applications take a fifth of it.
_MAX_BYTES = 2**28


@dataclass
class Release:
    """A round that passed all its waves."""

    number: int
    passed_at: str
    # A few of each, to tell it from the others. Its parts have all.
    revisions: list[str]
    commits: list[str]
    parts: list[str]
    # A rollback has left it, so it is no default target.
    withdrawn: bool = False


@dataclass
class RollbackHold:
    # The release that the fleet went back to.
    release: int
    since: str
    parts: list[str]


@dataclass
class History:
    # Oldest first.
    releases: list[Release] = field(default_factory=list)
    hold: RollbackHold | None = None
    # A hold that a new round has ended. Until one passes, it still keeps the withdrawn release away.
    lifted: RollbackHold | None = None
    plan: list[str] = field(default_factory=list)
    plan_digest: str = ""
    # Snapshots that cannot be kept on their Applications.
    snapshots: list[str] = field(default_factory=list)
    # A round has begun to deploy, and has not passed.
    under_way: bool = False
    # Sync windows of a rollback may still hold some of its Applications.
    has_windows: bool = False
    format: int = FORMAT

    @property
    def live(self) -> Release | None:
        if self.hold:
            return next((one for one in self.releases if one.number == self.hold.release), None)
        return next((one for one in reversed(self.releases) if not one.withdrawn), None)

    @property
    def parts(self) -> set[str]:
        holders: list[Release | RollbackHold] = [*self.releases, *filter(None, [self.hold, self.lifted])]
        return {*self.plan, *self.snapshots, *(part for one in holders for part in one.parts)}


@dataclass(frozen=True)
class Standing:
    """Where a rollout stands, for those who only look."""

    rollout: str
    release: int | None
    held: bool
    held_since: str
    under_way: bool
    # The commits of the live release, except where `max_failures` let a cluster fail.
    expected: dict[Ref, Commits]


def lease_of(rollout: str, namespace: str) -> Ref:
    return LEASE.ref(f"gitops-argocd-rollout-{rollout}", namespace)


def part_of(lease: Ref, part: str) -> Ref:
    """No rollout's name has a dot."""
    return LEASE.ref(f"{lease.name}.{part}", lease.namespace)


def history_of(lease: Object | None) -> History:
    """What is damaged fails: without its hold, a run would bring a withdrawn release back."""
    name = dig(lease, "metadata", "name")
    try:
        stored = json.loads(annotations_of(lease).get(HISTORY, "{}"))
        if stored.get("format", FORMAT) != FORMAT:
            raise Failure(f"The Lease {name} holds a history from a newer release of gitops.argocd. Use that release.")
        releases = [Release(**one) for one in stored.get("releases", ())]
        holds = {key: RollbackHold(**stored[key]) for key in ("hold", "lifted") if stored.get(key)}
        return History(**{**stored, "releases": releases, **holds})
    except (AttributeError, TypeError, ValueError):
        raise Failure(
            f"The annotation {HISTORY} of the Lease {name} is damaged. Remove it to start with no history."
        ) from None


def packed(value: Any) -> str:
    return base64.b64encode(zlib.compress(json.dumps(value, separators=(",", ":")).encode())).decode()


def read_parts(session: Session, lease: Ref, parts: list[str]) -> Object:
    """Empty for no parts."""
    refs = [part_of(lease, part) for part in parts]
    text = "".join(annotations_of(one).get(PART, "") for one in run_all(session.client.get, refs))
    try:
        return dict(json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_BYTES))) if parts else {}
    except (TypeError, ValueError, zlib.error):
        raise Failure(
            f"{refs[0]}, which holds a part of the rollout's history, is gone or damaged. "
            f"Delete {lease} to start with no history."
        ) from None


def key_of(application: Ref) -> str:
    return f"{application.namespace}/{application.name}"


def application_at(key: str) -> Ref:
    namespace, name = key.split("/")
    return APPLICATION.ref(name, namespace)


def read_standings(session: Session, namespace: str) -> list[Standing]:
    standings = []
    for lease in session.client.list(LEASE, namespace, selector=ROLLOUT):
        history = history_of(lease)
        live, hold = history.live, history.hold
        released = read_parts(session, LEASE.ref_of(lease), live.parts if live else []).get("applications", {})
        standings.append(
            Standing(
                rollout=labels_of(lease)[ROLLOUT],
                release=live.number if live else None,
                held=hold is not None,
                held_since=hold.since if hold else "",
                under_way=history.under_way,
                expected={
                    application_at(key): tuple(one["commits"]) for key, one in released.items() if "failed" not in one
                },
            )
        )
    return standings
