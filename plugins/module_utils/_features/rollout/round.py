"""A round: one pass of one set of commits through the waves. It is stored on the lock."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from ..._apps.monitor import Monitor
from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.application import Application, Commits, last_deployment, sources_of
from ..._model.status import same_revisions
from ..._model.sync import SyncPlan
from .layout import Layout, Target, goals_of, source_keys, wave_digest
from .ledger import Ledger
from .lock import ROUND, Lock, annotated
from .options import Rollout, Wave, digest, revision_of
from .snapshots import owned_applications

FORMAT = 2
# For each wave, so that the round fits on the Lease.
_MAX_MATCHED = 100
# Applications with another outcome than their cluster, for the same reason.
MAX_EXCEPTIONS = 500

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
    # For the closing table, what became of those that are not done. By the digest of a cluster's name, or of an
    # Application's key where that differs from its cluster.
    outcomes: dict[str, str] = field(default_factory=dict)


@dataclass
class Round:
    id: str
    digest: str
    # The wave that started it. Empty in what a rollback leaves.
    first: str
    # By source key.
    commits: dict[str, str] = field(default_factory=dict)
    waves: dict[str, WaveRecord] = field(default_factory=dict)
    # Of its waves when the history last took it for a release.
    released: str = ""
    format: int = FORMAT

    def record(self, wave: str) -> WaveRecord:
        return self.waves.get(wave) or WaveRecord()

    def pinned(self, keys: Sequence[str]) -> Commits:
        """One for each source, and "" where none is pinned yet."""
        return tuple(self.commits.get(key, "") for key in keys)


class Run:
    """One task's part in a round. It starts in the stored one, `earlier`, or else in a new one."""

    def __init__(self, session: Session, layout: Layout, lock: Lock, lease: Object | None) -> None:
        self.session = session
        self.layout = layout
        self.lock = lock
        self.rollout = layout.rollout
        self.ledger = Ledger(session, lock, lease)
        self.earlier = read_round(lease)
        if self.earlier and self.earlier.format != FORMAT:
            stated = [goal.content["spec"] for goal in goals_of(layout.all_targets())]
            stored = [one["spec"] for one in self._applications(self.earlier).values()]
            self.earlier = _migrated(self.earlier, [*stated, *stored])
        self.round = self.earlier or new_round(self.rollout)
        # Whether the run includes the first wave, and so takes each source's newest commit.
        self.leads = False
        self._saved: Object | None = None

    def save(self) -> None:
        state = asdict(self.round)
        self.ledger.save({ROUND: state} if state != self._saved else None)
        self._saved = state

    def pending(self, wave: Wave) -> list[Target]:
        done = set(self.round.record(wave.name).clusters)
        return [target for target in self.layout.targets(wave) if target.digest not in done]

    def lead(self, *, restart: bool) -> None:
        """For a run that includes the first wave. It never goes on with a commit that its source has left behind."""
        self.leads = True
        if earlier := self.earlier:
            stored = self._applications(earlier)
            is_same = (earlier.digest, earlier.first) == (self.rollout.digest, self.rollout.waves[0].name)
            if restart or not is_same or self._has_other_specs(earlier) or not self._is_current(earlier, stored):
                self.round = _next_round(self.rollout, earlier, stored.values())

    def check_follows(self, wave: Wave, after: list[str], *, same_options: bool = True) -> None:
        """For a later wave alone."""
        if self.earlier and not self.earlier.first:
            self._refuse(wave, "a rollback has ended the round", after[0])
        elif self.earlier is None:
            self._refuse(wave, f"the wave '{after[0]}' has not run", after[0])
        elif same_options and self.earlier.digest != self.rollout.digest:
            self._refuse(wave, "the rollout's options have changed since the earlier waves ran", after[0])
        else:
            known = {other.name: other for other in self.rollout.waves}
            what = "clusters or Applications" if self.rollout.existing else "clusters"
            for name in after:
                record = self.earlier.record(name)
                if record.state != FINISHED:
                    self._refuse(wave, f"the wave '{name}' has not finished this round. It is {record.state}", name)
                elif name in known and record.digest != wave_digest(self.layout.targets(known[name])):
                    self._refuse(wave, f"the {what} of the wave '{name}' have changed since it finished", name)

    def check_round(self, wave: Wave, expected: str | None) -> None:
        """An approval holds for the commits that were shown, not for those of a later round."""
        if expected and self.round.id != expected:
            cause = f"it was meant for the round {expected}, which the round {self.round.id} has replaced"
            self._refuse(wave, cause, self.round.first)

    def _refuse(self, wave: Wave, cause: str, first: str) -> None:
        message = f"The wave '{wave.name}' of the rollout '{self.rollout.name}' cannot run yet: {cause}."
        if not self.session.check_mode:
            raise Failure(f"{message} Run the wave '{first}' first.")
        self.session.warn(f"{message} A real run needs the wave '{first}' first.")

    def _applications(self, earlier: Round) -> dict[Ref, Object]:
        if self.rollout.existing:
            return self.layout.selected
        namespaces = [namespace for record in earlier.waves.values() for namespace in record.namespaces]
        return owned_applications(self.session, self.rollout.name, namespaces)

    def _has_other_specs(self, earlier: Round) -> bool:
        """With `existing`, a change by their owner is what a change of the options is otherwise."""
        return bool(self.rollout.existing) and any(
            set(earlier.record(wave.name).clusters) - {target.digest for target in self.layout.targets(wave)}
            for wave in self.rollout.waves
        )

    def _is_current(self, earlier: Round, stored: dict[Ref, Object]) -> bool:
        """Whether each source still resolves to its pinned commit."""
        if not earlier.commits.keys() <= {key for one in stored.values() for key in source_keys(one["spec"])}:
            return False
        found = resolve(self.session, stored, earlier.commits, Deadline(self.rollout.waves[0].wait_timeout))
        return all(same_revisions((commit,), (found.get(key, ""),)) for key, commit in earlier.commits.items())


def resolve(session: Session, stored: Mapping[Ref, Object], keys: Iterable[str], deadline: Deadline) -> dict[str, str]:
    """The commit that each source names now, where Argo CD can tell. One Application is refreshed for each."""
    witnesses: dict[str, Ref] = {}
    states = {ref: Application.outline(one) for ref, one in stored.items()}
    # One on a cluster that is down could not answer. It is Unknown, and may still be called Healthy.
    for ref in sorted(stored, key=lambda ref: (states[ref].sync == "Unknown", states[ref].health != "Healthy")):
        for key in source_keys(stored[ref]["spec"]):
            witnesses.setdefault(key, ref)
    plans = {witnesses[key]: SyncPlan("refresh") for key in keys if key in witnesses}
    with Monitor(session, plans) as monitor:
        results = monitor.run(plans, deadline)
    return {
        key: commit
        for ref, result in results.items()
        for key, commit in zip(source_keys(stored[ref]["spec"]), result.commits, strict=False)
        if commit and not result.failure
    }


def new_round(rollout: Rollout) -> Round:
    return Round(round_id(), rollout.digest, rollout.waves[0].name)


def round_id() -> str:
    # The letter keeps Ansible from reading an id of digits as a number.
    return f"r{secrets.token_hex(6)}"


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


def _migrated(earlier: Round, specs: Iterable[Object]) -> Round:
    """From a round of format 1. Where it pinned two spellings of one source, the first of `specs` wins."""
    keys = {
        old: new
        for spec in specs
        for old, new in zip(map(_format_1_key, sources_of(spec)), source_keys(spec), strict=True)
    }
    commits = {key: commit for key, commit in earlier.commits.items() if key not in keys}
    for old, new in keys.items():
        if old in earlier.commits:
            commits.setdefault(new, earlier.commits[old])
    return replace(earlier, commits=commits, format=FORMAT)


def _format_1_key(source: Object) -> str:
    """That format has a key for each spelling of a URL. These are stored, so no normaliser may decide them."""
    url = str(source.get("repoURL") or "").strip().lower().rstrip("/").removesuffix(".git")
    return digest([url, source.get("chart") or "", revision_of(source)])


def _next_round(rollout: Rollout, earlier: Round, applications: Iterable[Object]) -> Round:
    """An Application that already matched its pin may never have been synced, so only the round knows what it runs."""
    unrecorded = {key for one in applications if not last_deployment(one) for key in source_keys(one["spec"])}
    following = new_round(rollout)
    for name, record in earlier.waves.items():
        commits = earlier.commits if record.state == FINISHED else record.matched
        if keys := sorted(unrecorded.intersection(commits))[:_MAX_MATCHED]:
            following.waves[name] = WaveRecord(matched={key: commits[key] for key in keys})
    return following
