"""Which registration each item means, worked out from one listing of the hub's Secrets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._base.errors import Failure, listing, suggestion
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._instance.registry import cluster_secrets
from ..._kube.connection import target_endpoint
from ..._kube.endpoint import Endpoint, server_url
from ..._kube.session import Session
from ..._model.cluster import IN_CLUSTER, Cluster, cluster_of, planned_cluster
from ..._model.kinds import LOCAL_NAME, LOCAL_SERVER

Item = Mapping[str, Any]


@dataclass(frozen=True)
class Registration:
    item: Item = field(repr=False)
    namespace: str
    # Where Argo CD reaches the cluster. Empty when removing a name that is not registered.
    server: str
    # Where this task reaches it.
    target: Endpoint | None
    # One at most, except for a removal, which also takes duplicates.
    secrets: tuple[Object, ...] = field(repr=False)
    # The names of all cluster Secrets in the namespace.
    taken: frozenset[str] = field(default=frozenset(), repr=False)
    # For a removal: another Secret still registers the same address.
    server_stays: bool = False

    @property
    def secret(self) -> Object | None:
        return self.secrets[0] if self.secrets else None

    @property
    def before(self) -> Cluster | None:
        if self.secret:
            return cluster_of(self.secret)
        return IN_CLUSTER if self.server == LOCAL_SERVER else None

    @property
    def after(self) -> Cluster:
        return planned_cluster(self.item, self.server, self.before)


class _Index:
    def __init__(self, secrets: list[Object]) -> None:
        self.secrets = secrets
        self.by_server: dict[str, list[Object]] = defaultdict(list)
        self.by_name: dict[str | None, list[Object]] = defaultdict(list)
        self.taken = frozenset(secret["metadata"]["name"] for secret in secrets)
        for secret in secrets:
            cluster = cluster_of(secret)
            self.by_server[cluster.server].append(secret)
            self.by_name[cluster.name].append(secret)


def read_hub(session: Session, item: Item) -> tuple[str, _Index]:
    namespace = instance_namespace(session, item)
    return namespace, session.once((_Index, namespace), lambda: _Index(cluster_secrets(session, namespace)))


def registration_for(session: Session, item: Item) -> Registration:
    target = item["target"] and target_endpoint(item["target"], session.options, session.runtime)
    namespace, index = read_hub(session, item)
    server = server_url(item["server"], "'server'") if item["server"] else target.server if target else ""
    named = index.by_name.get(item["name"], [])
    if not server and not named and item["name"] == LOCAL_NAME:
        server = LOCAL_SERVER
    at_server = index.by_server.get(server, []) if server else []
    if item["state"] == "absent":
        secrets = _to_remove(session, item, named, at_server)
        return Registration(item, namespace, server, target, tuple(secrets), server_stays=len(at_server) > len(secrets))
    if not server and not named:
        known = [name for name in index.by_name if name]
        hint = suggestion(item["name"], known)
        raise Failure(f"No cluster '{item['name']}' is registered. Give 'target' or 'server' to add it. {hint}".strip())
    secrets = _to_keep(item, server, named, at_server)
    server = server or cluster_of(secrets[0]).server
    if not server:
        raise Failure(f"The Secret of the cluster '{item['name']}' has no address. Give 'target' or 'server'.")
    return Registration(item, namespace, server, target, tuple(secrets), index.taken)


def _to_keep(item: Item, server: str, named: list[Object], at_server: list[Object]) -> list[Object]:
    secrets = at_server or named
    if len(secrets) > 1:
        raise Failure(
            f"The Secrets {_names(secrets)} all register {server if at_server else item['name']}, "
            "so Argo CD cannot tell which one counts. Delete all but one."
        )
    if others := [secret for secret in named if secret is not secrets[0]]:
        raise Failure(
            f"{server} is registered as '{cluster_of(secrets[0]).name}', and the name '{item['name']}' belongs to "
            f"{cluster_of(others[0]).server}. Check 'name', 'target' and 'server', or remove one of the two first."
        )
    return secrets


def _to_remove(session: Session, item: Item, named: list[Object], at_server: list[Object]) -> list[Object]:
    if item["name"] is None or (item["name"] == LOCAL_NAME and not named):
        return at_server
    if both := [secret for secret in named if secret in at_server]:
        return both
    servers = sorted({cluster_of(secret).server for secret in named})
    if named and (at_server or item["server"] or len(servers) > 1):
        raise Failure(
            f"The name '{item['name']}' is registered for {listing(servers)}, and the task does not single that "
            "out. Check 'name', 'target' and 'server'."
        )
    if at_server:
        session.warn(f"No cluster is called '{item['name']}'. '{cluster_of(at_server[0]).name}' at its address stays.")
    return named


def _names(secrets: list[Object]) -> str:
    return listing(secret["metadata"]["name"] for secret in secrets)
