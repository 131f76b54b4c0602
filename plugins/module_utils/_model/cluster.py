"""A cluster as its Secret registers it, read as strictly as Argo CD does."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import Any

from .._base.errors import InvalidInput
from .._base.fields import Object, dig, stated, text_at
from .._base.keys import jwt_claims
from .._base.problems import Problems
from .._kube.endpoint import Endpoint, Identity, is_address, server_url
from .._kube.merge import merge
from .._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from .._kube.objects import LAST_APPLIED, PREFIX, annotations_of, decoded, labels_of
from .._task.options import Labelled, Stateful, build, option
from .kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE

# Each fact, and the annotation that records it.
FACTS = {
    "infra_id": f"{PREFIX}infra-id",
    "platform": f"{PREFIX}platform",
    "version": f"{PREFIX}version",
    "kubernetes_version": f"{PREFIX}kubernetes-version",
    "apps_domain": f"{PREFIX}apps-domain",
}
# Argo CD leaves these out too. The first can hold the credentials.
_SYSTEM_ANNOTATIONS = (LAST_APPLIED, "managed-by")

# On the hub's Secret, where the account is someone else's to look after.
EXISTING_ACCOUNT = f"{PREFIX}service-account"

MANAGER = "argocd-manager"

TLS = "tlsClientConfig"

# `bytes` stands for base64 text, and the key "*" for any key.
_SHAPE: Object = {
    "username": str,
    "password": str,
    "bearerToken": str,
    "proxyUrl": str,
    "disableCompression": bool,
    TLS: {"insecure": bool, "serverName": str, "caData": bytes, "certData": bytes, "keyData": bytes},
    "awsAuthConfig": {"clusterName": str, "roleARN": str, "profile": str},
    "execProviderConfig": {
        "command": str,
        "args": [str],
        "env": {"*": str},
        "apiVersion": str,
        "installHint": str,
        "provideClusterInfo": bool,
    },
}
_WORDS = {str: "text", bool: "true or false", bytes: "base64 text"}

_ACCOUNT_PREFIX = "system:serviceaccount:"
_LEGACY = "kubernetes.io/serviceaccount/"
_YEAR_10000 = 253402300800


@dataclass(frozen=True)
class Cluster:
    """It holds no credentials."""

    name: str
    server: str
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    # Empty means all.
    namespaces: tuple[str, ...] = ()
    cluster_resources: bool = False
    project: str | None = None
    shard: int | None = None
    # Those of FACTS that are recorded.
    facts: Mapping[str, str] = field(default_factory=dict)
    # aws, exec, token, basic, certificate or none.
    auth: str = "none"
    token_expiry: datetime | None = None
    # None for the implicit in-cluster, and for a cluster that is only planned.
    secret_name: str | None = None
    # Why Argo CD does not see it.
    hidden: str | None = None
    # Only an item of the module `cluster` so far, so its facts may still come.
    planned: bool = False

    @property
    def title(self) -> str:
        """A registration need not have a name."""
        return self.name or self.server


IN_CLUSTER = Cluster(LOCAL_NAME, LOCAL_SERVER)


def with_in_cluster(clusters: list[Cluster], *, enabled: bool) -> list[Cluster]:
    """The registered clusters and the built-in one, sorted by name."""
    if not any(cluster.server == LOCAL_SERVER and not cluster.hidden for cluster in clusters):
        clusters = [*clusters, IN_CLUSTER]
    if not enabled:
        reason = "the setting cluster.inClusterEnabled is false"
        clusters = [replace(one, hidden=reason) if one.server == LOCAL_SERVER else one for one in clusters]
    return sorted(clusters, key=lambda cluster: (cluster.name, cluster.server))


def cluster_of(secret: Object) -> Cluster:
    data = decoded(secret)
    config, problem = parse_config(data.get("config", ""))
    annotations = {key: value for key, value in annotations_of(secret).items() if key not in _SYSTEM_ANNOTATIONS}
    server, shard, auth = data.get("server", "").rstrip("/"), data.get("shard", ""), auth_of(config)
    expires = claims_of(config["bearerToken"]).expires if auth == "token" else None
    return Cluster(
        name=data.get("name", ""),
        server=server,
        labels={key: value for key, value in labels_of(secret).items() if key != SECRET_TYPE},
        annotations=annotations,
        namespaces=tuple(name.strip() for name in data.get("namespaces", "").split(",") if name.strip()),
        cluster_resources=data.get("clusterResources") == "true",
        project=data.get("project") or None,
        shard=int(shard) if re.fullmatch(r"[-+]?[0-9]{1,18}", shard) else None,
        facts={fact: annotations[key] for fact, key in FACTS.items() if key in annotations},
        auth=auth,
        token_expiry=datetime.fromtimestamp(expires, timezone.utc) if expires else None,
        secret_name=secret["metadata"]["name"],
        hidden=problem or (None if server else "'server' is missing"),
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterFields(Labelled, Stateful):
    """The options of the module `cluster` that say what a `Cluster` becomes."""

    name: str | None = option(
        "The cluster's name in Argo CD. A new cluster without one is called by its address.",
        "Alone, it edits or removes a cluster that is registered.",
    )
    server: str | None = option(
        "The address at which Argo CD reaches the cluster, if that is not the target's.",
        "V(https://kubernetes.default.svc) is the hub, which needs neither O(target) nor O(credentials).",
    )
    namespaces: list[str] | None = option(
        "Limits Argo CD, and the rights that the account gets, to these namespaces. They must exist.",
        "An empty list means all, as for a new cluster.",
    )
    cluster_resources: bool | None = option(
        "With O(namespaces), whether Argo CD manages cluster-wide resources too.",
        "As with the CLI, it grants no right. The task warns while the account lacks them.",
    )
    project: str | None = option("The AppProject that the cluster belongs to. Empty text removes it.")
    shard: int | None = option("The number of the controller that serves the cluster. V(-1) lets Argo CD choose.")


def planned_cluster(item: ClusterFields, server: str, current: Cluster | None) -> Cluster:
    """What `item` will register at `server`. What it omits stays."""
    base = current or Cluster("", "", planned=True)
    return replace(
        base,
        name=item.name or base.name or (LOCAL_NAME if server == LOCAL_SERVER else server),
        server=server,
        labels=merge(dict(base.labels), clean_labels(item.labels)),
        annotations=merge(dict(base.annotations), clean_annotations(item.annotations)),
        namespaces=base.namespaces if item.namespaces is None else tuple(dict.fromkeys(item.namespaces)),
        cluster_resources=base.cluster_resources if item.cluster_resources is None else item.cluster_resources,
        project=base.project if item.project is None else item.project or None,
        shard=base.shard if item.shard is None else None if item.shard == -1 else item.shard,
    )


def cluster_item(secret: Object) -> Object:
    """The options that state a stored Secret, without its login, labels and annotations.

    Raises InvalidInput where the module would refuse them, or would change the Secret.
    """
    cluster, config = cluster_of(secret), parse_config(decoded(secret).get("config", ""))[0]
    if cluster.hidden:
        raise InvalidInput(f"Argo CD does not see it, since {cluster.hidden}.")
    if not cluster.name or server_url(cluster.server, "Its 'server'") != cluster.server:
        raise InvalidInput("A run would add a name, or the scheme of its address.")
    if cluster.name == LOCAL_NAME and cluster.server != LOCAL_SERVER:
        raise InvalidInput(f"The name '{LOCAL_NAME}' belongs to {LOCAL_SERVER}.")
    if dig(config, TLS, "insecure") and dig(config, TLS, "caData"):
        raise InvalidInput("Argo CD refuses its CA beside 'insecure'.")
    item = stated(
        name=cluster.name,
        server=cluster.server,
        namespaces=list(dict.fromkeys(cluster.namespaces)) or None,
        cluster_resources=cluster.cluster_resources or None,
        project=cluster.project,
        shard=None if cluster.shard == -1 else cluster.shard,
    )
    check_cluster_fields(build(ClusterFields, item))
    if (proxy := config.get("proxyUrl")) and check_proxy(proxy, "Its proxy") == proxy:
        item["cluster_proxy"] = proxy
    return item


def check_cluster_fields(item: ClusterFields) -> None:
    with Problems() as problems:
        name = item.name
        if name is not None and not (name and name == name.strip() and name.isprintable()):
            problems.add(f"'name' {name!r} is empty, or has a stray space or control character. Correct it.")
        for namespace in item.namespaces or ():
            if "*" in namespace:
                problems.add("Argo CD takes no patterns in 'namespaces'. List each one, or write [] for all.")
            else:
                problems.check(check_namespace, namespace, "'namespaces':")
        if item.project:
            problems.check(check_name, item.project, "'project'")
        if item.shard is not None and not -1 <= item.shard < 2**31:
            problems.add("'shard' must be a controller's number, from 0, or -1 to let Argo CD choose.")


def parse_config(text: str) -> tuple[Object, str | None]:
    """The config, or an empty one and why Argo CD cannot read it. The reason quotes no value."""
    try:
        config = json.loads(text or "null")
    except (ValueError, RecursionError):
        return {}, "'config' is not JSON"
    problem = _mismatch(config, _SHAPE, "config")
    return ({}, problem) if problem else (config or {}, None)


def auth_of(config: Object) -> str:
    """The kind of credentials that Argo CD picks."""
    if config.get("awsAuthConfig") is not None:
        return "aws"
    if config.get("execProviderConfig") is not None:
        return "exec"
    if config.get("bearerToken"):
        return "token"
    if config.get("username"):
        return "basic"
    return "certificate" if dig(config, TLS, "certData") else "none"


def _mismatch(value: Any, shape: Any, path: str) -> str | None:
    if value is None or shape is None:
        return None
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return f"'{path}' is not a map"
        # Go matches field names in any case.
        folded = {key.lower(): inner for key, inner in shape.items()}
        found = (_mismatch(value[key], folded.get(key.lower(), shape.get("*")), f"{path}.{key}") for key in value)
        return next(filter(None, found), None)
    if isinstance(shape, list):
        if not isinstance(value, list):
            return f"'{path}' is not a list"
        return next(filter(None, (_mismatch(item, shape[0], path) for item in value)), None)
    fits = _is_base64(value) if shape is bytes else isinstance(value, shape)
    return None if fits else f"'{path}' is not {_WORDS[shape]}"


def _is_base64(value: Any) -> bool:
    try:
        base64.b64decode(value.replace("\r", "").replace("\n", ""), validate=True)
    except (AttributeError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class Claims:
    namespace: str | None = None
    account: str | None = None
    account_uid: str | None = None
    # The Secret that a token without expiry lives in.
    secret_name: str | None = None
    # The name and UID of the Secret that a token with expiry is bound to.
    anchor_name: str | None = None
    anchor_uid: str | None = None
    issued: int | None = None
    expires: int | None = None


def claims_of(token: str | None) -> Claims:
    """Empty for a token that is not a JWT."""
    payload = jwt_claims(token or "")
    subject = text_at(payload, "sub")
    qualified = subject.removeprefix(_ACCOUNT_PREFIX) if subject.startswith(_ACCOUNT_PREFIX) else ""
    namespace, _colon, account = qualified.partition(":")
    bound = payload.get("kubernetes.io")
    return Claims(
        namespace=namespace or None,
        account=account or None,
        account_uid=text_at(payload, f"{_LEGACY}service-account.uid")
        or text_at(bound, "serviceaccount", "uid")
        or None,
        secret_name=text_at(payload, f"{_LEGACY}secret.name") or None,
        anchor_name=text_at(bound, "secret", "name") or None,
        anchor_uid=text_at(bound, "secret", "uid") or None,
        issued=_time(payload.get("iat")),
        expires=_time(payload.get("exp")),
    )


def _time(value: Any) -> int | None:
    return int(value) if isinstance(value, (int, float)) and 0 < value < _YEAR_10000 else None


def check_proxy(url: str, what: str) -> str:
    url = url.strip()
    if not is_address(url, ("http", "https", "socks5")):
        raise InvalidInput(f"{what} is not an http, https or socks5 URL. Write it like http://proxy.example.com:3128.")
    return url


def endpoint_of(server: str, config: Object, timeout: float) -> Endpoint:
    """How Argo CD reaches the cluster. A login through a program is left out, since only its own pods should run it."""
    is_insecure = bool(dig(config, TLS, "insecure"))
    basic = (config.get("username") or "", config.get("password") or "") if auth_of(config) == "basic" else None
    cert, key = tls_text(config, "certData") or None, tls_text(config, "keyData") or None
    return Endpoint(
        server=server_url(server, "Its address"),
        ca_pem=None if is_insecure else tls_text(config, "caData") or None,
        verify=not is_insecure,
        server_name=dig(config, TLS, "serverName") or None,
        proxy=config.get("proxyUrl") or None,
        identity=Identity(token=config.get("bearerToken") or None, basic=basic, cert_pem=cert, key_pem=key),
        timeout=timeout,
    )


def tls_text(config: Object, key: str) -> str:
    return base64.b64decode(dig(config, TLS, key, default="")).decode(errors="replace")
