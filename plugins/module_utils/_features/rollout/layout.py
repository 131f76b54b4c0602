"""A rollout as its options state it, and all that can be wrong with it on any cluster."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._apps.owned_set import owned_in
from ..._base.errors import Failure, InvalidInput, listing, nearest, suggestion, summary
from ..._base.fields import Object, clone, dig, stated
from ..._base.files import compact_json, short_digest
from ..._instance.registry import list_clusters, with_planned
from ..._instance.version import has_auto_sync_switch
from ..._kube.goals import Resource
from ..._kube.names import check_namespace, parse_selector
from ..._kube.objects import Params, Ref
from ..._kube.session import Session
from ..._model.application import is_automated, sources_of
from ..._model.application_spec import ApplicationFields, desired_application, in_long_form
from ..._model.cluster import IN_CLUSTER, Cluster
from ..._model.kinds import LOCAL_NAME
from ..._model.patterns import normal_url
from ..._model.placeholders import any_cluster, cluster_subject, fill, placeholders_in
from ..._task.options import build

_LEAST = {"max_parallel": 1, "max_failures": 0, "soak": 0, "wait_timeout": 0, "gate_timeout": 1, "lock_timeout": 1}
_OWN_DESTINATION = (
    ("dest_name", "name", "${cluster.name}"),
    ("dest_server", "server", "${cluster.server}"),
)

# Only Git knows a tag from a branch, so a whole version number is taken for a tag.
_FIXED_REVISION = re.compile(r"[0-9a-f]{7,64}|sha256:[0-9a-f]{64}|refs/tags/.+|v?\d+\.\d+\.\d+([-+][\w.+-]+)?")


@dataclass(frozen=True)
class Wave:
    name: str
    clusters: list[str] | None
    selector: str | None
    max_parallel: int | None
    max_failures: int
    soak: int
    on_failure: str
    prune: bool
    confirm_deletion: bool
    accept_suspended: bool
    wait_timeout: int
    gate: str | None
    gate_timeout: int | None


@dataclass(frozen=True)
class Rollout:
    name: str
    templates: list[Object]
    waves: list[Wave]
    adopt: bool
    lock_timeout: int
    # A change of this starts a new round.
    digest: str

    def wave(self, name: str) -> Wave:
        for wave in self.waves:
            if wave.name == name:
                return wave
        names = [wave.name for wave in self.waves]
        raise InvalidInput(f"The rollout '{self.name}' has no wave '{name}'. {suggestion(name, names)}")


def digest(value: Any) -> str:
    return short_digest(compact_json(value))


def rollout_of(params: Params) -> Rollout:
    """From the options of `rollout_plan`."""
    _check_numbers(params, "")
    waves: list[Wave] = []
    for position, own in enumerate(params["waves"]):
        where = f"waves[{position}]"
        if not own["name"]:
            raise InvalidInput(f"'{where}' has no 'name'. Add one.")
        if any(wave.name == own["name"] for wave in waves):
            raise InvalidInput(f"Two waves are called '{own['name']}'. Rename one.")
        _check_numbers(own, f"{where}.")
        waves.append(_wave({**params, **stated(**own)}, own["name"]))
    if not waves:
        raise InvalidInput("'waves' is empty. Add a wave with 'name', and 'selector' or 'clusters'.")
    rollout = _rollout(params["name"], params, waves, order=[wave.name for wave in waves])
    if params["only_wave"]:
        rollout.wave(params["only_wave"])
    return rollout


def single_wave_of(params: Params) -> Rollout:
    """From the options of `rollout_wave`."""
    _check_numbers(params, "")
    wave = _wave(params, wave_name(params))
    if wave.name in (params["after"] or ()):
        raise InvalidInput(f"The wave '{wave.name}' cannot come after itself. Remove it from 'after'.")
    return _rollout(params["rollout"], params, [wave], order=[])


def wave_name(params: Params) -> str:
    clusters = sorted(params["clusters"] or [""])
    return str(params["name"] or params["selector"] or clusters[0] + (f"+{digest(clusters)}" if clusters[1:] else ""))


def _check_numbers(params: Params, where: str) -> None:
    for key, least in _LEAST.items():
        if params.get(key) is not None and params[key] < least:
            raise InvalidInput(f"'{where}{key}' must be at least {least}.")


def _wave(params: Params, name: str) -> Wave:
    settings: Object = {key: params.get(key) for key in Wave.__dataclass_fields__ if key != "name"}
    wave = Wave(name=name, **settings)
    label = f"The wave '{name}'" if name else "The wave"
    if (wave.clusters is None) == (wave.selector is None):
        raise InvalidInput(f"{label} needs either 'selector' or 'clusters'. State exactly one of them.")
    if wave.selector is not None:
        parse_selector(wave.selector)
    elif not wave.clusters:
        raise InvalidInput(f"{label} has an empty list of 'clusters'. Name one, or remove the wave.")
    return wave


def _rollout(name: str, params: Params, waves: list[Wave], order: list[str]) -> Rollout:
    try:
        check_namespace(name)
    except InvalidInput:
        raise InvalidInput(
            f"{name!r} cannot be a rollout's name. Use at most 63 lower-case letters, digits and '-', "
            "with a letter or digit at each end."
        ) from None
    # Without the omitted options, so that a release that adds one does not change the digest.
    templates = [stated(**template) for template in params["applications"]]
    if not templates:
        raise InvalidInput("'applications' is empty. Add the Application that each cluster should get.")
    for position, template in enumerate(templates):
        try:
            _check_template(template)
        except InvalidInput as error:
            raise InvalidInput(f"applications[{position}]: {error}") from None
    return Rollout(name, templates, waves, params["adopt"], params["lock_timeout"], digest([templates, order]))


def states_destination(template: Object) -> bool:
    destination = dig(template, "spec", "destination")
    return any(template.get(option) or dig(destination, key) for option, key, own in _OWN_DESTINATION)


def _check_template(template: Object) -> None:
    if not template.get("name"):
        raise InvalidInput("It has no 'name'. Add one that differs for each cluster, such as '${cluster.name}-shop'.")
    for option, key, own in _OWN_DESTINATION:
        for value in (template.get(option), dig(template, "spec", "destination", key)):
            if value not in (None, own):
                raise InvalidInput(f"The destination is each cluster of the wave. Drop '{option}', or make it '{own}'.")
    sample = fill(_without_open_sync_options(template), any_cluster(template))
    if not states_destination(template):
        sample["dest_name"] = LOCAL_NAME
    resource = desired_application(build(ApplicationFields, sample), "")
    check_revisions_named(resource.content["spec"])
    if resource.strategy != "merge":
        spec = resource.wanted(None)["spec"]
        if not any(placeholders_in(_revisions(template))):
            check_held_by_waves(spec)


def _revisions(template: Object) -> list[Any]:
    return [source.get("targetRevision") for source in sources_of(in_long_form(template)["spec"])]


def _without_open_sync_options(template: Object) -> Object:
    """A sync option with a placeholder can be judged only once its value is known."""
    copy: Object = clone(template)
    for options in (copy.get("sync_options"), dig(copy, "spec", "syncPolicy", "syncOptions")):
        if isinstance(options, list):
            options[:] = [option for option in options if not any(placeholders_in(option))]
    return copy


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


def wave_digest(targets: Iterable[Target]) -> str:
    return digest(sorted(target.digest for target in targets))


class Layout:
    """Chooses all waves' clusters at once, and fills in a wave's Applications when they are first needed."""

    def __init__(self, session: Session, namespace: str, rollout: Rollout, planned: Sequence[Object] = ()) -> None:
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
        applications = [
            self._claimed(desired_application(build(ApplicationFields, params), self.namespace, self._has_switch))
            for params in filled
        ]
        for application in applications:
            check_revisions_named(application.content["spec"])
        return Target(cluster.title, applications, digest([cluster.server, filled]))

    def _claimed(self, application: Resource) -> Resource:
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
        _key(*repository_of(source), _revision(source).removeprefix("refs/heads/")) for source in sources_of(spec)
    )


def format_1_keys(spec: Object | None) -> tuple[str, ...]:
    """The same sources in a round of format 1, which has a key for each spelling of a URL."""
    return tuple(
        _key(
            str(source.get("repoURL") or "").strip().lower().rstrip("/").removesuffix(".git"),
            source.get("chart") or "",
            _revision(source),
        )
        for source in sources_of(spec)
    )


def check_held_by_waves(spec: Object) -> None:
    """The message lacks the Application's name."""
    if spec.get("sourceHydrator"):
        raise InvalidInput(
            "A source hydrator renders each new commit for all clusters at once, so a rollout cannot pin it. "
            "Name the hydrated branch and folder with 'repo', 'revision' and 'path', in place of 'sourceHydrator'."
        )
    moving = [_revision(source) for source in sources_of(spec) if not _FIXED_REVISION.fullmatch(_revision(source))]
    if moving and is_automated(spec.get("syncPolicy")):
        raise InvalidInput(
            f"Auto-sync follows '{moving[0]}', which may move. A new commit there would reach all clusters at once, "
            "past the waves. Set 'auto_sync: false', or name a commit, a version such as 'v1.4.0', or 'refs/tags/NAME'."
        )


def check_revisions_named(spec: Object) -> None:
    """Argo CD takes empty text for HEAD, but it comes from a variable or a survey's answer that was left empty."""
    for source in sources_of(spec):
        revision = source.get("targetRevision")
        if isinstance(revision, str) and not revision.strip():
            raise InvalidInput(
                "'revision' is empty. Name a branch, tag or commit, or write HEAD for the default branch."
            )


def _revision(source: Object) -> str:
    return str(source.get("targetRevision") or "HEAD")


def _key(*parts: str) -> str:
    return short_digest(compact_json(parts))
