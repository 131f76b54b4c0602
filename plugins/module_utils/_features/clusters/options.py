"""The options of the module `cluster`, and what its `credentials` mean in a Secret's `config`."""

from __future__ import annotations

import base64
from dataclasses import dataclass
from typing import Annotated, Literal

from ..._base.errors import InvalidInput, listing
from ..._base.fields import Object, stated
from ..._base.keys import check_key_pair, clean_certificates, clean_private_key, clean_token
from ..._kube.names import as_text
from ..._model.cluster import TLS, ClusterFields
from ..._task.options import Connection, Guarded, Namespaced, Options, option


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
    aws: ClusterAwsOptions | None = option("Log in to Amazon EKS with the AWS identity of Argo CD's pods.")
    exec: ClusterExecOptions | None = option("A credential plugin that runs in Argo CD's pods.")
    ca_cert: str | None = option("The API server's CA, as PEM text. Empty text removes the stored one.")
    validate_certs: bool | None = option("Whether Argo CD verifies the API server's certificate.")
    server_name: str | None = option("The name to expect in that certificate. Empty text removes it.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterOptions(Guarded, ClusterFields, Namespaced):
    target: Annotated[Object, Connection] | None = option(
        "How this task reaches the cluster. It inherits no host, identity or TLS setting from the task or the "
        "environment.",
        "Argo CD gets its O(target.ca_cert) and O(target.validate_certs). Argo CD's proxy is O(cluster_proxy). A "
        "kubeconfig's C(insecure-skip-tls-verify) never reaches Argo CD.",
        "With O(state=absent), the task also removes what it created there.",
    )
    credentials: ClusterCredentialsOptions | None = option(
        "What Argo CD uses for the cluster. A login given here replaces the stored one, and no account is created.",
        "The TLS settings override the target's, and otherwise stay as they are when omitted.",
    )
    service_account: str | None = option(
        "An existing ServiceAccount in O(system_namespace). It gets a token and no rights.",
        "Empty text returns to C(argocd-manager), which the module creates.",
    )
    system_namespace: str | None = option("The account's namespace in the target. V(kube-system) for a new cluster.")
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


def stated_auth(item: ClusterOptions) -> Object:
    """The fields of `config` for the login in `credentials`. Empty if that holds none."""
    given = item.credentials or ClusterCredentialsOptions()
    names = stated(**vars(given))
    for first, second in (("username", "password"), ("client_cert", "client_key")):
        if (first in names) != (second in names):
            raise InvalidInput(f"'credentials.{first}' and 'credentials.{second}' go together. Set both or neither.")
    if len(logins := [name for name in ("bearer_token", "username", "aws", "exec") if name in names]) > 1:
        raise InvalidInput(f"'credentials' has {listing(logins)}, but Argo CD would use only one. Keep one.")
    auth: Object = {}
    if given.bearer_token is not None:
        auth["bearerToken"] = clean_token(given.bearer_token, "'credentials.bearer_token'")
    if given.password is not None:
        auth.update(username=given.username, password=given.password.strip("\r\n"))
        if not all(auth.values()):
            raise InvalidInput("'credentials.username' or 'credentials.password' is empty. Check its variable.")
    if aws := given.aws:
        auth["awsAuthConfig"] = stated(clusterName=aws.cluster_name, roleARN=aws.role_arn, profile=aws.profile)
    if given.exec:
        auth["execProviderConfig"] = _exec_provider(given.exec)
    if given.client_cert is not None and given.client_key is not None:
        certificates = clean_certificates(given.client_cert, "'credentials.client_cert'")
        private_key = clean_private_key(given.client_key, "'credentials.client_key'")
        check_key_pair(certificates, private_key, "'credentials.client_cert'", "'credentials.client_key'")
        auth[TLS] = {"certData": tls_data(certificates), "keyData": tls_data(private_key)}
    return auth


def _exec_provider(plugin: ClusterExecOptions) -> Object:
    env = {name: as_text(value, f"credentials.exec.env.{name}") for name, value in (plugin.env or {}).items()}
    return stated(
        command=plugin.command,
        args=plugin.args or None,
        env=env or None,
        apiVersion=plugin.api_version,
        installHint=plugin.install_hint,
        provideClusterInfo=plugin.provide_cluster_info or None,
        config=plugin.config,
    )


def stated_trust(item: ClusterOptions) -> Object:
    """Changes to `tlsClientConfig`. Null removes its key."""
    given = item.credentials or ClusterCredentialsOptions()
    trust: Object = {}
    if given.ca_cert is not None:
        pem = given.ca_cert and clean_certificates(given.ca_cert, "'credentials.ca_cert'")
        trust.update({"caData": tls_data(pem), "insecure": False} if pem else {"caData": None})
    if given.validate_certs is not None:
        trust["insecure"] = not given.validate_certs
    if given.server_name is not None:
        trust["serverName"] = given.server_name.strip() or None
    return trust


def tls_data(pem: str) -> str:
    return base64.b64encode(pem.encode()).decode()
