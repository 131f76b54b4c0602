"""All that a status reads. The number of requests does not grow with the Applications, beyond paging."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from sys import intern
from typing import TypeVar

from ..._apps.rollout_history import History, history_of, read_standings
from ..._base.errors import Forbidden
from ..._base.fields import Object, maps_at, text_at, texts_at
from ..._instance.installation import find_installation, read_settings
from ..._instance.registry import list_clusters
from ..._instance.source_namespaces import list_managed
from ..._kube.goals import owner_of
from ..._kube.kinds import LEASE, SECRET
from ..._kube.names import Selector
from ..._kube.objects import Ref, labels_of
from ..._kube.session import Session
from ..._model.application import Application, application_of
from ..._model.cluster import Cluster
from ..._model.kinds import APPLICATION, APPLICATION_SET, PREVIEW, PROJECT, ROLLOUT
from ..._model.status import LiveRevision, deployed_of
from .drift import Due

T = TypeVar("T")

_DEPLOYED_KINDS = {(kind.group, kind.name): kind for kind in (APPLICATION, APPLICATION_SET, PROJECT, SECRET)}


@dataclass(frozen=True, slots=True)
class Observed:
    """What is kept of an Application."""

    state: Application
    deployed: LiveRevision
    images: tuple[str, ...]
    created: str
    compared_at: str
    owner: str | None
    # What it deploys of the kinds that a fleet.yml names.
    deploys: tuple[Ref, ...]
    # By the task's selector, and by that of a rollout.
    is_selected: bool
    is_taken: bool


@dataclass
class FleetState:
    """None stands for what this user may not read, and `notes` says so."""

    namespace: str
    settings: dict[str, str]
    applications: list[Observed] = field(default_factory=list)
    clusters: list[Cluster] | None = None
    projects: dict[str, Object] | None = None
    sets: set[Ref] | None = None
    rollouts: list[Object] = field(default_factory=list)
    # With the rollout's name.
    due: dict[Ref, tuple[str, Due]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def attempt(self, read: Callable[[], T], plural: str, loss: str) -> T | None:
        try:
            return read()
        except Forbidden:
            self.notes.append(f"This user may not list {plural} in {self.namespace}, so {loss}.")
            return None


def read_fleet(
    session: Session,
    namespace: str,
    selector: Selector | None,
    taking: Sequence[tuple[str, Selector]],
    *,
    with_sets: bool,
) -> FleetState:
    """`taking` is the namespace and the selector of each rollout of existing Applications."""
    client, installation = session.client, find_installation(session, namespace)
    fleet = FleetState(namespace, read_settings(session, namespace))
    leases = fleet.attempt(
        lambda: client.list(LEASE, namespace, selector=ROLLOUT), "Leases", "no commit is checked against a release"
    )

    def observed(app: Object) -> Observed | None:
        labels = labels_of(app)
        is_taken = any(home == app["metadata"]["namespace"] and one.matches(labels) for home, one in taking)
        is_selected = selector is None or selector.matches(labels)
        return None if PREVIEW in labels else _observed(app, namespace, is_selected, is_taken)

    fleet.applications = list(filter(None, list_managed(session, APPLICATION, installation, observed)))
    if leases is not None:
        _read_rollouts(session, fleet, leases)
    fleet.clusters = fleet.attempt(
        lambda: list_clusters(session, namespace), "Secrets", "clusters are shown as each Application states them"
    )
    fleet.projects = fleet.attempt(
        lambda: {one["metadata"]["name"]: one for one in client.list(PROJECT, namespace)},
        "AppProjects",
        "freezes and holds are unknown",
    )
    if with_sets:
        fleet.sets = fleet.attempt(
            lambda: set(list_managed(session, APPLICATION_SET, installation, APPLICATION_SET.ref_of)),
            "ApplicationSets",
            "a missing one is not noticed",
        )
    return fleet


def _observed(app: Object, namespace: str, is_selected: bool, is_taken: bool) -> Observed:
    state = application_of(app)
    state.operation_sources = ()
    deploys = (
        kind.ref(text_at(item, "name"), text_at(item, "namespace"))
        for item in maps_at(app, "status", "resources")
        if (kind := _DEPLOYED_KINDS.get((text_at(item, "group"), text_at(item, "kind"))))
        and not item.get("requiresPruning")
        and (kind != SECRET or item.get("namespace") == namespace)
    )
    return Observed(
        state,
        deployed_of(app, state),
        images=tuple(map(intern, texts_at(app, "status", "summary", "images"))),
        created=text_at(app, "metadata", "creationTimestamp"),
        compared_at=text_at(app, "status", "reconciledAt"),
        owner=owner_of(app),
        deploys=tuple(deploys),
        is_selected=is_selected,
        is_taken=is_taken,
    )


def _read_rollouts(session: Session, fleet: FleetState, earlier_leases: list[Object]) -> None:
    """Those were read before the Applications. A release that came in between was under way while they were listed."""
    earlier = defaultdict(History, {labels_of(lease)[ROLLOUT]: history_of(lease) for lease in earlier_leases})
    for standing in read_standings(session, fleet.namespace):
        name, live = standing.rollout, earlier[standing.rollout].live
        under_way = standing.under_way or earlier[name].under_way or (live.number if live else None) != standing.release
        due = Due((), f"release {standing.release} of {name}", live.passed_at if live else "", standing.held, under_way)
        fleet.due.update({ref: (name, replace(due, commits=commits)) for ref, commits in standing.expected.items()})
        fleet.rollouts.append(
            {
                "name": name,
                "release": standing.release,
                "held_since": standing.held_since or None,
                "under_way": due.under_way,
            }
        )
