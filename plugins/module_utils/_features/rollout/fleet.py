"""A rollout as it is stored, for those who are not given its options: its waves, and its Applications in them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..._apps.rollout_history import Release, application_at, lease_of
from ..._base.errors import Failure, listing, suggestion
from ..._base.fields import Object, clone
from ..._instance.registry import list_clusters
from ..._kube.batch import read_all
from ..._kube.goals import OWNER
from ..._kube.kinds import LEASE
from ..._kube.objects import Ref, is_deleting, labels_of
from ..._kube.session import Session
from ..._model.application import (
    Application,
    Commits,
    application_of,
    commits_of,
    exact_digest,
    last_deployment,
    sources_digest,
    sources_of,
    with_short_status,
)
from ..._model.kinds import APPLICATION, PREVIEW, ROLLOUT
from ..._model.sync import INITIATOR
from .existing import by_cluster
from .layout import repository_of
from .ledger import Ledger
from .options import revision_of
from .snapshots import LedgerSnapshot
from .way_back import WayBack

# Each repository's revisions and commits in a release.
Pins = dict[tuple[str, str], set[tuple[str, str]]]


def rollout_named(session: Session, namespace: str, name: str | None) -> str:
    """One that has run. Without a name, the only one."""
    if name and session.client.get(lease_of(name, namespace)):
        return name
    leases = session.client.list(LEASE, namespace, selector=ROLLOUT, metadata_only=True)
    names = sorted(labels_of(lease)[ROLLOUT] for lease in leases)
    if not names:
        raise Failure(
            f"No rollout has run in {namespace} on {session.client.endpoint}. Check the context and namespace."
        )
    if name:
        raise Failure(f"No rollout '{name}' has run in {namespace}. {suggestion(name, names)}")
    if names[1:]:
        raise Failure(f"Several rollouts have run in {namespace}: {listing(names)}. Choose one with 'name'.")
    return names[0]


class StoredFleet:
    def __init__(self, session: Session, namespace: str, name: str, ledger: Ledger) -> None:
        plan = ledger.read(ledger.history.plan)
        if not plan:
            raise Failure(
                f"The rollout '{name}' has no history yet. The role or playbook 'rollout' keeps one from its next run "
                "on; the module rollout_wave keeps none."
            )
        self.waves: list[Object] = plan["waves"]
        self._session = session
        self._ledger = ledger
        self._is_own = not plan["existing"]
        self._wave_of = {cluster: wave["name"] for wave in self.waves for cluster in wave["clusters"]}
        self._clusters = list_clusters(session, namespace)
        self._entries: dict[int, dict[Ref, Object]] = {}
        self._states: dict[Ref, tuple[Application, Object]] = {}
        selector = plan["existing"] or f"{OWNER}={name}"
        listed = {
            APPLICATION.ref_of(one): one
            for home in plan["namespaces"]
            for one in session.client.list(APPLICATION, home, selector=selector, trim=self._trim)
            if PREVIEW not in labels_of(one) and not (plan["existing"] and is_deleting(one))
        }
        self._cluster_of = self._homes(listed)
        self.stored = {ref: one for ref, one in listed.items() if ref in self._cluster_of}

    def entries(self, release: Release) -> dict[Ref, Object]:
        if release.number not in self._entries:
            found = self._ledger.read(release.parts).get("applications", {})
            self._entries[release.number] = {application_at(key): entry for key, entry in found.items()}
        return self._entries[release.number]

    def places(self, ways: Mapping[Ref, WayBack] | None = None) -> list[tuple[Ref, str, str]]:
        """Each Application with its wave and its cluster, in the waves' order. `ways` may add retired ones."""
        homes = {**self._cluster_of, **{ref: way.snapshot.cluster for ref, way in (ways or {}).items()}}
        order = {cluster: position for position, cluster in enumerate(self._wave_of)}
        ordered = sorted(homes, key=lambda ref: (order[homes[ref]], ref.name))
        return [(ref, self._wave_of[homes[ref]], homes[ref]) for ref in ordered]

    def ways_to(self, release: Release) -> tuple[dict[Ref, WayBack], dict[Ref, list[str]], list[Ref]]:
        """Each Application's way back, the resources that it had then, and the Applications that the release lacks."""
        entries = self.entries(release)
        then = self._homes(entries)
        missing = [ref for ref in then if self._is_own and "metadata" in entries[ref] and ref not in self.stored]
        taken = read_all(self._session, missing, with_short_status)
        retired = {ref: then[ref] for ref in missing if ref not in taken}
        if left := [ref.name for ref in then if ref not in self.stored and ref not in retired]:
            self._session.warn(f"These have left the rollout, so they are not rolled back: {listing(left)}.")
        served = set(then.values())
        pins = {} if served.issuperset(self._cluster_of.values()) else self._pins_for_newcomers(release)
        ways, kept = {}, []
        for ref, cluster in {**retired, **self._cluster_of}.items():
            entry = entries.get(ref) or (None if cluster in served else _like_others(self.stored[ref]["spec"], pins))
            if entry:
                ways[ref] = self._way(ref, cluster, entry)
            else:
                kept.append(ref)
        return ways, {ref: entries[ref]["resources"] for ref in ways if ref in entries}, kept

    def _pins_for_newcomers(self, release: Release) -> Pins:
        """Not of a repository whose values or paths have changed since: nothing says what a newcomer's would be."""
        entries = self.entries(release)
        later = [self.entries(one) for one in self._ledger.history.releases if one.number > release.number]
        changed = {
            repository_of(source)
            for applications in (self.stored, *later)
            for ref in applications.keys() & entries.keys()
            if _settings(applications[ref]["spec"]) != _settings(entries[ref]["spec"])
            for source in sources_of(entries[ref]["spec"])
        }
        return {repository: own for repository, own in _pins(entries).items() if repository not in changed}

    def differs_in_spec_alone(self, ref: Ref, way: WayBack) -> bool:
        return (
            way.restores_spec and ref in self.stored and self._runs(ref, way.snapshot.spec or {}, way.snapshot.commits)
        )

    def _way(self, ref: Ref, cluster: str, entry: Object) -> WayBack:
        snapshot = LedgerSnapshot(
            "",
            self._wave_of[cluster],
            cluster,
            spec=entry["spec"],
            fields=entry.get("fields", {}),
            commits=entry["commits"],
            operated=entry.get("operated", ""),
            metadata=entry.get("metadata"),
        )
        way = WayBack(snapshot, set(), restores_spec=self._is_own and "metadata" in entry)
        if ref not in self.stored or not self._runs(ref, entry["spec"], entry["commits"]):
            return way
        has_spec = not way.restores_spec or exact_digest(self.stored[ref]["spec"]) == exact_digest(entry["spec"])
        return replace(way, is_back=has_spec)

    def _runs(self, ref: Ref, spec: Object, commits: list[str]) -> bool:
        """A sync that failed is not in the history, and has still changed the cluster."""
        state, last = self._states[ref]
        wanted, operation = (tuple(commits), sources_digest(spec)), state.operation
        if state.busy or state.deleting:
            return False
        matches = state.compared and state.in_sync and (state.commits, state.sources_digest) == wanted
        is_other = operation is not None and (operation.commits, operation.sources_digest) != wanted
        if matches and is_other and (commits_of(last), sources_digest(last)) == wanted:
            # That one changed nothing, as when its first hook failed, so the way back sends no sync to replace it.
            return True
        # The rollback's own prune comes before its sync.
        is_halfway = operation is not None and operation.initiator == INITIATOR and not operation.whole
        if operation and (is_halfway or operation.failed or is_other):
            return False
        if commits_of(last):
            return (commits_of(last), sources_digest(last)) == wanted
        return matches

    def _trim(self, application: Object) -> Object:
        self._states[APPLICATION.ref_of(application)] = application_of(application), last_deployment(application)
        return with_short_status(application)

    def _homes(self, applications: Mapping[Ref, Object]) -> dict[Ref, str]:
        """Of those on a cluster of the waves."""
        homes = by_cluster(applications, self._clusters)
        return {ref: cluster for cluster, refs in homes.items() if cluster in self._wave_of for ref in refs}


def _settings(spec: Object) -> str:
    return exact_digest({"sources": [{**source, "targetRevision": ""} for source in sources_of(spec)]})


def _pins(entries: Mapping[Ref, Object]) -> Pins:
    pins: Pins = {}
    for entry in entries.values():
        for source, commit in zip(sources_of(entry["spec"]), entry["commits"], strict=False):
            pins.setdefault(repository_of(source), set()).add((revision_of(source), commit))
    return pins


def _like_others(spec: Object, pins: Pins) -> Object | None:
    """A cluster that joined since gets its own sources at the release's commits, where each has only one."""
    earlier: Object = clone(spec)
    commits: Commits = ()
    for source in sources_of(earlier):
        found = pins.get(repository_of(source), set())
        found = {one for one in found if one[0] == revision_of(source)} or found
        if len(found) != 1:
            return None
        source["targetRevision"], commit = next(iter(found))
        commits += (commit,)
    return {"spec": earlier, "commits": list(commits)}
