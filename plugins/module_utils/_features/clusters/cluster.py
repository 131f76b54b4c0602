"""The module `cluster`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal

from ..._apps.deletion import foreseen
from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._base.threads import attempt_all
from ..._kube.connection import check_target
from ..._kube.endpoint import server_url
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import PREFIX
from ..._kube.session import Session
from ..._model.cluster import check_proxy, cluster_of
from ..._model.kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE
from ..._task.options import Connection, Labelled, Namespaced, Options, Stateful, Targeted, option
from .cluster_info import described
from .plan import Item, Registration, read_hub, registration_for
from .registration import register, unregister
from .secret import stated_auth, stated_trust
from .usage import Dropped, check_usage

# Each talks to another server, and may be waiting for one that is down.
_WORKERS = 16

SHORTEST_TTL = 600
LONGEST_TTL = 2**32
_ISSUING = ("service_account", "system_namespace", "token_ttl", "renew_before")


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterAwsOptions(Options):
    cluster_name: str = option("The cluster's name in EKS.", required=True)
    role_arn: str | None = option("An IAM role to assume.")
    profile: str | None = option("The AWS profile to use in Argo CD's pods.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterExecOptions(Options):
    command: str = option("The program, such as C(argocd-k8s-auth).", required=True)
    args: list[str] | None = option("Its arguments.")
    env: Object | None = option("Its environment variables.")
    api_version: str = option(
        "The version of ExecCredential that it prints.", default="client.authentication.k8s.io/v1beta1"
    )
    install_hint: str | None = option("What to show if the program is missing.")
    provide_cluster_info: bool | None = option("Whether it is told the cluster's address and CA.")
    config: Object | None = option("Data that it gets with that information. Argo CD 2.14 ignores it.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterCredentialsOptions(Options):
    bearer_token: str | None = option("A token. With O(target), it is proved first.", no_log=True)
    username: str | None = option("The user for basic authentication.")
    password: str | None = option("The password for basic authentication.", no_log=True)
    client_cert: str | None = option("A client certificate, as PEM text.")
    client_key: str | None = option("The client certificate's key, as PEM text.", no_log=True)
    aws: Annotated[Object, ClusterAwsOptions] | None = option(
        "Log in to Amazon EKS with the AWS identity of Argo CD's pods."
    )
    exec: Annotated[Object, ClusterExecOptions] | None = option("A credential plugin that runs in Argo CD's pods.")
    ca_cert: str | None = option("The API server's CA, as PEM text. Empty text removes the stored one.")
    validate_certs: bool | None = option("Whether Argo CD verifies the API server's certificate.")
    server_name: str | None = option("The name to expect in that certificate. Empty text removes it.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterOptions(Targeted, Labelled, Stateful, Namespaced):
    name: str | None = option(
        "The cluster's name in Argo CD. A new cluster without one is called by its address.",
        "Alone, it edits or removes a cluster that is registered.",
    )
    target: Annotated[Object, Connection] | None = option(
        "How this task reaches the cluster. It inherits no host, identity or TLS setting from the task or the "
        "environment.",
        "Argo CD gets its O(target.ca_cert) and O(target.validate_certs). Argo CD's proxy is O(cluster_proxy). A "
        "kubeconfig's C(insecure-skip-tls-verify) never reaches Argo CD.",
        "With O(state=absent), the task also removes what it created there.",
    )
    server: str | None = option(
        "The address at which Argo CD reaches the cluster, if that is not the target's.",
        "V(https://kubernetes.default.svc) is the hub, which needs neither O(target) nor O(credentials).",
    )
    credentials: Annotated[Object, ClusterCredentialsOptions] | None = option(
        "What Argo CD uses for the cluster. A login given here replaces the stored one, and no account is created.",
        "The TLS settings override the target's, and otherwise stay as they are when omitted.",
    )
    namespaces: list[str] | None = option(
        "Limits Argo CD, and the rights that the account gets, to these namespaces. They must exist.",
        "An empty list means all, as for a new cluster.",
    )
    cluster_resources: bool | None = option(
        "With O(namespaces), whether Argo CD manages cluster-wide resources too.",
        "As with the CLI, it grants no right. The task warns while the account lacks them.",
    )
    service_account: str | None = option(
        "An existing ServiceAccount in O(system_namespace). It gets a token and no rights.",
        "Empty text returns to C(argocd-manager), which the module creates.",
    )
    system_namespace: str | None = option("The account's namespace in the target. V(kube-system) for a new cluster.")
    project: str | None = option("The AppProject that the cluster belongs to. Empty text removes it.")
    shard: int | None = option("The number of the controller that serves the cluster. V(-1) lets Argo CD choose.")
    cluster_proxy: str | None = option("The proxy through which Argo CD reaches the cluster. Empty text removes it.")
    token_ttl: int | None = option(
        "The token's lifetime in seconds, at least 600. The task must run again before it ends.",
        "V(0), as for a new cluster, is a token that does not expire.",
        no_log=False,
    )
    rotate: Literal["expiring", "never", "always"] = option(
        "When a token that still works is replaced. One that does not work always is.",
        default="expiring",
        meanings={
            "expiring": "When it is within O(renew_before) of its end, or O(token_ttl) has changed.",
            "never": "Not at all.",
            "always": "In every run. It also revokes a token that the CLI issued.",
        },
    )
    renew_before: int | None = option(
        "How many seconds before its end a token is renewed. A third of its lifetime if omitted."
    )
    allow_in_use: bool = option(
        "Remove, rename or move the cluster although Applications deploy to it. Their workloads stay there.",
        default=False,
    )
    max_deletions: int = option(
        "If ApplicationSets would delete more Applications than this, the task fails before any write.", default=5
    )
    cascade: bool | None = option(
        "V(true) accepts that an ApplicationSet deletes Applications with their workloads, because of a new name, "
        "label or annotation, or because the cluster is removed."
    )


def ensure_clusters(session: Session, items: list[Item]) -> list[Object | Failure]:
    """Trouble with the hub or a risk to Applications stops all items. Trouble with one cluster stops no other."""
    for item in items:
        read_hub(session, item)
    plans = attempt_all(lambda item: registration_for(session, item), items, workers=1)
    _check_distinct([plan for plan in plans if isinstance(plan, Registration)])
    dropped = check_usage(session, [plan for plan in plans if isinstance(plan, Registration)])
    return attempt_all(lambda plan: _carry_out(session, plan, dropped), plans, _WORKERS)


def _check_distinct(plans: list[Registration]) -> None:
    first: dict[tuple[str, str], Registration] = {}
    for plan in plans:
        registered = [cluster_of(secret).server for secret in plan.secrets]
        for server in registered + ([plan.server] if plan.server and not plan.server_stays else []):
            other = first.setdefault((plan.namespace, server), plan)
            if other is not plan:
                raise InvalidInput(
                    f"The items '{other.after.name}' and '{plan.after.name}' both concern {server}. "
                    "Check their 'target' and 'server', and keep one item for each cluster."
                )


def _carry_out(session: Session, plan: Registration | Failure, dropped: Dropped) -> Object:
    if isinstance(plan, Failure):
        raise plan
    hub = session.branch()
    try:
        secret = None
        if plan.item["state"] == "absent":
            unregister(hub, plan)
        else:
            secret = register(hub, plan).after
        deleted = sorted(ref.name_from(plan.namespace) for ref in foreseen(hub, dropped.get(id(plan), {})))
        cluster = secret and described(cluster_of(secret))
        return {"changed": bool(hub.changes), "resource": secret, "cluster": cluster, "deleted": deleted}
    finally:
        session.changes.extend(hub.changes)


def cluster_label(item: Item) -> str | None:
    """What an item is called in results, before anything is read."""
    target = item["target"] or {}
    context = None if target.get("kubeconfig") else target.get("context")
    return item["name"] or item["server"] or target.get("host") or context


def check_cluster(item: Item) -> None:
    name, target = item["name"], item["target"]
    if name is not None and not (name and name == name.strip() and name.isprintable()):
        raise InvalidInput(f"'name' {name!r} is empty, or has a stray space or control character. Correct it.")
    if name is None and item["server"] is None and target is None:
        raise InvalidInput("Nothing names a cluster. Give 'name', with 'target' or 'server' to register it.")
    server = None if item["server"] is None else server_url(item["server"], "'server'")
    if target is not None:
        check_target(target)
    if name == LOCAL_NAME and server != LOCAL_SERVER and (server or target):
        raise InvalidInput(f"The name '{LOCAL_NAME}' belongs to {LOCAL_SERVER}. Choose another, or set that 'server'.")
    _check_scope(item)
    _check_metadata(item)
    _check_token(item)
    stated_trust(item["credentials"])
    if item["cluster_proxy"]:
        check_proxy(item["cluster_proxy"], "'cluster_proxy'")


def _check_scope(item: Item) -> None:
    for namespace in item["namespaces"] or ():
        if "*" in namespace:
            raise InvalidInput("Argo CD takes no patterns in 'namespaces'. List each one, or write [] for all.")
        check_namespace(namespace, "'namespaces':")
    if item["project"]:
        check_name(item["project"], "'project'")
    if item["shard"] is not None and not -1 <= item["shard"] < 2**31:
        raise InvalidInput("'shard' must be a controller's number, from 0, or -1 to let Argo CD choose.")


def _check_metadata(item: Item) -> None:
    for key in (*clean_labels(item["labels"]), *clean_annotations(item["annotations"])):
        if key == SECRET_TYPE or key.startswith(PREFIX):
            raise InvalidInput(f"'{key}' is set by this module. Remove it from 'labels' and 'annotations'.")


def _check_token(item: Item) -> None:
    given = stated_auth(item["credentials"])
    stated = [key for key in _ISSUING if item[key]] + (["rotate"] if item["rotate"] == "always" else [])
    if stated and item["state"] == "present" and (given or item["target"] is None):
        remedy = "drop the login in 'credentials'" if given else "add 'target'"
        raise InvalidInput(f"'{stated[0]}' is about a token that this task issues. Remove it, or {remedy}.")
    if item["service_account"]:
        check_name(item["service_account"], "'service_account'")
    if item["system_namespace"] is not None:
        check_namespace(item["system_namespace"], "'system_namespace'")
    if item["token_ttl"] and not SHORTEST_TTL <= item["token_ttl"] <= LONGEST_TTL:
        raise InvalidInput(f"'token_ttl' must be from {SHORTEST_TTL} to {LONGEST_TTL} seconds, or 0 for no expiry.")
    if (item["renew_before"] or 0) < 0:
        raise InvalidInput("'renew_before' cannot be negative.")
