"""A round: one pass of one set of commits through the waves. It is stored on the lock."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field

from ..._kube.errors import Failure
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..sync.monitor import Monitor
from ..sync.plan import Plan
from ..sync.state import Commits
from .definition import Rollout
from .lock import ROUND, annotated
from .stored import owned_applications, source_keys

FORMAT = 1

PENDING = "pending"
STARTED = "started"
# Synced and soaked, and waiting for its gate.
SOAKED = "soaked"
FINISHED = "finished"
FAILED = "failed"
REVERTING = "reverting"
REVERTED = "reverted"


@dataclass
class WaveRecord:
    state: str = PENDING
    # Of all its clusters and what they get.
    digest: str = ""
    # The digests of the clusters that are done.
    clusters: list[str] = field(default_factory=list)
    # Where its Applications are, so that a revert can be finished whatever the options say by then.
    namespaces: list[str] = field(default_factory=list)
    # It has finished, but its snapshots may not all be gone.
    tidying: bool = False


@dataclass
class Round:
    id: str
    digest: str
    # The wave that started it.
    first: str
    # By source key.
    commits: dict[str, str] = field(default_factory=dict)
    waves: dict[str, WaveRecord] = field(default_factory=dict)

    def record(self, wave: str) -> WaveRecord:
        return self.waves.get(wave) or WaveRecord()

    def pinned(self, keys: Sequence[str]) -> Commits:
        """One for each source, and "" where none is pinned yet."""
        return tuple(self.commits.get(key, "") for key in keys)

    def was_interrupted(self, waves: Iterable[str]) -> bool:
        has_failed = any(record.state in (FAILED, REVERTED) for record in self.waves.values())
        return not has_failed and any(self.record(wave).state != FINISHED for wave in waves)

    def stored(self) -> Object:
        return {"format": FORMAT, **asdict(self)}


def new_round(rollout: Rollout) -> Round:
    return Round(secrets.token_hex(6), rollout.digest, rollout.waves[0].name)


def read_round(lease: Object | None) -> Round | None:
    """A damaged record counts as none: the rollout then starts from its first wave."""
    stored = annotated(lease, ROUND)
    version = stored.pop("format", FORMAT)
    if version != FORMAT:
        raise Failure(
            f"The Lease {dig(lease, 'metadata', 'name')} holds a round in format {version}, from a newer release of "
            "gitops.argocd. Use that release, or delete the Lease to start from the first wave."
        )
    try:
        waves = {name: WaveRecord(**record) for name, record in stored["waves"].items()}
        return Round(**{**stored, "commits": dict(stored["commits"]), "waves": waves})
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def is_current(session: Session, rollout: Rollout, earlier: Round) -> bool:
    """Whether each source still resolves to its pinned commit. One Application is refreshed for each."""
    namespaces = [namespace for record in earlier.waves.values() for namespace in record.namespaces]
    stored = owned_applications(session, rollout.name, namespaces)
    witnesses: dict[str, Ref] = {}
    # One on a cluster that is down could not answer.
    for ref in sorted(stored, key=lambda ref: dig(stored[ref], "status", "health", "status") != "Healthy"):
        for key in source_keys(stored[ref]["spec"]):
            witnesses.setdefault(key, ref)
    if not earlier.commits.keys() <= witnesses.keys():
        return False
    plans = {witnesses[key]: Plan("refresh") for key in earlier.commits}
    with Monitor(session, plans) as monitor:
        outcomes = monitor.run(plans, Deadline(rollout.waves[0].wait_timeout))
    return all(
        not outcome.failure and outcome.commits == earlier.pinned(source_keys(stored[ref]["spec"]))
        for ref, outcome in outcomes.items()
    )
