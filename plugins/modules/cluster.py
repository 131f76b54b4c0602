#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster
short_description: Register clusters with Argo CD
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - With O(target), does what C(argocd cluster add) does. It creates a ServiceAccount with its rights in that cluster,
    proves the account's token, and stores it on the hub with the cluster's facts.
  - With O(server) and O(credentials), it registers a cluster without contacting it.
  - The task's own connection options lead to the hub, where Argo CD runs. An omitted option stays as it is.
  - The items of O(each) run side by side. One that fails stops no other, and the task fails at the end with the list.
  - B(Its own options:) O(namespace), O(state), O(labels), O(annotations), O(name), O(server), O(namespaces),
    O(cluster_resources), O(project), O(shard), O(ignore_owner), O(target), O(credentials), O(service_account),
    O(system_namespace), O(cluster_proxy), O(token_ttl), O(rotate), O(renew_before), O(allow_in_use), O(max_deletions),
    O(cascade), O(each). The others are the connection's.
notes:
  - B(Many clusters.) They are handled 16 at a time, from one listing of the hub's Secrets. An unreachable one stops no
    other, and the task fails at the end with C(failed_names). An unchanged run writes to no cluster and issues no
    token.
  - B(Logins.) With O(target) alone, Argo CD uses the ServiceAccount C(kube-system/argocd-manager), with all rights, or
    with a Role in each of O(namespaces). With a login in O(credentials) too, the task only reads the address, the CA
    and the facts. With O(server) and O(credentials), or O(name) alone, it does not contact the cluster. The task's own
    credentials are never stored.
  - B(TLS.) Only C(validate_certs=false), in O(credentials) or O(target), stops Argo CD from checking the certificate.
    If the kubeconfig has C(insecure-skip-tls-verify), a registered cluster keeps its TLS settings, and a new one needs
    O(credentials.ca_cert) or O(credentials.validate_certs).
  - B(Tunnels and proxies.) The task's requests, also its test of the token, take the route of O(target). Give Argo CD's
    own route in O(server) and O(cluster_proxy). A bare O(target.context) is looked up in the task's kubeconfig.
  - B(Refusals.) The target may be the hub only if O(server) is C(https://kubernetes.default.svc) or the hub's own
    address. It must be the cluster that was registered under that address, so after a rebuild run once with
    O(rotate=always). No name or address may be there twice. Widening O(namespaces) needs O(target), so that the rights
    follow. A new address needs credentials.
  - B(In use.) The task returns the Applications that block a removal, rename or move in C(application_names), and those
    that a set would delete in C(would_delete).
  - B(Rotation.) A new token is issued, tested and stored before the old one is revoked, so Argo CD always has one that
    works. The next run finishes a rotation that was killed. The API server may accept a revoked token for ten seconds
    more. A run that fails before it has stored the token removes what it added, or lists that in a warning.
  - B(Revoking.) A token of this module is revoked when it is replaced. One with O(token_ttl) is bound to an empty
    Secret, C(ACCOUNT-anchor-...), and ends with it. A token of C(argocd cluster add), or in another token Secret, is
    revoked only by O(rotate=always), and its other users then lose access too. One that another hub also holds, as
    after a restore, goes when the last hub lets go. Kubernetes cannot revoke an expiring token that is bound to no
    Secret, or one that is no ServiceAccount's. The task warns of a token or Secret that stays, and says what ends it.
  - B(Removal.) Without O(target), or if that is unreachable, only the registration goes, with a warning. A later run
    with O(target) finishes the job.
  - B(Several hubs.) Each has its own token, but they share the account and its rights. Give each hub its own
    O(system_namespace) to keep them apart. What the module created goes when the last hub leaves. A destroyed hub
    leaves its token valid, so delete that token's Secret in each cluster, and remove its label
    C(gitops.argocd/used-by-ID) from the other objects.
  - B(The CLI's clusters.) A Secret of C(argocd cluster add) is found by its address, and keeps its token. The command's
    account and roles are never changed or deleted. A role that you narrowed stays narrow.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ClusterOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  state:
    description: Whether it should exist. Removing what is absent succeeds.
    type: str
    choices:
      - present
      - absent
    default: present
  labels:
    description: Labels to set. V(null) removes one, and those that others set stay.
    type: dict
  annotations:
    description: Annotations to set. V(null) removes one, and those that others set stay.
    type: dict
  name:
    description:
      - The cluster's name in Argo CD. A new cluster without one is called by its address.
      - Alone, it edits or removes a cluster that is registered.
    type: str
  server:
    description:
      - The address at which Argo CD reaches the cluster, if that is not the target's.
      - V(https://kubernetes.default.svc) is the hub, which needs neither O(target) nor
        O(credentials).
    type: str
  namespaces:
    description:
      - Limits Argo CD, and the rights that the account gets, to these namespaces. They
        must exist.
      - An empty list means all, as for a new cluster.
    type: list
    elements: str
  cluster_resources:
    description:
      - With O(namespaces), whether Argo CD manages cluster-wide resources too.
      - As with the CLI, it grants no right. The task warns while the account lacks them.
    type: bool
  project:
    description: The AppProject that the cluster belongs to. Empty text removes it.
    type: str
  shard:
    description: The number of the controller that serves the cluster. V(-1) lets Argo
      CD choose.
    type: int
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  target:
    description:
      - How this task reaches the cluster. It inherits no host, identity or TLS setting
        from the task or the environment.
      - Argo CD gets its O(target.ca_cert) and O(target.validate_certs). Argo CD's proxy
        is O(cluster_proxy). A kubeconfig's C(insecure-skip-tls-verify) never reaches
        Argo CD.
      - With O(state=absent), the task also removes what it created there.
    type: dict
    suboptions:
      kubeconfig:
        description: As O(kubeconfig), for that cluster.
        type: raw
      context:
        description: As O(context), for that cluster.
        type: str
      host:
        description: As O(host), for that cluster.
        type: str
      api_key:
        description: As O(api_key), for that cluster.
        type: str
      ca_cert:
        description: As O(ca_cert), for that cluster.
        type: str
        aliases:
          - ssl_ca_cert
      validate_certs:
        description: As O(validate_certs), for that cluster.
        type: bool
        aliases:
          - verify_ssl
      client_cert:
        description: As O(client_cert), for that cluster.
        type: str
        aliases:
          - cert_file
      client_key:
        description: As O(client_key), for that cluster.
        type: str
        aliases:
          - key_file
      username:
        description: As O(username), for that cluster.
        type: str
      password:
        description: As O(password), for that cluster.
        type: str
      proxy:
        description: As O(proxy), for that cluster.
        type: str
      no_proxy:
        description: As O(no_proxy), for that cluster.
        type: str
      impersonate_user:
        description: As O(impersonate_user), for that cluster.
        type: str
      impersonate_groups:
        description: As O(impersonate_groups), for that cluster.
        type: list
        elements: str
      in_cluster:
        description: As O(in_cluster), for that cluster.
        type: bool
      request_timeout:
        description: As O(request_timeout), for that cluster.
        type: int
  credentials:
    description:
      - What Argo CD uses for the cluster. A login given here replaces the stored one,
        and no account is created.
      - The TLS settings override the target's, and otherwise stay as they are when omitted.
    type: dict
    suboptions:
      bearer_token:
        description: A token. With O(target), it is proved first.
        type: str
      username:
        description: The user for basic authentication.
        type: str
      password:
        description: The password for basic authentication.
        type: str
      client_cert:
        description: A client certificate, as PEM text.
        type: str
      client_key:
        description: The client certificate's key, as PEM text.
        type: str
      aws:
        description: Log in to Amazon EKS with the AWS identity of Argo CD's pods.
        type: dict
        suboptions:
          cluster_name:
            description: The cluster's name in EKS.
            type: str
            required: true
          role_arn:
            description: An IAM role to assume.
            type: str
          profile:
            description: The AWS profile to use in Argo CD's pods.
            type: str
      exec:
        description: A credential plugin that runs in Argo CD's pods.
        type: dict
        suboptions:
          command:
            description: The program, such as C(argocd-k8s-auth).
            type: str
            required: true
          args:
            description: Its arguments.
            type: list
            elements: str
          env:
            description: Its environment variables.
            type: dict
          api_version:
            description: The version of ExecCredential that it prints.
            type: str
            default: client.authentication.k8s.io/v1beta1
          install_hint:
            description: What to show if the program is missing.
            type: str
          provide_cluster_info:
            description: Whether it is told the cluster's address and CA.
            type: bool
          config:
            description: Data that it gets with that information. Argo CD 2.14 ignores
              it.
            type: dict
      ca_cert:
        description: The API server's CA, as PEM text. Empty text removes the stored one.
        type: str
      validate_certs:
        description: Whether Argo CD verifies the API server's certificate.
        type: bool
      server_name:
        description: The name to expect in that certificate. Empty text removes it.
        type: str
  service_account:
    description:
      - An existing ServiceAccount in O(system_namespace). It gets a token and no rights.
      - Empty text returns to C(argocd-manager), which the module creates.
    type: str
  system_namespace:
    description: The account's namespace in the target. V(kube-system) for a new cluster.
    type: str
  cluster_proxy:
    description: The proxy through which Argo CD reaches the cluster. Empty text removes
      it.
    type: str
  token_ttl:
    description:
      - The token's lifetime in seconds, at least 600. The task must run again before
        it ends.
      - V(0), as for a new cluster, is a token that does not expire.
    type: int
  rotate:
    description: When a token that still works is replaced. One that does not work always
      is.
    type: str
    choices:
      expiring: When it is within O(renew_before) of its end, or O(token_ttl) has changed.
      never: Not at all.
      always: In every run. It also revokes a token that the CLI issued.
    default: expiring
  renew_before:
    description: How many seconds before its end a token is renewed. A third of its lifetime
      if omitted.
    type: int
  allow_in_use:
    description: Remove, rename or move the cluster although Applications deploy to it.
      Their workloads stay there.
    type: bool
    default: false
  max_deletions:
    description: If ApplicationSets would delete more Applications than this, the task
      fails before any write.
    type: int
    default: 5
  cascade:
    description: V(true) accepts that an ApplicationSet deletes Applications with their
      workloads, because of a new name, label or annotation, or because the cluster is
      removed.
    type: bool
"""

EXAMPLES = r"""
- name: Register two contexts of the kubeconfig
  gitops.argocd.cluster:
    context: hub
    each:
      - {name: pre, target: {context: pre}, labels: {env: pre}}
      - {name: pro, target: {context: pro}, labels: {env: pro}}

- name: Give Argo CD two namespaces, with a token that lasts 30 days
  gitops.argocd.cluster:
    name: shop
    target: {context: shop}
    namespaces: [shop, payments]
    token_ttl: 2592000

- name: Register an EKS cluster without contacting it
  gitops.argocd.cluster:
    name: eks
    server: https://eks.example.com
    credentials:
      aws: {cluster_name: eks, role_arn: "arn:aws:iam::123456789012:role/argocd"}
      ca_cert: "{{ lookup('ansible.builtin.file', 'eks-ca.pem') }}"

- name: Register a GKE cluster without contacting it
  gitops.argocd.cluster:
    name: gke
    server: https://gke.example.com
    credentials:
      exec: {command: argocd-k8s-auth, args: [gcp]}
      ca_cert: "{{ gke_ca_pem }}"

- name: Remove a cluster and the account in it
  gitops.argocd.cluster:
    name: pre
    target: {context: pre}
    state: absent
"""

RETURN = r"""
deleted:
  description: The names of the Applications that ApplicationSets delete because of this task.
  returned: success, without O(each)
  type: list
  elements: str
would_delete:
  description: The names of the Applications that ApplicationSets would or might delete.
  returned: when O(cascade) or O(max_deletions) stops the task
  type: list
  elements: str
cluster:
  description: The cluster, as M(gitops.argocd.cluster_info) returns it. V(null) if it is absent.
  returned: success; with O(each), in each item's entry
  type: dict
resource:
  description: The Secret on the hub, with its credentials masked. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.clusters.cluster import check_cluster, cluster_label, ensure_clusters
from ..module_utils._features.clusters.options import ClusterOptions
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ClusterOptions,
    check=check_cluster,
    logic=ensure_clusters,
    each=Each.TOGETHER,
    name_of=cluster_label,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
