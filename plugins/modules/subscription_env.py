#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: subscription_env
short_description: Set variables of the Argo CD operator
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Edits the named entries of the Subscription's C(spec.config.env) and leaves all others in their place.
  - O(state=absent) removes the variables named in O(env) and the namespaces in O(cluster_config_namespaces).
  - B(Its own options:) O(state), O(wait_timeout), O(ignore_owner), O(env), O(cluster_config_namespaces),
    O(operator_namespace), O(confirm), O(wait), O(each). The others are the connection's.
notes:
  - B(Variables.) C(ARGOCD_CLUSTER_CONFIG_NAMESPACES) lists the instances with cluster-wide rights. C(HTTP_PROXY),
    C(HTTPS_PROXY) and C(NO_PROXY) are passed to Argo CD, and setting one stops OLM from injecting the cluster's own
    three. C(CONTROLLER_CLUSTER_ROLE) and C(SERVER_CLUSTER_ROLE) name the ClusterRole to bind in managed namespaces.
    C(ARGOCD_IMAGE), C(ARGOCD_DEX_IMAGE) and C(ARGOCD_REDIS_IMAGE) set default images.
  - B(Waiting.) If the operator's new pod is stuck, the task names the reason. OLM takes up a correction only five
    minutes after that rollout began. Jobs that run at once lose no edit.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from SubscriptionEnvOptions.
options:
  state:
    description: Whether it should exist. Removing what is absent succeeds.
    type: str
    choices:
      - present
      - absent
    default: present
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
  env:
    description: Variables for the operator. A value is text, a map with C(valueFrom),
      or V(null) to remove the variable. Those not named stay.
    type: dict
  cluster_config_namespaces:
    description:
      - Namespaces to add to C(ARGOCD_CLUSTER_CONFIG_NAMESPACES), whose instances get
        cluster-wide rights.
      - Red Hat's built-in entry C(openshift-gitops) stays unless it is removed by name.
    type: list
    elements: str
  operator_namespace:
    description: Where to look for the Subscription. If omitted, the whole cluster.
    type: str
  confirm:
    description: Must be V(openshift-gitops) for C(DISABLE_DEFAULT_ARGOCD_INSTANCE) to
      delete that instance.
    type: str
  wait:
    description: Wait until the operator runs with the variables, and has granted or revoked
      the cluster-wide rights.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Give one more instance cluster-wide rights
  gitops.argocd.subscription_env:
    cluster_config_namespaces: [platform-gitops]

- name: Set one variable and remove another
  gitops.argocd.subscription_env:
    env:
      CONTROLLER_CLUSTER_ROLE: tenant-admin
      SERVER_CLUSTER_ROLE: null
"""

RETURN = r"""
resource:
  description: The Subscription. V(null) if there is none.
  returned: success, without O(each)
  type: dict
cluster_config_namespaces:
  description: The namespaces whose instances have cluster-wide rights. V(null) if the list comes from C(valueFrom).
  returned: success
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.install.subscription_env import (
    SubscriptionEnvOptions,
    check_subscription_env,
    ensure_subscription_env,
)
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=SubscriptionEnvOptions,
    check=check_subscription_env,
    logic=ensure_subscription_env,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
