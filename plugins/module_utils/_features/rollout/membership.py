"""Which clusters each wave has. Pure."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from ..._base.errors import Failure, listing, nearest
from ..._kube.names import parse_selector
from ..._model.cluster import IN_CLUSTER, Cluster
from .options import Wave, digest

# The names of the clusters that each wave had in the last run, under `rule_of` the wave.
Members = Mapping[str, Sequence[str]]


def rule_of(wave: Wave) -> str:
    return digest([wave.name, wave.selector, wave.percent])


def selectable(registered: Sequence[Cluster]) -> list[Cluster]:
    # Without a Secret, Argo CD's own cluster has no labels, and 'env!=pro' must not choose it by accident.
    return [cluster for cluster in registered if cluster != IN_CLUSTER]


def match(wave: Wave, registered: Sequence[Cluster], namespace: str) -> list[Cluster]:
    """All that the wave names or its selector matches, before any are shared out."""
    if wave.selector is None:
        known = {key: cluster for cluster in reversed(registered) for key in (cluster.server, cluster.name)}
        return [known.get(name) or _unknown(wave, name, registered) for name in dict.fromkeys(wave.clusters or ())]
    selector, clusters = parse_selector(wave.selector), selectable(registered)
    if chosen := [cluster for cluster in clusters if selector.matches(cluster.labels)]:
        return chosen
    keys = {requirement.key for requirement in selector.requirements}
    labels = [pair for cluster in clusters for pair in cluster.labels.items()]
    near = {f"{key}={value}" for key, value in labels if key in keys} or {key for key, value in labels}
    hint = f"Their labels: {listing(sorted(near))}. " if near else ""
    raise Failure(
        f"The wave '{wave.name}' is empty: '{wave.selector}' matches none of the {len(clusters)} clusters "
        f"registered in {namespace}. {hint}Correct the selector, or register and label a cluster."
    )


def _unknown(wave: Wave, name: str, registered: Sequence[Cluster]) -> Cluster:
    near = nearest(name, [cluster.title for cluster in registered])
    hint = f"Did you mean '{near}'?" if near else "Register it, or take it out of the wave."
    raise Failure(f"The wave '{wave.name}' names the cluster '{name}', which is not registered. {hint}")


def check_told_apart(chosen: Sequence[Cluster], registered: Sequence[Cluster]) -> None:
    names = Counter(cluster.title for cluster in registered)
    servers = Counter(cluster.server for cluster in registered)
    for cluster in chosen:
        if names[cluster.title] > 1 or servers[cluster.server] > 1:
            raise Failure(
                f"The cluster '{cluster.title}' shares its name or its server with another registration, "
                "so Argo CD cannot tell them apart. Remove or rename one."
            )


def share_out(waves: Sequence[Wave], matched: Mapping[str, list[str]], earlier: Members) -> dict[str, list[str]]:
    """From the clusters that each wave matches to those that it has. One with `percent` leaves the rest to others."""
    homes: dict[str, str] = {}
    by_share: set[str] = set()
    named = {name for wave in waves if wave.selector is None for name in matched[wave.name]}
    percents: Counter[str | None] = Counter()
    given: Counter[str | None] = Counter()
    chosen = {}
    for position, wave in enumerate(waves):
        own = [name for name in matched[wave.name] if name not in by_share]
        if wave.percent:
            # Rounded as a running sum, so that shares which add up to 100 leave no cluster out.
            percents[wave.selector] += wave.percent
            size = math.ceil(len(matched[wave.name]) * percents[wave.selector] / 100) - given[wave.selector]
            free = [name for name in own if name not in homes and name not in named]
            settled = {name for later in waves[position + 1 :] for name in earlier.get(rule_of(later), ())}
            own = _share(free, max(size, 1), earlier.get(rule_of(wave)), settled)
            given[wave.selector] += len(own)
            by_share.update(own)
        if not own:
            raise Failure(
                f"The wave '{wave.name}' is empty: other waves have all {len(matched[wave.name])} clusters that "
                f"'{wave.selector}' matches. Lower their 'percent', or remove this wave."
            )
        for name in own:
            if homes.setdefault(name, wave.name) != wave.name:
                raise Failure(
                    f"The cluster '{name}' is in the waves '{homes[name]}' and '{wave.name}'. "
                    "Narrow one of them, so that each cluster is in one wave."
                )
        chosen[wave.name] = own
    return chosen


def _share(free: list[str], size: int, members: Sequence[str] | None, settled: set[str]) -> list[str]:
    """It keeps its members and grows by new clusters. Only a new or empty wave takes those of later ones."""
    # By digest, so that a share is not the clusters of one region or the start of the alphabet.
    ranked = sorted(free, key=digest)
    chosen = set(members or ()).intersection(free)
    newcomers = [name for name in ranked if name not in chosen and (members is None or name not in settled)]
    chosen.update(newcomers[: max(size - len(chosen), 0)])
    chosen = chosen or set(ranked[:size])
    return [name for name in free if name in chosen]
