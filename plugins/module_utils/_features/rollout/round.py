"""A round: one pass of one set of commits through the waves. It is stored on the lock."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._kube.session import Session
from ..._model.application import Commits
from .layout import Layout, Rollout, format_1_keys, source_keys
from .lock import ROUND, Lock, annotated
from .snapshots import last_deployment

FORMAT = 2
# For each wave, so that the round fits on the Lease.
_MAX_MATCHED = 100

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
    # By source key, what it last finished with, for Applications that have no record of a sync.
    matched: dict[str, str] = field(default_factory=dict)


@dataclass
class Round:
    id: str
    digest: str
    # The wave that started it.
    first: str
    # By source key.
    commits: dict[str, str] = field(default_factory=dict)
    waves: dict[str, WaveRecord] = field(default_factory=dict)
    format: int = FORMAT

    def record(self, wave: str) -> WaveRecord:
        return self.waves.get(wave) or WaveRecord()

    def pinned(self, keys: Sequence[str]) -> Commits:
        """One for each source, and "" where none is pinned yet."""
        return tuple(self.commits.get(key, "") for key in keys)

    def stored(self) -> Object:
        return asdict(self)


def new_round(rollout: Rollout) -> Round:
    return Round(secrets.token_hex(6), rollout.digest, rollout.waves[0].name)


def read_round(lease: Object | None) -> Round | None:
    """A damaged record counts as none: the rollout then starts from its first wave."""
    stored = annotated(lease, ROUND)
    version = stored.get("format", FORMAT)
    if version not in (1, FORMAT):
        raise Failure(
            f"The Lease {dig(lease, 'metadata', 'name')} holds a round in format {version}, from a newer release of "
            "gitops.argocd. Use that release, or delete the Lease to start from the first wave."
        )
    try:
        waves = {name: WaveRecord(**record) for name, record in stored["waves"].items()}
        return Round(**{**stored, "commits": dict(stored["commits"]), "waves": waves})
    except (AttributeError, KeyError, TypeError, ValueError):
        return None


def with_present_keys(earlier: Round, specs: Iterable[Object]) -> Round:
    """Migrates a round of format 1. Where it pinned two spellings of one source, the first of `specs` wins."""
    keys = {old: new for spec in specs for old, new in zip(format_1_keys(spec), source_keys(spec), strict=True)}
    commits = {key: commit for key, commit in earlier.commits.items() if key not in keys}
    for old, new in keys.items():
        if old in earlier.commits:
            commits.setdefault(new, earlier.commits[old])
    return replace(earlier, commits=commits, format=FORMAT)


def next_round(rollout: Rollout, earlier: Round, applications: Iterable[Object]) -> Round:
    """An Application that already matched its pin may never have been synced, so only the round knows what it runs."""
    unrecorded = {key for one in applications if not last_deployment(one) for key in source_keys(one["spec"])}
    following = new_round(rollout)
    for name, record in earlier.waves.items():
        commits = earlier.commits if record.state == FINISHED else record.matched
        if keys := sorted(unrecorded.intersection(commits))[:_MAX_MATCHED]:
            following.waves[name] = WaveRecord(matched={key: commits[key] for key in keys})
    return following


@dataclass
class Run:
    session: Session
    layout: Layout
    lock: Lock
    round: Round
    _saved: Object | None = field(default=None, repr=False)

    @property
    def rollout(self) -> Rollout:
        return self.layout.rollout

    def save(self) -> None:
        state = self.round.stored()
        if state != self._saved and not self.session.check_mode:
            self.lock.save(state)
            self._saved = state
