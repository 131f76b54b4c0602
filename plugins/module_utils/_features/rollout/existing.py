"""Applications that an ApplicationSet, a parent or a person made: finding them, and what would get past the waves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from ..._apps.applicationsets import wait_generated
from ..._apps.owners import generating_set, tracking_names
from ..._base.errors import Failure, InvalidInput, listing, summary
from ..._base.fields import Object, dig, grouped, text_at
from ..._kube.goals import Resource
from ..._kube.names import parse_selector
from ..._kube.objects import Ref, condition, is_deleting, labels_of
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.application import exact_digest, is_automated, with_short_status
from ..._model.cluster import Cluster
from ..._model.kinds import APPLICATION, APPLICATION_SET, PREVIEW
from .options import Rollout, check_held_by_waves


def select(session: Session, namespace: str, selector: str) -> dict[Ref, Object]:
    listed = session.client.list(APPLICATION, namespace, selector=selector, trim=with_short_status)
    return {APPLICATION.ref_of(one): one for one in listed if not is_deleting(one) and PREVIEW not in labels_of(one)}


def by_cluster(applications: Mapping[Ref, Object], clusters: Sequence[Cluster]) -> dict[str, list[Ref]]:
    """Under "" where the destination is not registered."""
    names = {cluster.name: cluster.title for cluster in clusters if cluster.name}
    servers = {cluster.server: cluster.title for cluster in clusters}

    def home(ref: Ref) -> str:
        name, server = (text_at(applications[ref], "spec", "destination", key) for key in ("name", "server"))
        return names.get(name, "") if name else servers.get(server.rstrip("/"), "")

    return grouped(applications, home)


def as_it_is(ref: Ref, seen: Object) -> Resource:
    """A goal that writes nothing, and fails for another spec than the one that the waves were planned with."""
    return Resource(ref, adjust=(partial(_check_unchanged, ref, exact_digest(seen["spec"])),))


def _check_unchanged(ref: Ref, digest: str, current: Object | None, wanted: Object) -> None:
    if current is None or exact_digest(current["spec"]) != digest:
        raise Failure(f"{ref} was {'changed' if current else 'deleted'} during the rollout. Run it again.")


def await_sets(session: Session, namespace: str, rollout: Rollout) -> None:
    """A set that was just written has not passed that on yet, and the rollout would release its earlier template."""
    if rollout.existing and not session.check_mode:
        home = rollout.app_namespace or namespace
        chosen = session.client.list(APPLICATION, home, selector=rollout.existing, metadata_only=True)
        owners = set(map(generating_set, chosen))
        sets = [ref for ref, one in _sets(session, home).items() if ref in owners or _may_add(one, rollout.existing)]
        changes = [Change(ref, None, None, changed=False) for ref in sets]
        wait_generated(session, Deadline(rollout.waves[0].wait_timeout), changes)


def _may_add(applicationset: Object, selector: str) -> bool:
    """A label with a template counts only while the set is new, so that another team's broken set holds nobody up."""
    labels = labels_of(dig(applicationset, "spec", "template"))
    is_new = condition(applicationset, "ResourcesUpToDate") is None and not condition(applicationset, "ErrorOccurred")
    wanted = parse_selector(selector).requirements
    return any(not one.negated for one in wanted) and all(
        one.holds(labels) or (is_new and "{{" in str(labels.get(one.key))) for one in wanted
    )


def _sets(session: Session, namespace: str | None) -> dict[Ref, Object]:
    listed = session.client.list(APPLICATION_SET, namespace)
    return {APPLICATION_SET.ref_of(one): one for one in listed if not is_deleting(one)}


def rolling_sets(session: Session, applications: Iterable[Object]) -> set[Ref]:
    """Those of their sets that start syncs of their own."""
    owners = {owner for one in applications if (owner := generating_set(one))}
    sets = {ref: one for home in {ref.namespace for ref in owners} for ref, one in _sets(session, home).items()}
    return {ref for ref in owners if dig(sets.get(ref), "spec", "strategy", "type") == "RollingSync"}


def check_left_to_waves(session: Session, applications: Mapping[Ref, Object]) -> None:
    rolling = rolling_sets(session, applications.values())
    names: dict[str, list[str]] = {}
    for ref, application in applications.items():
        if problem := _way_past(ref, application, rolling):
            names.setdefault(problem, []).append(ref.name)
    if errors := [f"{listing(sorted(own), 3)}: {problem}" for problem, own in names.items()]:
        raise Failure(summary(errors), errors=errors)


def _way_past(ref: Ref, application: Object, rolling: set[Ref]) -> str | None:
    owner = generating_set(application)
    if owner in rolling:
        return f"{owner} syncs them itself, past the waves, because it has RollingSync. Remove its 'spec.strategy'."
    if is_automated(dig(application, "spec", "syncPolicy")):
        parents = [f"the source of the Application {name}" for home, name in tracking_names(ref, application)]
        place = f"the template of {owner}" if owner else parents[0] if parents else "their specs"
        return (
            "Auto-sync would bring a new commit or spec to all clusters at once, past the waves. "
            f"Remove 'syncPolicy.automated' from {place}."
        )
    try:
        check_held_by_waves(application["spec"])
    except InvalidInput as error:
        return str(error)
    return None
