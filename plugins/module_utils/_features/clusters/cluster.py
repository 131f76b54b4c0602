"""The module `cluster`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..._apps.deletion import foreseen
from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._base.problems import Problems
from ..._base.threads import attempt_all
from ..._kube.connection import check_target
from ..._kube.endpoint import server_url
from ..._kube.goals import is_mark
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import PREFIX
from ..._kube.session import Session
from ..._model.cluster import check_cluster_fields, check_proxy, cluster_of
from ..._model.kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE
from .cluster_info import described
from .options import ClusterOptions, stated_auth, stated_trust
from .register import register, unregister
from .registration import Registration, read_hub, registration_for
from .usage import Dropped, check_usage

# Each talks to another server, and may be waiting for one that is down.
_WORKERS = 16

_SHORTEST_TTL = 600
_LONGEST_TTL = 2**32
_ISSUING = ("service_account", "system_namespace", "token_ttl", "renew_before")


def ensure_clusters(session: Session, items: list[ClusterOptions]) -> list[Object | Failure]:
    """Trouble with the hub or a risk to Applications stops all items. Trouble with one cluster stops no other."""
    for item in items:
        read_hub(session, item)
    found = attempt_all(partial(registration_for, session), items, workers=1)
    registrations = [one for one in found if isinstance(one, Registration)]
    _check_distinct(registrations)
    return attempt_all(partial(_carry_out, session, check_usage(session, registrations)), found, _WORKERS)


def _check_distinct(registrations: list[Registration]) -> None:
    first: dict[tuple[str, str], Registration] = {}
    for registration in registrations:
        own = "" if registration.server_stays else registration.server
        for server in [cluster_of(secret).server for secret in registration.secrets] + ([own] if own else []):
            other = first.setdefault((registration.namespace, server), registration)
            if other is not registration:
                raise InvalidInput(
                    f"The items '{other.name}' and '{registration.name}' both concern {server}. "
                    "Check their 'target' and 'server', and keep one item for each cluster."
                )


def _carry_out(session: Session, dropped: Dropped, registration: Registration | Failure) -> Object:
    if isinstance(registration, Failure):
        raise registration
    hub = replace(session.branch(), guard=None) if registration.item.ignore_owner else session.branch()
    try:
        secret = None
        if registration.is_removal:
            unregister(hub, registration)
        else:
            secret = register(hub, registration).after
        deleted = sorted(ref.name_from(registration.namespace) for ref in foreseen(hub, dropped.get(registration, {})))
        cluster = secret and described(cluster_of(secret))
        return {"changed": bool(hub.changes), "resource": secret, "cluster": cluster, "deleted": deleted}
    finally:
        session.changes.extend(hub.changes)


def cluster_label(item: ClusterOptions) -> str | None:
    """What an item is called in results, before anything is read."""
    target = item.target or {}
    context = None if target.get("kubeconfig") else target.get("context")
    return item.name or item.server or target.get("host") or context


def check_cluster(item: ClusterOptions) -> None:
    with Problems() as problems:
        name, target = item.name, item.target
        problems.check(check_cluster_fields, item)
        if name is None and item.server is None and target is None:
            problems.add("Nothing names a cluster. Give 'name', with 'target' or 'server' to register it.")
        server = None if item.server is None else problems.check(server_url, item.server, "'server'")
        if target is not None:
            problems.check(check_target, target)
        if name == LOCAL_NAME and server != LOCAL_SERVER and (server or target):
            problems.add(f"The name '{LOCAL_NAME}' belongs to {LOCAL_SERVER}. Choose another, or set that 'server'.")
        problems.check(clean_labels, item.labels)
        problems.check(clean_annotations, item.annotations)
        problems.check(_check_metadata, item)
        problems.check(_check_issuing, item)
        problems.check(stated_trust, item)
        if item.cluster_proxy:
            problems.check(check_proxy, item.cluster_proxy, "'cluster_proxy'")


def _check_metadata(item: ClusterOptions) -> None:
    for key in (*(item.labels or {}), *(item.annotations or {})):
        if key == SECRET_TYPE or (key.startswith(PREFIX) and not is_mark(key)):
            raise InvalidInput(f"'{key}' is set by this module. Remove it from 'labels' and 'annotations'.")


def _check_issuing(item: ClusterOptions) -> None:
    with Problems() as problems:
        given = stated_auth(item)
        stated = [key for key in _ISSUING if getattr(item, key)] + (["rotate"] if item.rotate == "always" else [])
        if stated and item.state == "present" and (given or item.target is None):
            remedy = "drop the login in 'credentials'" if given else "add 'target'"
            problems.add(f"'{stated[0]}' is about a token that this task issues. Remove it, or {remedy}.")
        if item.service_account:
            problems.check(check_name, item.service_account, "'service_account'")
        if item.system_namespace is not None:
            problems.check(check_namespace, item.system_namespace, "'system_namespace'")
        if item.token_ttl and not _SHORTEST_TTL <= item.token_ttl <= _LONGEST_TTL:
            problems.add(f"'token_ttl' must be from {_SHORTEST_TTL} to {_LONGEST_TTL} seconds, or 0 for no expiry.")
        if (item.renew_before or 0) < 0:
            problems.add("'renew_before' cannot be negative.")
