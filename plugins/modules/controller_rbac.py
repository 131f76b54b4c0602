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
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
  - gitops.argocd.options.namespace
  - gitops.argocd.options.state
  - gitops.argocd.options.target
  - gitops.argocd.options.wait_timeout
options:
  name:
    description: The grant's name.
    type: str
    default: default
  rules:
    description: Kubernetes RBAC rules, as in a Role. An empty list removes those of this grant.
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
      - Namespaces to label C(argocd.argoproj.io/managed-by), so that the operator grants the instance its rights there.
      - It needs an operator. A namespace keeps the label as long as any grant names it.
    type: list
    elements: str
  create_namespaces:
    description: Create the named namespaces that do not exist. They are never deleted.
    type: bool
    default: false
  service_account:
    description:
      - Grant to this ServiceAccount instead of the controller's, such as the one through which Argo CD reaches a
        registered cluster. That cluster needs no instance.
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
  target:
    description:
      - How to reach the cluster of O(service_account), if that is not the task's own. It inherits no host, identity or
        TLS setting from the task or the environment.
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

from ..module_utils._features.access.controller_rbac import check_controller_rbac, ensure_controller_rbac, grant_name
from ..module_utils._task.module import Each, Module
from ..module_utils._task.options import NAMESPACE, STATE, TARGET, WAIT_TIMEOUT
from ..module_utils._task.standalone import run_module

_RULE_FIELDS = ("apiGroups", "resources", "verbs", "resourceNames", "nonResourceURLs")

MODULE = Module(
    options={
        **NAMESPACE,
        **STATE,
        **TARGET,
        **WAIT_TIMEOUT,
        "name": {"type": "str", "default": "default"},
        "rules": {
            "type": "list",
            "elements": "dict",
            "options": {field: {"type": "list", "elements": "str"} for field in _RULE_FIELDS},
        },
        "cluster_admin": {"type": "bool"},
        "namespaces": {"type": "list", "elements": "str"},
        "managed_namespaces": {"type": "list", "elements": "str"},
        "create_namespaces": {"type": "bool", "default": False},
        "service_account": {
            "type": "dict",
            "options": {"name": {"type": "str", "required": True}, "namespace": {"type": "str", "required": True}},
        },
        "wait": {"type": "bool", "default": True},
    },
    check=check_controller_rbac,
    logic=ensure_controller_rbac,
    each=Each.IN_ORDER,
    name_of=grant_name,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
