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
from ..._model.cluster import IN_CLUSTER, cluster_of
from ..._model.kinds import LOCAL_SERVER
from .registration import ClusterSecret, Registration

Dropped = Mapping[Registration, Losses]
# What each Secret becomes.
_Writes = dict[Ref, Object | None]  # pylint: disable=unsupported-binary-operation


def check_usage(session: Session, registrations: Sequence[Registration]) -> Dropped:
    """All items together, since a set sees all their writes. Returns what each makes sets delete."""
    dropped: dict[Registration, Losses] = {}
    for namespace in dict.fromkeys(registration.namespace for registration in registrations):
        changing = {one: writes for one in registrations if one.namespace == namespace and (writes := _writes(one))}
        _check_owners(session, changing)
        if changing:
            dropped |= _check(session, namespace, changing)
    return dropped


def _check_owners(session: Session, changing: Mapping[Registration, _Writes]) -> None:
    """Now, since a registration writes to its cluster before it writes the Secret."""
    for registration, writes in changing.items():
        for secret in () if registration.item.ignore_owner else registration.secrets:
            if (ref := SECRET.ref_of(secret)) in writes:
                session.permits(ref, secret, writes[ref])


def check_facts(session: Session, registration: Registration, facts: Mapping[str, str | None]) -> None:
    """Sets can select by the facts too, which only the cluster itself tells."""
    secret, namespace = registration.secret, registration.namespace
    are_new = secret and any(annotations_of(secret).get(key) != value for key, value in facts.items())
    if are_new and session.once((_facts_count, namespace), lambda: _facts_count(session, namespace)):
        goal = ClusterSecret(registration, annotations=facts)
        losses = _losses(session, namespace, {registration: {goal.ref: goal.wanted(secret)}})
        cause = f"A new version or other fact of '{registration.name}'"
        check_consent(losses, namespace, _consent(registration), cause)


def _facts_count(session: Session, namespace: str) -> bool:
    try:
        return any(PREFIX in compact_json(obj["spec"]) for obj in list_applicationsets(session, namespace))
    except Forbidden:
        return False


def _writes(registration: Registration) -> _Writes:
    if registration.is_removal:
        return dict.fromkeys(map(SECRET.ref_of, registration.secrets))
    goal = ClusterSecret(registration)
    wanted = goal.wanted(registration.secret)
    return {} if is_same_cluster(registration.secret, wanted) else {goal.ref: wanted}


def _consent(registration: Registration) -> Consent:
    return Consent(registration.item.cascade, registration.item.max_deletions, registration.item.allow_in_use)


def _check(session: Session, namespace: str, changing: dict[Registration, _Writes]) -> Dropped:
    cut_off = _cut_off(session, namespace, changing)
    losses = _losses(session, namespace, changing)
    by_secret = {ref.name: registration for registration, writes in changing.items() for ref in writes}
    dropped: dict[Registration, Losses] = defaultdict(dict)
    for ref, loss in losses.items():
        blamed = [by_secret[name] for name in loss.clusters if name in by_secret] or by_secret.values()
        for registration in blamed:
            dropped[registration][ref] = loss
    for registration in changing:
        # Argo CD deletes no workloads in a cluster that it no longer knows.
        reached = {ref: loss for ref, loss in dropped[registration].items() if ref not in cut_off}
        action = "Removing" if registration.is_removal else "Changing"
        check_consent(reached, namespace, _consent(registration), f"{action} the cluster '{registration.name}'")
    check_limit(losses, namespace, Consent(max_deletions=max(one.item.max_deletions for one in by_secret.values())))
    return dropped


def _losses(session: Session, namespace: str, changing: dict[Registration, _Writes]) -> Losses:
    forecast = session.once(Forecast, lambda: Forecast(session))
    try:
        return forecast.of_clusters(namespace, _together(changing), next(iter(changing)).index.secrets)
    except Forbidden as error:
        if all(registration.item.cascade or registration.before is None for registration in changing):
            return {}
        raise Forbidden(f"{error} It is needed to see what sets would delete; 'cascade: true' skips that.") from None


def _cut_off(session: Session, namespace: str, changing: dict[Registration, _Writes]) -> set[Ref]:
    """The Applications of clusters that are removed. Raises for any that lose their destination without consent."""
    secrets = {SECRET.ref_of(secret): secret for secret in next(iter(changing)).index.secrets}
    after = [cluster_of(secret) for secret in {**secrets, **_together(changing)}.values() if secret]
    if not any(one.server == LOCAL_SERVER for one in after):
        after.append(IN_CLUSTER)
    servers, names = {one.server for one in after}, defaultdict(set)
    for cluster in after:
        names[cluster.name].add(cluster.server)
    cut_off: set[Ref] = set()
    for registration in changing:
        is_removal = registration.is_removal
        before = list(map(cluster_of, registration.secrets) if is_removal else filter(None, [registration.before]))
        lost = [one.server for one in before if one.server not in servers]
        # A name that two Secrets shared led nowhere, so the one that stays repairs it.
        lost += [one.name for one in before if not (names[one.name] if is_removal else one.server in names[one.name])]
        users = sorted({ref for place in lost for ref in _users(session, registration).get(place, ())}, key=str)
        if users and not registration.item.allow_in_use:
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


def _together(changing: dict[Registration, _Writes]) -> _Writes:
    return {ref: secret for writes in changing.values() for ref, secret in writes.items()}


def _users(session: Session, registration: Registration) -> Mapping[str, list[Ref]]:
    """By the address or name of their destination."""

    def read() -> Mapping[str, list[Ref]]:
        users = defaultdict(list)
        # One that is being deleted still needs its cluster, to take its workloads along.
        for application in instance_applications(session, registration.namespace):
            if place := application.server.rstrip("/") or application.cluster_name:
                users[place].append(application.ref)
        return users

    try:
        return session.once((_users, registration.namespace), read)
    except Forbidden as error:
        if registration.item.allow_in_use:
            return {}
        reason = "It is needed to see what uses the cluster; 'allow_in_use: true' skips that."
        raise Forbidden(f"{error} {reason}") from None
