"""A registration as its Secret on the hub."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..._kube.errors import Conflict, Failure
from ..._kube.fields import merge
from ..._kube.goals import Resource, Rules
from ..._kube.kinds import SECRET
from ..._kube.names import clean_annotations, clean_labels
from ..._kube.objects import Object, Ref, labels_of, same
from ..._kube.secrets import decoded, encoded
from ..._kube.text import compact_json
from ..kinds import SECRET_TYPE
from ..proxies import check_proxy
from ..secret_names import MANAGED_BY, cluster_secret_name, fnv32
from .config import parse_config
from .credentials import with_auth, with_trust
from .plan import Plan
from .registry import cluster_of, planned_cluster


class Overtaken(Conflict):
    """Another run stored or removed credentials since this one read them."""

    def __init__(self, ref: Ref) -> None:
        super().__init__(f"Something else keeps changing the credentials in {ref}. Run the task again.")


def stored_config(secret: Object | None) -> Object:
    return parse_config(decoded(secret).get("config", ""))[0]


def stored_token(secret: Object | None) -> str:
    return str(stored_config(secret).get("bearerToken") or "")


def secret_ref(plan: Plan) -> Ref:
    if plan.secret:
        return SECRET.ref_of(plan.secret)
    name = cluster_secret_name(plan.server)
    # A Secret keeps its name when its cluster moves to another address.
    return SECRET.ref(f"{name}-{fnv32(plan.after.name)}" if name in plan.taken else name, plan.namespace)


@dataclass(frozen=True)
class ClusterSecret:
    plan: Plan
    # Empty to keep the stored login.
    auth: Object = field(default_factory=dict, repr=False)
    trust: Object = field(default_factory=dict)
    annotations: Mapping[str, str | None] = field(default_factory=dict)
    rules: Rules = field(default_factory=Rules)

    @property
    def ref(self) -> Ref:
        return secret_ref(self.plan)

    def wanted(self, current: Object | None) -> Object:
        item = self.plan.item
        if current and not self.plan.secret and cluster_of(current).server != self.plan.server:
            raise Failure(f"{self.ref} exists but is not for {self.plan.server}. Rename or delete it.")
        config = self._config(current)
        if current and SECRET_TYPE in labels_of(current) and self.auth:
            planned, now = stored_config(self.plan.secret), stored_config(current)
            if now.get("bearerToken") not in (planned.get("bearerToken"), config.get("bearerToken")):
                raise Overtaken(self.ref)
        if self.plan.secret and not current:
            raise Overtaken(self.ref)
        data = self._data(current)
        if not current or cluster_of(current).hidden or not same(_essence(config), _essence(stored_config(current))):
            data["config"] = compact_json(config)
        labels = {**clean_labels(item["labels"]), SECRET_TYPE: "cluster"}
        annotations = {**({} if current else MANAGED_BY), **self.annotations, **clean_annotations(item["annotations"])}
        return Resource(self.ref, {"data": encoded(data)}, labels, annotations).wanted(current)

    def _config(self, current: Object | None) -> Object:
        # What was meant for one address is never sent to another.
        moved = current is not None and cluster_of(current).server != self.plan.server
        config = {} if moved else stored_config(current)
        config = with_trust(with_auth(config, self.auth) if self.auth else config, self.trust)
        proxy = self.plan.item["cluster_proxy"]
        if proxy is None:
            proxy = stored_config(current).get("proxyUrl")
        elif proxy:
            proxy = check_proxy(proxy, "'cluster_proxy'")
        return merge(config, {"proxyUrl": proxy or None})

    def _data(self, current: Object | None) -> dict[str, str | None]:
        """Only the keys whose meaning changes, so that another tool's spelling of the same stays."""
        before = cluster_of(current or self.ref.blank())
        after = planned_cluster(self.plan.item, self.plan.server, before)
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
