"""Which clusters each wave has, what they get, and the keys under which their sources are pinned."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ..._apps.owned_set import owned_in
from ..._base.errors import Failure, InvalidInput, listing, nearest, summary
from ..._base.fields import Object
from ..._instance.registry import list_clusters, with_planned
from ..._instance.version import has_auto_sync_switch
from ..._kube.goals import Resource
from ..._kube.names import parse_selector
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._model.application import sources_of
from ..._model.application_spec import ApplicationFields, check_named, desired_application
from ..._model.cluster import IN_CLUSTER, Cluster
from ..._model.patterns import normal_url
from ..._model.placeholders import cluster_subject, fill
from ..._task.options import build
from .options import Rollout, Wave, digest, revision_of, states_destination


@dataclass(frozen=True)
class Target:
    """One cluster of a wave."""

    cluster: str
    applications: list[Resource]
    # Of the cluster and what it gets.
    digest: str

    @property
    def refs(self) -> list[Ref]:
        return [application.ref for application in self.applications]


def refs_of(targets: Iterable[Target]) -> list[Ref]:
    return [ref for target in targets for ref in target.refs]


def goals_of(targets: Iterable[Target]) -> list[Resource]:
    return [application for target in targets for application in target.applications]


def wave_digest(targets: Iterable[Target]) -> str:
    return digest(sorted(target.digest for target in targets))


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
        self._registered = clusters
        if not self._selectable and any(wave.selector for wave in rollout.waves):
            # No selector can match, and a wrong context is the likely reason.
            raise Failure(
                f"No cluster is registered in {namespace} on {session.client.endpoint}, so the waves' selectors "
                "match nothing. Check the context and the namespace, or register and label a cluster."
            )
        self.chosen = {wave.name: self._choose(wave) for wave in rollout.waves}
        self._check_apart()
        self._targets: dict[str, list[Target]] = {}
        self._has_switch = partial(has_auto_sync_switch, session, self.namespace)

    @property
    def unassigned(self) -> list[str]:
        taken = {cluster.server for clusters in self.chosen.values() for cluster in clusters}
        return [cluster.title for cluster in self._selectable if cluster.server not in taken]

    def targets(self, wave: Wave) -> list[Target]:
        if wave.name not in self._targets:
            self._targets[wave.name] = self._expand(wave)
        return self._targets[wave.name]

    def all_targets(self) -> list[Target]:
        targets = [target for wave in self.rollout.waves for target in self.targets(wave)]
        _check_distinct(targets)
        return targets

    @property
    def _selectable(self) -> list[Cluster]:
        # Without a Secret, Argo CD's own cluster has no labels, and 'env!=pro' must not choose it by accident.
        return [cluster for cluster in self._registered if cluster != IN_CLUSTER]

    def _choose(self, wave: Wave) -> list[Cluster]:
        if wave.selector is None:
            return [self._named(wave, name) for name in dict.fromkeys(wave.clusters or ())]
        selector = parse_selector(wave.selector)
        if chosen := [cluster for cluster in self._selectable if selector.matches(cluster.labels)]:
            return chosen
        keys = {requirement.key for requirement in selector.requirements}
        labels = [pair for cluster in self._selectable for pair in cluster.labels.items()]
        near = {f"{key}={value}" for key, value in labels if key in keys} or {key for key, value in labels}
        hint = f"Their labels: {listing(sorted(near))}. " if near else ""
        raise Failure(
            f"The wave '{wave.name}' is empty: '{wave.selector}' matches none of the {len(self._selectable)} clusters "
            f"registered in {self.namespace}. {hint}Correct the selector, or register and label a cluster."
        )

    def _named(self, wave: Wave, name: str) -> Cluster:
        for cluster in self._registered:
            if name in (cluster.name, cluster.server):
                return cluster
        match = nearest(name, [cluster.title for cluster in self._registered])
        hint = f"Did you mean '{match}'?" if match else "Register it, or take it out of the wave."
        raise Failure(f"The wave '{wave.name}' names the cluster '{name}', which is not registered. {hint}")

    def _check_apart(self) -> None:
        names = Counter(cluster.title for cluster in self._registered)
        servers = Counter(cluster.server for cluster in self._registered)
        homes: dict[str, str] = {}
        for wave, clusters in self.chosen.items():
            for cluster in clusters:
                if names[cluster.title] > 1 or servers[cluster.server] > 1:
                    raise Failure(
                        f"The cluster '{cluster.title}' shares its name or its server with another registration, "
                        "so Argo CD cannot tell them apart. Remove or rename one."
                    )
                if homes.setdefault(cluster.server, wave) != wave:
                    raise Failure(
                        f"The cluster '{cluster.title}' is in the waves '{homes[cluster.server]}' and '{wave}'. "
                        "Narrow one of them, so that each cluster is in one wave."
                    )

    def _expand(self, wave: Wave) -> list[Target]:
        targets, problems = [], []
        for cluster in self.chosen[wave.name]:
            try:
                targets.append(self._target(cluster))
            except InvalidInput as error:
                problems.append(f"Cluster '{cluster.title}' of the wave '{wave.name}': {error}")
        if problems:
            raise InvalidInput(summary(problems), errors=problems)
        _check_distinct(targets)
        return targets

    def _target(self, cluster: Cluster) -> Target:
        subject = cluster_subject(cluster)
        destination = {"dest_name": cluster.name} if cluster.name else {"dest_server": cluster.server}
        filled = [
            {**fill(template, subject), **({} if states_destination(template) else destination)}
            for template in self.rollout.templates
        ]
        applications = [self._application(fields) for fields in filled]
        for application in applications:
            check_named(application.content["spec"])
        return Target(cluster.title, applications, digest([cluster.server, filled]))

    def _application(self, fields: Object) -> Resource:
        application = desired_application(build(ApplicationFields, fields), self.namespace, self._has_switch)
        return owned_in(application, self.namespace, self.rollout.name, adopt=self.rollout.adopt)


def _check_distinct(targets: list[Target]) -> None:
    homes: dict[Ref, str] = {}
    for target in targets:
        for ref in target.refs:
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
