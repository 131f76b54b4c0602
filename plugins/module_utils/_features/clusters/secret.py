"""A registration as its Secret on the hub."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..._base.errors import Conflict, Failure, InvalidInput, listing
from ..._base.fields import Object, clone, dig, same, stated
from ..._base.files import compact_json
from ..._base.keys import check_key_pair, clean_certificates, clean_private_key, clean_token
from ..._kube.endpoint import Endpoint
from ..._kube.goals import Resource, Rules
from ..._kube.kinds import SECRET
from ..._kube.merge import merge
from ..._kube.names import as_text, clean_annotations, clean_labels
from ..._kube.objects import Ref, decoded, encoded, labels_of
from ..._model.cluster import TLS, check_proxy, cluster_of, parse_config, planned_cluster
from ..._model.kinds import MANAGED_BY, SECRET_TYPE, cluster_secret_name, fnv32
from .plan import Registration

Credentials: TypeAlias = "Mapping[str, Any] | None"

_NO_AUTH: Object = {
    **dict.fromkeys(("username", "password", "bearerToken", "awsAuthConfig", "execProviderConfig")),
    TLS: {"certData": None, "keyData": None},
}


class Overtaken(Conflict):
    """Another run stored or removed credentials since this one read them."""

    def __init__(self, ref: Ref) -> None:
        super().__init__(f"Something else keeps changing the credentials in {ref}. Run the task again.")


def stored_config(secret: Object | None) -> Object:
    return parse_config(decoded(secret).get("config", ""))[0]


def stored_token(secret: Object | None) -> str:
    return str(stored_config(secret).get("bearerToken") or "")


def secret_ref(plan: Registration) -> Ref:
    if plan.secret:
        return SECRET.ref_of(plan.secret)
    name = cluster_secret_name(plan.server)
    # A Secret keeps its name when its cluster moves to another address.
    return SECRET.ref(f"{name}-{fnv32(plan.after.name)}" if name in plan.taken else name, plan.namespace)


@dataclass(frozen=True)
class ClusterSecret:
    plan: Registration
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


def stated_auth(credentials: Credentials) -> Object:
    """The fields of `config` for the login that the option `credentials` holds. Empty if it holds none."""
    given = stated(**(credentials or {}))
    for first, second in (("username", "password"), ("client_cert", "client_key")):
        if (first in given) != (second in given):
            raise InvalidInput(f"'credentials.{first}' and 'credentials.{second}' go together. Set both or neither.")
    if len(logins := [key for key in ("bearer_token", "username", "aws", "exec") if key in given]) > 1:
        raise InvalidInput(f"'credentials' has {listing(logins)}, but Argo CD would use only one. Keep one.")
    auth: Object = {}
    if "bearer_token" in given:
        auth["bearerToken"] = clean_token(given["bearer_token"], "'credentials.bearer_token'")
    if "username" in given:
        auth.update(username=given["username"], password=given["password"].strip("\r\n"))
        if not all(auth.values()):
            raise InvalidInput("'credentials.username' or 'credentials.password' is empty. Check its variable.")
    if "aws" in given:
        aws = given["aws"]
        auth["awsAuthConfig"] = stated(clusterName=aws["cluster_name"], roleARN=aws["role_arn"], profile=aws["profile"])
    if "exec" in given:
        auth["execProviderConfig"] = _exec_provider(given["exec"])
    if "client_cert" in given:
        certificates = clean_certificates(given["client_cert"], "'credentials.client_cert'")
        private_key = clean_private_key(given["client_key"], "'credentials.client_key'")
        check_key_pair(certificates, private_key, "'credentials.client_cert'", "'credentials.client_key'")
        auth[TLS] = {"certData": _base64(certificates), "keyData": _base64(private_key)}
    return auth


def _exec_provider(plugin: Mapping[str, Any]) -> Object:
    env = {name: as_text(value, f"credentials.exec.env.{name}") for name, value in (plugin["env"] or {}).items()}
    return stated(
        command=plugin["command"],
        args=plugin["args"] or None,
        env=env or None,
        apiVersion=plugin["api_version"],
        installHint=plugin["install_hint"],
        provideClusterInfo=plugin["provide_cluster_info"] or None,
        config=plugin["config"],
    )


def stated_trust(credentials: Credentials) -> Object:
    """Changes to `tlsClientConfig`. Null removes its key."""
    given = stated(**(credentials or {}))
    trust: Object = {}
    if "ca_cert" in given:
        pem = given["ca_cert"] and clean_certificates(given["ca_cert"], "'credentials.ca_cert'")
        trust.update({"caData": _base64(pem), "insecure": False} if pem else {"caData": None})
    if "validate_certs" in given:
        trust["insecure"] = not given["validate_certs"]
    if "server_name" in given:
        trust["serverName"] = given["server_name"].strip() or None
    return trust


def trust_of(endpoint: Endpoint, server: str) -> Object:
    """What the target's connection says. Its TLS name belongs to its own address."""
    trust = {"insecure": not endpoint.verify, "caData": endpoint.ca_pem and _base64(endpoint.ca_pem)}
    if endpoint.server == server:
        return {**trust, "serverName": endpoint.server_name}
    # That a tunnel or a proxy needs no CA says nothing of the address behind it.
    return stated(**trust)


def with_auth(config: Object, auth: Object) -> Object:
    """One login replaces another whole, or the old one could outrank it."""
    changed = merge(clone(config), _NO_AUTH)
    return {**changed, **clone(auth), TLS: {**dig(changed, TLS, default={}), **auth.get(TLS, {})}}


def with_trust(config: Object, trust: Object) -> Object:
    """Argo CD refuses a CA beside `insecure`."""
    tls = merge({"insecure": False, **dig(config, TLS, default={})}, trust)
    if tls["insecure"]:
        tls.pop("caData", None)
    return {**config, TLS: tls}


def _base64(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
