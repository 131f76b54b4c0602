#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: subscription
short_description: Install, pin, upgrade or remove the Argo CD operator through OLM
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Subscribes to Red Hat's or the community's operator, with the namespace and OperatorGroup that it needs.
    An existing Subscription is found by its package and adopted, and an omitted option stays as it is.
  - The channel, the version, the OperatorGroup and leftovers of an earlier installation are checked first.
  - O(state=absent) deletes the Subscription and then the CSV. Instances keep running, and CRDs stay.
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(env), O(cluster_config_namespaces),
    O(operator_namespace), O(confirm), O(wait), O(flavor), O(channel), O(version), O(approval), O(approve_shared),
    O(source), O(source_namespace), O(catalog_image), O(cluster_scoped), O(each). The others are the connection's.
notes:
  - B(Defaults.) Red Hat's operator comes from the catalog C(redhat-operators), and its instance goes to
    C(openshift-gitops). The community's comes from C(community-operators) on OpenShift, else from
    C(operatorhubio-catalog), and its instance goes to C(argocd).
  - B(Refused before any write.) These are a wrong catalog, channel or version; two OperatorGroups, or one that targets
    only some namespaces; a channel that ends below the installed version; the other operator; a C(valueFrom) that names
    something absent; and Red Hat's default instance beside another in C(openshift-gitops). So is a CSV left from a
    deleted Subscription, which O(state=absent) deletes.
  - B(OLM v1.) If a C(ClusterExtension) installed the operator, this module and M(gitops.argocd.subscription_env) refuse
    and name it. The other modules work with such an operator.
  - B(Failures.) A failed plan or a deleted CSV ends the task at once. OLM retries neither, so remove the operator and
    install it again, while Argo CD keeps running. OLM does not say which change any other error belongs to. A wait
    therefore fails when the same error has lasted 15 s, or 90 s if it was there before. On an operator that is already
    as wanted, an error is only a warning.
  - B(Upgrades.) The task ends when the new CSV has succeeded and the old one is gone. A plan that waits from an earlier
    channel or catalog is deleted, never approved. After a change of O(catalog_image), the task waits for the new
    catalog before it checks O(channel) and O(version).
  - B(Skipped versions.) A first installation can start at any version, and the community's catalog can upgrade to any
    later one. In Red Hat's C(gitops-1.N), an upgrade can end at 1.N.0 or at the channel's newest version, and up to
    1.17 also at any patch. The same holds in C(latest), for its newest release only. For any other version, the error
    names a channel or version that works. A cluster does not show a catalog's upgrade graph, so these rules describe
    how the catalogs are built. What OLM itself proposes always counts. To ask it, set O(channel) without O(version),
    and read C(pending_version) in the next run.
  - B(Other operators.) OLM makes one plan for a namespace, so pinning holds back the other operators there too. An
    O(operator_namespace) of its own avoids that, and O(approve_shared).
  - B(Removal.) Without an operator, an instance cannot be changed or deleted, so delete instances first.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from SubscriptionOptions.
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
    description: Where the operator runs. A new one of Red Hat's goes to C(openshift-gitops-operator),
      and the community's to C(openshift-operators) or C(operators).
    type: str
  confirm:
    description: Must be V(openshift-gitops) for C(DISABLE_DEFAULT_ARGOCD_INSTANCE) to
      delete that instance.
    type: str
  wait:
    description:
      - Wait until the operator runs in the wanted version with the wanted variables,
        and its CRDs are served.
      - Without waiting, the task approves only a plan that is already there.
    type: bool
    default: true
  flavor:
    description: If omitted, the installed one, else Red Hat's on OpenShift and the community's
      elsewhere.
    type: str
    choices:
      - openshift-gitops
      - community
  channel:
    description: The update channel, such as C(gitops-1.20). A new Subscription starts
      with the catalog's default.
    type: str
  version:
    description: Pins the operator to this version, by making approval manual. Raising
      it approves each plan on the way and no later one. A lower version fails, and so
      does one that the channel skips.
    type: str
  approval:
    description: Whether OLM upgrades by itself. With V(manual), the task approves only
      the first installation. V(automatic) ends a pin.
    type: str
    choices:
      - automatic
      - manual
      - Automatic
      - Manual
  approve_shared:
    description: Approve a plan even if it also installs or upgrades other operators of
      the same namespace.
    type: bool
    default: false
  source:
    description: The CatalogSource. A new Subscription starts with the one that offers
      the operator on this platform.
    type: str
  source_namespace:
    description: The namespace of O(source). A new Subscription starts with C(openshift-marketplace)
      or C(olm).
    type: str
  catalog_image:
    description: The index image of a mirror. The task creates or updates the CatalogSource
      O(source) with it.
    type: str
  cluster_scoped:
    description:
      - Adds O(namespace), or else RV(default_namespace), to O(cluster_config_namespaces).
      - V(false) takes nothing away; M(gitops.argocd.subscription_env) does.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Install Red Hat's operator at one version, with cluster-wide rights for the instance
  gitops.argocd.subscription:
    channel: gitops-1.20
    version: 1.20.0
    cluster_scoped: true

- name: Upgrade it to the channel's newest version
  gitops.argocd.subscription:
    version: 1.20.7

- name: Take it from a mirror
  gitops.argocd.subscription:
    source: mirror
    catalog_image: registry.example.com/olm/redhat-operator-index:v4.20
"""

RETURN = r"""
resource:
  description: The Subscription. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
flavor:
  description: Which operator it is.
  returned: when O(state=present)
  type: str
operator_namespace:
  description: Where the operator runs.
  returned: when O(state=present)
  type: str
channel:
  description: The update channel.
  returned: when O(state=present)
  type: str
version:
  description: The installed version, or in check mode the one that would be. V(null) if that is not known yet.
  returned: when O(state=present)
  type: str
pending_version:
  description: The upgrade that waits for approval, or V(null).
  returned: when O(state=present)
  type: str
cluster_config_namespaces:
  description: The namespaces whose instances have cluster-wide rights. V(null) if the list comes from C(valueFrom).
  returned: when O(state=present)
  type: list
  elements: str
default_namespace:
  description:
    - Where an instance goes when none is named. That is E(ARGOCD_NAMESPACE), else the cluster's only instance, else
      C(openshift-gitops) under Red Hat's operator and C(argocd) under the community's.
  returned: when O(state=present)
  type: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.install.subscription import SubscriptionOptions, check_subscription, ensure_subscription
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=SubscriptionOptions,
    check=check_subscription,
    logic=ensure_subscription,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
