#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: controller_rbac
short_description: Grant Argo CD's controller rights in Kubernetes
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Manages one named grant. Grants with different names never undo each other, and no operator reverts them.
  - Each of O(rules), O(cluster_admin) and O(managed_namespaces) is exactly what the task states, and stays as it is
    if omitted. O(state=absent) removes all three.
  - B(Its own options:) O(namespace), O(state), O(target), O(wait_timeout), O(ignore_owner), O(name), O(rules),
    O(cluster_admin), O(namespaces), O(managed_namespaces), O(create_namespaces), O(service_account), O(wait), O(each).
    The others are the connection's.
notes:
  - B(Taking rights back.) State an empty O(rules), set O(cluster_admin=false), or leave a namespace out of
    O(managed_namespaces). A rule of three wildcards without O(namespaces) is refused, so use O(cluster_admin) for that.
  - B(Managed namespaces.) The operator also adds them to the instance's scope. A label that someone else set goes only
    if O(state=absent) names that namespace. A namespace of another instance is an error.
  - B(Scope.) Rights alone do not widen an instance in namespaced mode. That takes O(managed_namespaces), a
    cluster-scoped instance, or the option C(namespaces) of M(gitops.argocd.cluster).
  - B(Registered clusters.) An account that does not exist there yet draws only a warning, since the playbook C(site)
    grants before it registers.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ControllerRbacOptions.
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
  target:
    description: How to reach the cluster of O(service_account), if that is not the task's
      own. It inherits no host, identity or TLS setting from the task or the environment.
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
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  name:
    description: The grant's name.
    type: str
    default: default
  rules:
    description: Kubernetes RBAC rules, as in a Role. An empty list removes those of this
      grant.
    type: list
    elements: dict
    suboptions:
      apiGroups:
        description: The API groups. The core group is an empty text.
        type: list
        elements: str
      resources:
        description: The resources, as plurals in lower case.
        type: list
        elements: str
      verbs:
        description: The verbs.
        type: list
        elements: str
      resourceNames:
        description: The only objects to which the rule applies.
        type: list
        elements: str
      nonResourceURLs:
        description: Paths such as C(/metrics), instead of resources.
        type: list
        elements: str
  cluster_admin:
    description: Bind the role C(cluster-admin).
    type: bool
  namespaces:
    description: Where O(rules) and O(cluster_admin) hold. If omitted, they hold everywhere.
    type: list
    elements: str
  managed_namespaces:
    description:
      - Namespaces to label C(argocd.argoproj.io/managed-by), so that the operator grants
        the instance its rights there.
      - It needs an operator. A namespace keeps the label as long as any grant names it.
    type: list
    elements: str
  create_namespaces:
    description: Create the named namespaces that do not exist. They are never deleted.
    type: bool
    default: false
  service_account:
    description: Grant to this ServiceAccount instead of the controller's, such as the
      one through which Argo CD reaches a registered cluster. That cluster needs no instance.
    type: dict
    suboptions:
      name:
        description: Its name.
        type: str
        required: true
      namespace:
        description: Its namespace.
        type: str
        required: true
  wait:
    description: Wait until the operator has bound the controller in each of O(managed_namespaces).
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Let the controller manage Secrets in one namespace
  gitops.argocd.controller_rbac:
    name: identity-providers
    namespaces: [openshift-config]
    rules:
      - apiGroups: [""]
        resources: [secrets]
        verbs: [get, list, watch, create, update, patch, delete]

- name: Hand two namespaces to an instance of the operator
  gitops.argocd.controller_rbac:
    name: shop
    managed_namespaces: [shop-pre, shop-pro]
    create_namespaces: true

- name: Let Argo CD read nodes on a registered cluster
  gitops.argocd.controller_rbac:
    target: {context: pre}
    name: nodes
    service_account: {name: argocd-manager, namespace: kube-system}
    rules:
      - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
"""

RETURN = r"""
service_account:
  description: The C(name) and C(namespace) of the ServiceAccount that holds the grant.
  returned: when O(state=present), without O(each)
  type: dict
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.access.controller_rbac import (
    ControllerRbacOptions,
    check_controller_rbac,
    ensure_controller_rbac,
    grant_name,
)
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ControllerRbacOptions,
    check=check_controller_rbac,
    logic=ensure_controller_rbac,
    each=Each.IN_ORDER,
    name_of=grant_name,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
