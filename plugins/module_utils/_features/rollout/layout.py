"""What each wave's clusters get, and the keys under which their sources are pinned."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from ..._apps.owned_set import owned_in
from ..._apps.rollout_history import history_of, key_of, lease_of, read_parts
from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._base.problems import Problems
from ..._instance.registry import list_clusters, with_planned
from ..._instance.version import has_auto_sync_switch
from ..._kube.goals import Resource
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._model.application import exact_digest, sources_of
from ..._model.application_spec import ApplicationFields, application_ref, check_named, desired_application
from ..._model.cluster import Cluster
from ..._model.patterns import normal_url
from ..._model.placeholders import cluster_subject, fill
from ..._task.options import build
from .existing import as_it_is, by_cluster, select
from .membership import Members, check_told_apart, match, rule_of, selectable, share_out
from .options import Rollout, Wave, digest, is_retired, revision_of, states_destination

_KEPT_SETTINGS = ("name", "max_parallel", "wait_timeout", "prune", "accept_suspended", "on_failure", "soak", "percent")


@dataclass(frozen=True)
class Target:
    """One cluster of a wave."""

    cluster: str
    applications: list[Resource]
    # Of the cluster and what it gets.
    digest: str
    # Each with its `cascade`.
    retired: Mapping[Ref, bool | None] = field(default_factory=dict)
    # From `depends_on`.
    needs: Mapping[Ref, Sequence[Ref]] = field(default_factory=dict)

    @property
    def refs(self) -> list[Ref]:
        return [application.ref for application in self.applications]


def refs_of(targets: Iterable[Target]) -> list[Ref]:
    return [ref for target in targets for ref in target.refs]


def goals_of(targets: Iterable[Target]) -> list[Resource]:
    return [application for target in targets for application in target.applications]


def wave_digest(targets: Iterable[Target]) -> str:
    return digest(sorted(target.digest for target in targets))


class NothingSelected(Failure):
    """No Application matches `existing`."""

    advice = "Check the selector, the labels that their owner gives them, and 'app_namespace'."

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem}. {self.advice}")
        self.problem = problem


class Layout:
    """Chooses all waves' clusters at once, and fills in a wave's Applications when they are first needed."""

    def __init__(
        self, session: Session, namespace: str, rollout: Rollout, planned: Sequence[Object] | None = None
    ) -> None:
        self.namespace = namespace
        self.rollout = rollout
        clusters = list_clusters(session, namespace)
        if session.check_mode and planned:
            clusters = with_planned(session, clusters, planned)
        self.registered = clusters
        if not selectable(clusters) and any(wave.selector for wave in rollout.waves):
            # No selector can match, and a wrong context is the likely reason.
            raise Failure(
                f"No cluster is registered in {namespace} on {session.client.endpoint}, so the waves' selectors "
                "match nothing. Check the context and the namespace, or register and label a cluster."
            )
        # What `existing` matches, also on clusters that are in no wave.
        self.selected = self._select(session)
        self._homes = by_cluster(self.selected, clusters)
        self.chosen = self._choose(self._earlier_members(session))
        self._targets: dict[str, list[Target]] = {}
        self._has_switch = partial(has_auto_sync_switch, session, self.namespace)

    @property
    def unassigned(self) -> list[str]:
        """Clusters in no wave. With `existing`, only those that have some of its Applications."""
        taken = {cluster.server for clusters in self.chosen.values() for cluster in clusters}
        wanting = self._wanting(self.registered) if self.rollout.existing else selectable(self.registered)
        return [cluster.title for cluster in wanting if cluster.server not in taken]

    @property
    def homeless(self) -> list[Ref]:
        """Those of `existing` whose destination is not registered."""
        return self._homes.get("", [])

    def targets(self, wave: Wave) -> list[Target]:
        if wave.name not in self._targets:
            self._targets[wave.name] = self._expand(wave)
        return self._targets[wave.name]

    def all_targets(self) -> list[Target]:
        targets = [target for wave in self.rollout.waves for target in self.targets(wave)]
        _check_distinct(targets)
        return targets

    def plan(self) -> Object:
        """What a rollback and `rollout_info` know of the options, which they are not given."""
        waves = [
            {
                **{key: getattr(wave, key) for key in _KEPT_SETTINGS},
                "rule": rule_of(wave),
                "clusters": [cluster.title for cluster in self.chosen[wave.name]],
            }
            for wave in self.rollout.waves
        ]
        refs = [ref for target in self.all_targets() for ref in (*target.refs, *target.retired)]
        namespaces = sorted({str(ref.namespace) for ref in refs})
        return {"waves": waves, "existing": self.rollout.existing, "namespaces": namespaces}

    def _select(self, session: Session) -> dict[Ref, Object]:
        home, selector = self.rollout.app_namespace or self.namespace, self.rollout.existing
        selected = select(session, home, selector) if selector else {}
        if selector and not selected:
            raise NothingSelected(f"No Application in {home} matches 'existing: {selector}'")
        return selected

    def _earlier_members(self, session: Session) -> Members:
        if not any(wave.percent for wave in self.rollout.waves):
            return {}
        lease = lease_of(self.rollout.name, self.namespace)
        plan = read_parts(session, lease, history_of(session.client.get(lease)).plan)
        return {wave["rule"]: wave["clusters"] for wave in plan.get("waves", ())}

    def _wanting(self, clusters: Iterable[Cluster]) -> list[Cluster]:
        return [cluster for cluster in clusters if not self.rollout.existing or cluster.title in self._homes]

    def _choose(self, earlier: Members) -> dict[str, list[Cluster]]:
        matched = {}
        for wave in self.rollout.waves:
            clusters = self._wanting(match(wave, self.registered, self.namespace))
            if not clusters:
                raise Failure(
                    f"The wave '{wave.name}' is empty: no Application that matches '{self.rollout.existing}' deploys "
                    "to its clusters. Check their labels and destinations, or remove the wave."
                )
            check_told_apart(clusters, self.registered)
            matched[wave.name] = list(dict.fromkeys(cluster.title for cluster in clusters))
        known = {cluster.title: cluster for cluster in self.registered}
        shares = share_out(self.rollout.waves, matched, earlier)
        return {wave: [known[name] for name in names] for wave, names in shares.items()}

    def _expand(self, wave: Wave) -> list[Target]:
        targets = []
        with Problems() as problems:
            for cluster in self.chosen[wave.name]:
                with problems.about(f"Cluster '{cluster.title}' of the wave '{wave.name}'"):
                    targets.append(self._found(cluster) if self.rollout.existing else self._filled(cluster))
        _check_distinct(targets)
        return targets

    def _found(self, cluster: Cluster) -> Target:
        refs = self._homes[cluster.title]
        specs = {key_of(ref): exact_digest(self.selected[ref]["spec"]) for ref in refs}
        goals = [as_it_is(ref, self.selected[ref]) for ref in refs]
        return Target(cluster.title, goals, digest([cluster.server, sorted(specs.items())]))

    def _filled(self, cluster: Cluster) -> Target:
        subject = cluster_subject(cluster)
        destination = {"dest_name": cluster.name} if cluster.name else {"dest_server": cluster.server}
        filled = [
            {**fill(template, subject), **({} if states_destination(template) else destination)}
            for template in self.rollout.templates
        ]
        items = [(one, build(ApplicationFields, one)) for one in filled]
        applications = [self._application(fields) for one, fields in items if not is_retired(one)]
        refs = [application_ref(fields, self.namespace) for one, fields in items]
        retired = {ref: one.get("cascade") for ref, one in zip(refs, filled, strict=True) if is_retired(one)}
        needs = {
            ref: [other for other in refs if other.name in one["depends_on"]]
            for ref, one in zip(refs, filled, strict=True)
            if one.get("depends_on")
        }
        return Target(cluster.title, applications, digest([cluster.server, filled]), retired, needs)

    def _application(self, fields: ApplicationFields) -> Resource:
        application = desired_application(fields, self.namespace, self._has_switch)
        check_named(application.content["spec"])
        return owned_in(application, self.namespace, self.rollout.name, adopt=self.rollout.adopt)


def _check_distinct(targets: list[Target]) -> None:
    homes: dict[Ref, str] = {}
    for target in targets:
        for ref in (*target.refs, *target.retired):
            if homes.get(ref) == target.cluster:
                raise InvalidInput(f"Two items of 'applications' make {ref}. Give them different names.")
            if homes.setdefault(ref, target.cluster) != target.cluster:
                raise InvalidInput(
                    f"The clusters '{homes[ref]}' and '{target.cluster}' would both get {ref}. "
                    "Put ${cluster.name} into its name."
                )


def repository_of(source: Object) -> tuple[str, str]:
    return normal_url(str(source.get("repoURL") or ""), any_protocol=True), source.get("chart") or ""


def source_keys(spec: Object | None) -> tuple[str, ...]:
    """One for each source. Sources with the same repository and revision share a key, and so a commit."""
    return tuple(
        digest([*repository_of(one), revision_of(one).removeprefix("refs/heads/")]) for one in sources_of(spec)
    )
