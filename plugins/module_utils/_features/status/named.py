"""What a fleet.yml names, set against what exists. Pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ..._base.errors import InvalidInput
from ..._kube.kinds import SECRET
from ..._kube.names import parse_selector
from ..._kube.objects import Kind, Ref
from ..._model.cluster import IN_CLUSTER, Cluster
from ..._model.kinds import APPLICATION, APPLICATION_SET, PROJECT
from ..._model.placeholders import cluster_subject, fill
from ..._task.options import Options, option
from .survey import FleetState


@dataclass(frozen=True, kw_only=True, repr=False)
class NamedWave(Options):
    clusters: list[str] | None = option("The wave's clusters, by name or server.")
    selector: str | None = option("A label selector that chooses them.")
    percent: int | None = option("The share of them that it takes.")


@dataclass(frozen=True, kw_only=True, repr=False)
class NamedRollout(Options):
    name: str = option("The rollout's name. Required.", required=True)
    applications: list[str] | None = option("The names that each cluster gets, with their placeholders.")
    existing: str | None = option("The label selector of the Applications that it takes over.")
    app_namespace: str | None = option("Where those are, if that is not the instance's namespace.")
    waves: list[NamedWave] | None = option("Its waves.")


@dataclass(frozen=True, kw_only=True, repr=False)
class NamedOptions(Options):
    applications: list[str] | None = option("Each as C(NAME), or C(NAMESPACE/NAME). What they deploy counts as named.")
    applicationsets: list[str] | None = option("In the same form. What they generate counts as named.")
    projects: list[str] | None = option("Their names.")
    clusters: list[str] | None = option("Each by name or server.")
    rollouts: list[NamedRollout] | None = option("What they write or select counts as named.")
    incomplete: list[Literal["applications", "projects", "clusters"]] | None = option(
        "The kinds of which the file names more than these. None of such a kind is called unnamed."
    )


def check_named_options(named: NamedOptions) -> None:
    for rollout in named.rollouts or ():
        for selector in (rollout.existing, *(wave.selector for wave in rollout.waves or ())):
            if selector is not None:
                parse_selector(selector)


def refs_in(names: Iterable[str] | None, kind: Kind, namespace: str) -> set[Ref]:
    parts = (name.rpartition("/") for name in names or ())
    return {kind.ref(name, home or namespace) for home, slash, name in parts}


def written_by(rollout: NamedRollout, clusters: Sequence[Cluster], namespace: str) -> Iterator[tuple[Ref, bool]]:
    """Its Applications, and whether each must exist. Which clusters make up a share is the rollout's to say."""
    for wave in rollout.waves or ():
        for cluster in _members(wave, clusters):
            # The rollout's own plan reports a placeholder without a value.
            with suppress(InvalidInput):
                names = fill(rollout.applications or [], cluster_subject(cluster))
                yield from ((ref, wave.percent in (None, 100)) for ref in refs_in(names, APPLICATION, namespace))


def _members(wave: NamedWave, clusters: Sequence[Cluster]) -> list[Cluster]:
    if wave.selector is None:
        listed = set(wave.clusters or ())
        return [cluster for cluster in clusters if {cluster.name, cluster.server} & listed]
    selector = parse_selector(wave.selector)
    return [cluster for cluster in clusters if cluster != IN_CLUSTER and selector.matches(cluster.labels)]


def with_descendants(roots: Iterable[Ref], children: Mapping[Ref, Sequence[Ref]]) -> set[Ref]:
    """The root of an app of apps may deploy itself."""
    found = set(roots)
    pending = list(found)
    while pending:
        new = set(children.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


def compare_with_file(fleet: FleetState, named: NamedOptions) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """What exists and is not named, and what is named and does not exist. Each has names by kind."""
    namespace, rollouts = fleet.namespace, named.rollouts or []
    applications = refs_in(named.applications, APPLICATION, namespace)
    sets, projects = refs_in(named.applicationsets, APPLICATION_SET, namespace), set(named.projects or ())
    roots = applications | sets | {PROJECT.ref(name, namespace) for name in projects}
    # A later wave has yet to write its new Applications, or a rollback has removed them.
    unsettled = {one["name"] for one in fleet.rollouts if one["under_way"] or one["held_since"]}
    for rollout in rollouts:
        for ref, must_exist in written_by(rollout, fleet.clusters or (), namespace):
            roots.add(ref)
            if must_exist and rollout.name not in unsettled:
                applications.add(ref)
    # Without the clusters, only the label tells what a rollout wrote.
    owners = {rollout.name for rollout in rollouts} if fleet.clusters is None else set()
    children: dict[Ref, list[Ref]] = defaultdict(list)
    for one in fleet.applications:
        ref = one.state.ref
        if one.is_taken or one.owner in owners:
            roots.add(ref)
        children[ref] += one.deploys
        for name in one.state.applicationsets:
            children[APPLICATION_SET.ref(name, ref.namespace)].append(ref)
    covered = with_descendants(roots, children)

    def names(refs: Iterable[Ref]) -> list[str]:
        return [ref.name_from(namespace) for ref in refs]

    stored = {one.state.ref for one in fleet.applications}
    unnamed, missing = {"applications": names(stored - covered)}, {"applications": names(applications - stored)}
    if fleet.sets is not None:
        unnamed["applicationsets"], missing["applicationsets"] = names(fleet.sets - covered), names(sets - fleet.sets)
    if fleet.projects is not None:
        unnamed["projects"] = names(
            {PROJECT.ref(name, namespace) for name in fleet.projects.keys() - {"default"}} - covered
        )
        missing["projects"] = list(projects - fleet.projects.keys())
    if fleet.clusters is not None:
        clusters = {name.rstrip("/") for name in named.clusters or ()}
        unnamed["clusters"] = [
            one.title
            for one in fleet.clusters
            if one.secret_name and not {one.name, one.server} & clusters
            if SECRET.ref(one.secret_name, namespace) not in covered
        ]
        missing["clusters"] = list(clusters - {text for one in fleet.clusters for text in (one.name, one.server)})
    # A parent that is not known may deploy any kind.
    unsure = set(unnamed) if "applications" in (named.incomplete or ()) else set(named.incomplete or ())
    return (
        {kind: sorted(found) for kind, found in unnamed.items() if kind not in unsure},
        {kind: sorted(found) for kind, found in missing.items()},
    )
