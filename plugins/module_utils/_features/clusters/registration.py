"""A cluster's Secret on the hub: which one an item means, from one listing of them all, and what it becomes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..._base.errors import Conflict, Failure, listing, suggestion
from ..._base.fields import Object, clone, dig, same
from ..._base.files import compact_json
from ..._instance.discovery import instance_namespace
from ..._instance.registry import cluster_secrets
from ..._kube.connection import target_endpoint
from ..._kube.endpoint import Endpoint, server_url
from ..._kube.goals import Resource, Rules
from ..._kube.kinds import SECRET
from ..._kube.merge import merge
from ..._kube.names import clean_annotations, clean_labels
from ..._kube.objects import Ref, decoded, encoded, labels_of
from ..._kube.session import Session
from ..._model.cluster import (
    IN_CLUSTER,
    TLS,
    Claims,
    Cluster,
    check_proxy,
    claims_of,
    cluster_of,
    parse_config,
    planned_cluster,
)
from ..._model.kinds import LOCAL_NAME, LOCAL_SERVER, MANAGED_BY, SECRET_TYPE, cluster_secret_name, fnv32
from .options import ClusterOptions

_NO_AUTH: Object = {
    **dict.fromkeys(("username", "password", "bearerToken", "awsAuthConfig", "execProviderConfig")),
    TLS: {"certData": None, "keyData": None},
}


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    item: ClusterOptions
    namespace: str
    # Where Argo CD reaches the cluster. Empty when removing a name that is not registered.
    server: str
    # Where this task reaches it.
    target: Endpoint | None
    # One at most, except for a removal, which also takes duplicates.
    secrets: Sequence[Object]
    # All cluster Secrets in the namespace.
    index: _Index

    @property
    def is_removal(self) -> bool:
        return self.item.state == "absent"

    @property
    def is_known(self) -> bool:
        """Whether Argo CD has the cluster at this address already."""
        return self.before is not None and self.before.server == self.server

    @property
    def is_usable(self) -> bool:
        """Whether it also can read what is stored for it."""
        return self.before is not None and self.is_known and not self.before.hidden

    @property
    def changes_namespaces(self) -> bool:
        return self.before is not None and set(self.before.namespaces) != set(self.after.namespaces)

    @property
    def server_stays(self) -> bool:
        """Whether another Secret still registers the address after a removal."""
        return bool(self.server) and len(self.index.by_server.get(self.server, ())) > len(self.secrets)

    @property
    def secret(self) -> Object | None:
        return self.secrets[0] if self.secrets else None

    @property
    def ref(self) -> Ref:
        if self.secret:
            return SECRET.ref_of(self.secret)
        name = cluster_secret_name(self.server)
        # A Secret keeps its name when its cluster moves to another address.
        return SECRET.ref(f"{name}-{fnv32(self.name)}" if name in self.index.taken else name, self.namespace)

    @property
    def name(self) -> str:
        return self.after.name

    @cached_property
    def token(self) -> str:
        return stored_token(self.secret)

    @cached_property
    def claims(self) -> Claims:
        return claims_of(self.token)

    @cached_property
    def before(self) -> Cluster | None:
        if self.secret:
            return cluster_of(self.secret)
        return IN_CLUSTER if self.server == LOCAL_SERVER else None

    @cached_property
    def after(self) -> Cluster:
        return planned_cluster(self.item, self.server or (self.before.server if self.before else ""), self.before)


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


def read_hub(session: Session, item: ClusterOptions) -> tuple[str, _Index]:
    namespace = instance_namespace(session, item)
    return namespace, session.once((_Index, namespace), lambda: _Index(cluster_secrets(session, namespace)))


def registration_for(session: Session, item: ClusterOptions) -> Registration:
    target = target_endpoint(item.target, session.options, session.runtime) if item.target else None
    namespace, index = read_hub(session, item)
    server = server_url(item.server, "'server'") if item.server else target.server if target else ""
    named = index.by_name.get(item.name, [])
    if not server and not named and item.name == LOCAL_NAME:
        server = LOCAL_SERVER
    at_server = index.by_server.get(server, []) if server else []
    if item.state == "absent":
        return Registration(item, namespace, server, target, _to_remove(session, item, named, at_server), index)
    if not server and not named:
        hint = suggestion(item.name or "", filter(None, index.by_name))
        raise Failure(f"No cluster '{item.name}' is registered. Give 'target' or 'server' to add it. {hint}".strip())
    secrets = _to_keep(item, server, named, at_server)
    server = server or cluster_of(secrets[0]).server
    if not server:
        raise Failure(f"The Secret of the cluster '{item.name}' has no address. Give 'target' or 'server'.")
    return Registration(item, namespace, server, target, secrets, index)


def _to_keep(item: ClusterOptions, server: str, named: list[Object], at_server: list[Object]) -> list[Object]:
    secrets = at_server or named
    if len(secrets) > 1:
        names = listing(secret["metadata"]["name"] for secret in secrets)
        raise Failure(
            f"The Secrets {names} all register {server if at_server else item.name}, "
            "so Argo CD cannot tell which one counts. Delete all but one."
        )
    if others := [secret for secret in named if secret is not secrets[0]]:
        raise Failure(
            f"{server} is registered as '{cluster_of(secrets[0]).name}', and the name '{item.name}' belongs to "
            f"{cluster_of(others[0]).server}. Check 'name', 'target' and 'server', or remove one of the two first."
        )
    return secrets


def _to_remove(session: Session, item: ClusterOptions, named: list[Object], at_server: list[Object]) -> list[Object]:
    if item.name is None or (item.name == LOCAL_NAME and not named):
        return at_server
    if both := [secret for secret in named if secret in at_server]:
        return both
    servers = sorted({cluster_of(secret).server for secret in named})
    if named and (at_server or item.server or len(servers) > 1):
        raise Failure(
            f"The name '{item.name}' is registered for {listing(servers)}, and the task does not single that "
            "out. Check 'name', 'target' and 'server'."
        )
    if at_server:
        session.warn(f"No cluster is called '{item.name}'. '{cluster_of(at_server[0]).name}' at its address stays.")
    return named


class Overtaken(Conflict):
    """Another run stored or removed credentials since this one read them."""

    def __init__(self, ref: Ref) -> None:
        super().__init__(f"Something else keeps changing the credentials in {ref}. Run the task again.")


def stored_config(secret: Object | None) -> Object:
    return parse_config(decoded(secret).get("config", ""))[0]


def stored_token(secret: Object | None) -> str:
    return str(stored_config(secret).get("bearerToken") or "")


@dataclass(frozen=True)
class ClusterSecret:
    registration: Registration
    # Empty to keep the stored login.
    auth: Object = field(default_factory=dict, repr=False)
    trust: Object = field(default_factory=dict)
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)

    @property
    def ref(self) -> Ref:
        return self.registration.ref

    def wanted(self, current: Object | None) -> Object:
        item, server, planned = self.registration.item, self.registration.server, self.registration.secret
        if current and not planned and cluster_of(current).server != server:
            raise Failure(f"{self.ref} exists but is not for {server}. Rename or delete it.")
        config = self._config(current)
        if current and SECRET_TYPE in labels_of(current) and self.auth:
            expected = (stored_config(planned).get("bearerToken"), config.get("bearerToken"))
            if stored_config(current).get("bearerToken") not in expected:
                raise Overtaken(self.ref)
        if planned and not current:
            raise Overtaken(self.ref)
        data = self._data(current)
        if not current or cluster_of(current).hidden or not same(_essence(config), _essence(stored_config(current))):
            data["config"] = compact_json(config)
        labels = {**clean_labels(item.labels), SECRET_TYPE: "cluster"}
        annotations = {**({} if current else MANAGED_BY), **self.annotations, **clean_annotations(item.annotations)}
        return Resource(self.ref, {"data": encoded(data)}, labels, annotations).wanted(current)

    def _config(self, current: Object | None) -> Object:
        # What was meant for one address is never sent to another.
        moved = current is not None and cluster_of(current).server != self.registration.server
        config = {} if moved else stored_config(current)
        config = _with_trust(_with_auth(config, self.auth) if self.auth else config, self.trust)
        proxy = self.registration.item.cluster_proxy
        if proxy is None:
            proxy = stored_config(current).get("proxyUrl")
        elif proxy:
            proxy = check_proxy(proxy, "'cluster_proxy'")
        return merge(config, {"proxyUrl": proxy or None})

    def _data(self, current: Object | None) -> dict[str, str | None]:
        """Only the keys whose meaning changes, so that another tool's spelling of the same stays."""
        before = cluster_of(current or self.ref.blank())
        after = planned_cluster(self.registration.item, self.registration.server, before)
        data: dict[str, str | None] = {}
        if after.server != before.server:
            data["server"] = after.server
        if after.name != before.name:
            data["name"] = after.name
        if set(after.namespaces) != set(before.namespaces):
            data["namespaces"] = ",".join(after.namespaces) or None
        if after.cluster_resources != before.cluster_resources:
            data["clusterResources"] = "true" if after.cluster_resources else None
        if after.project != before.project:
            data["project"] = after.project
        if after.shard != before.shard:
            data["shard"] = None if after.shard is None else str(after.shard)
        return data


def _essence(config: Object) -> Object:
    """Without the empty values that Argo CD adds or drops when it writes."""
    inner = {key: _essence(value) if isinstance(value, dict) else value for key, value in config.items()}
    return {key: value for key, value in inner.items() if value}


def _with_auth(config: Object, auth: Object) -> Object:
    """One login replaces another whole, or the old one could outrank it."""
    changed = merge(clone(config), _NO_AUTH)
    return {**changed, **clone(auth), TLS: {**dig(changed, TLS, default={}), **auth.get(TLS, {})}}


def _with_trust(config: Object, trust: Object) -> Object:
    """Argo CD refuses a CA beside `insecure`."""
    tls = merge({"insecure": False, **dig(config, TLS, default={})}, trust)
    if tls["insecure"]:
        tls.pop("caData", None)
    return {**config, TLS: tls}
