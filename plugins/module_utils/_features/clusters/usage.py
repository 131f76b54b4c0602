"""The Applications that an edit or a removal of clusters would break, redirect or delete."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..._apps.deletion import (
    Consent,
    Forecast,
    Losses,
    check_consent,
    check_limit,
    instance_applications,
    is_same_cluster,
    list_applicationsets,
)
from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object
from ..._base.files import compact_json
from ..._kube.kinds import SECRET
from ..._kube.objects import PREFIX, Ref, annotations_of
from ..._kube.session import Session
from ..._model.cluster import IN_CLUSTER, Cluster, cluster_of
from ..._model.kinds import LOCAL_SERVER
from .plan import Registration, read_hub
from .secret import ClusterSecret

# By the id of each plan.
Dropped = Mapping[int, Losses]
# What each Secret becomes.
_Writes = dict[Ref, "Object | None"]


def check_usage(session: Session, plans: Sequence[Registration]) -> Dropped:
    """All items together, since a set sees all their writes. Returns what each makes sets delete."""
    dropped: dict[int, Losses] = {}
    for namespace in dict.fromkeys(plan.namespace for plan in plans):
        changing = [(plan, writes) for plan in plans if plan.namespace == namespace and (writes := _writes(plan))]
        if changing:
            dropped |= _check(session, namespace, changing)
    return dropped


def check_facts(session: Session, plan: Registration, facts: Mapping[str, str | None]) -> None:
    """Sets can select by the facts too, which only the cluster itself tells."""
    stored = annotations_of(plan.secret)
    if plan.secret and any(stored.get(key) != value for key, value in facts.items()) and _facts_count(session, plan):
        goal = ClusterSecret(plan, annotations=facts)
        losses = _losses(session, plan.namespace, [(plan, {goal.ref: goal.wanted(plan.secret)})])
        check_consent(losses, plan.namespace, _consent(plan), f"A new version or other fact of '{plan.after.name}'")


def _facts_count(session: Session, plan: Registration) -> bool:
    def read() -> bool:
        try:
            sets = list_applicationsets(session, plan.namespace)
        except Forbidden:
            return False
        return any(PREFIX in compact_json(obj["spec"]) for obj in sets)

    return session.once((_facts_count, plan.namespace), read)


def _writes(plan: Registration) -> _Writes:
    if plan.item["state"] == "absent":
        return dict.fromkeys(map(SECRET.ref_of, plan.secrets))
    goal = ClusterSecret(plan)
    wanted = goal.wanted(plan.secret)
    return {} if is_same_cluster(plan.secret, wanted) else {goal.ref: wanted}


def _consent(plan: Registration) -> Consent:
    return Consent(plan.item["cascade"], plan.item["max_deletions"], plan.item["allow_in_use"])


def _check(session: Session, namespace: str, changing: list[tuple[Registration, _Writes]]) -> Dropped:
    cut_off = _cut_off(session, namespace, changing)
    losses = _losses(session, namespace, changing)
    by_secret = {ref.name: plan for plan, writes in changing for ref in writes}
    dropped: dict[int, Losses] = defaultdict(dict)
    for ref, loss in losses.items():
        blamed = [by_secret[name] for name in loss.clusters if name in by_secret] or by_secret.values()
        for plan in blamed:
            dropped[id(plan)][ref] = loss
    for plan, _writes_of_plan in changing:
        # Argo CD deletes no workloads in a cluster that it no longer knows.
        reached = {ref: loss for ref, loss in dropped[id(plan)].items() if ref not in cut_off}
        action = "Removing" if plan.item["state"] == "absent" else "Changing"
        check_consent(reached, namespace, _consent(plan), f"{action} the cluster '{plan.after.name}'")
    check_limit(
        losses, namespace, Consent(max_deletions=max(plan.item["max_deletions"] for plan in by_secret.values()))
    )
    return dropped


def _losses(session: Session, namespace: str, changing: list[tuple[Registration, _Writes]]) -> Losses:
    secrets = read_hub(session, changing[0][0].item)[1].secrets
    forecast = session.once(Forecast, lambda: Forecast(session))
    try:
        return forecast.of_clusters(
            namespace, {ref: one for plan, writes in changing for ref, one in writes.items()}, secrets
        )
    except Forbidden as error:
        if all(plan.item["cascade"] or plan.before is None for plan, writes in changing):
            return {}
        raise Forbidden(f"{error} It is needed to see what sets would delete; 'cascade: true' skips that.") from None


def _cut_off(session: Session, namespace: str, changing: list[tuple[Registration, _Writes]]) -> set[Ref]:
    """The Applications of clusters that are removed. Raises for any that lose their destination without consent."""
    secrets = {SECRET.ref_of(secret): secret for secret in read_hub(session, changing[0][0].item)[1].secrets}
    after = _registered(secrets | {ref: one for plan, writes in changing for ref, one in writes.items()})
    servers, names = {one.server for one in after}, defaultdict(set)
    for cluster in after:
        names[cluster.name].add(cluster.server)
    cut_off: set[Ref] = set()
    for plan, _writes_of_plan in changing:
        is_removal = plan.item["state"] == "absent"
        before = list(map(cluster_of, plan.secrets)) if is_removal else [plan.before] if plan.before else []
        lost = [one.server for one in before if one.server not in servers]
        # A name that two Secrets shared led nowhere, so the one that stays mends it.
        lost += [one.name for one in before if not (names[one.name] if is_removal else one.server in names[one.name])]
        users = sorted({ref for place in lost for ref in _users(session, namespace, plan).get(place, ())}, key=str)
        if users and not plan.item["allow_in_use"]:
            shown = sorted(ref.name_from(namespace) for ref in users)
            raise Failure(
                f"{'Removing' if is_removal else 'Renaming or moving'} the cluster '{before[0].name}' puts these "
                f"Applications at risk: {listing(shown, 20)}. Their destination would be gone or another. "
                "Move or delete them first, or set 'allow_in_use: true', which leaves their workloads where they are.",
                application_names=shown,
            )
        if users and is_removal:
            cut_off.update(users)
            session.warn(f"The workloads of {listing(ref.name for ref in users)} stay in '{before[0].name}'.")
    return cut_off


def _registered(secrets: Mapping[Ref, Object | None]) -> list[Cluster]:
    clusters = [cluster_of(secret) for secret in secrets.values() if secret]
    return clusters if any(one.server == LOCAL_SERVER for one in clusters) else [*clusters, IN_CLUSTER]


def _users(session: Session, namespace: str, plan: Registration) -> Mapping[str, list[Ref]]:
    """By the address or name of their destination."""

    def read() -> Mapping[str, list[Ref]]:
        users = defaultdict(list)
        # One that is being deleted still needs its cluster, to take its workloads along.
        for application in instance_applications(session, namespace):
            if place := application.server.rstrip("/") or application.cluster_name:
                users[place].append(application.ref)
        return users

    try:
        return session.once((_users, namespace), read)
    except Forbidden as error:
        if plan.item["allow_in_use"]:
            return {}
        raise Forbidden(
            f"{error} It is needed to see what uses the cluster; 'allow_in_use: true' skips that."
        ) from None
