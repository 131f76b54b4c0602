#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: uninstall
short_description: Remove an Argo CD instance and leave its workloads running
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Removes the instance's Applications, ApplicationSets, AppProjects, credentials, settings and pods, and then the
    operator if no other instance needs it. It waits until nothing is left terminating.
  - It works under either operator, on an upstream install, and on a Helm release, without the C(helm) program. CRDs
    and namespaces stay.
  - Take a backup with M(gitops.argocd.backup) first.
  - B(Its own options:) O(namespace), O(wait_timeout), O(ignore_owner), O(confirm), O(cascade), O(confirm_deletion),
    O(keep_operator), O(each). The others are the connection's.
notes:
  - B(Step 1.) ApplicationSets go, then Applications, also in the other namespaces that the instance serves, unless
    another instance handles them. All first get C(argocd.argoproj.io/skip-reconcile), so that no parent brings a child
    back.
  - B(Step 2.) ArgoCDExports go, or a Helm release's objects and revisions. Then the ArgoCD resource goes. For Red Hat's
    default instance, C(DISABLE_DEFAULT_ARGOCD_INSTANCE) is set first.
  - B(Step 3.) Whatever in the namespace has the label C(app.kubernetes.io/part-of=argocd) goes, with the roles and
    bindings of M(gitops.argocd.controller_rbac). Then go AppProjects, cluster and repository Secrets, the Leases of
    rollouts, and settings. C(argocd-cm) is last, so that a second run finds the instance.
  - B(Step 4.) The Subscription and its CSV go. If the operator stays, the namespace leaves
    C(ARGOCD_CLUSTER_CONFIG_NAMESPACES). Each step waits until its objects are gone, and Applications that a last sync
    created are removed once the pods have ended.
  - B(Refused before step 1.) These are a namespace that only holds Applications for an instance elsewhere, a Helm
    release that also runs other programs, an ArgoCD resource without a running operator, and, if O(cascade) is omitted,
    Applications with delete hooks.
  - B(Deleting workloads.) With O(cascade=true), Applications that deploy into the instance's namespace go last, and
    projects, clusters and repositories stay until all are gone. After a timeout the instance is still there, the
    message names the finalizer, and the remaining Applications stay paused until a run finishes. An instance that
    deploys itself deletes its own controller, so finish with O(cascade=false). That releases stuck deletions and runs
    no delete hooks.
  - B(What stays.) Namespaces keep their C(argocd.argoproj.io/managed-by) labels. An export's key and volume stay, and
    so do a Helm release's volumes and its objects with C(helm.sh/resource-policy=keep) that step 3 does not name. So do
    ClusterRoles and bindings that another instance uses, objects that another program owns, the OperatorGroup, a
    CatalogSource, and Red Hat's GitopsService with what it owns.
  - B(Rights.) Removing an operator or cluster-wide rights needs cluster-admin. With rights in the namespace alone, the
    task removes what is there, and warns of what it may not see.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from UninstallOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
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
  confirm:
    description: The instance's namespace, as the confirmation. Required, here or in each
      item of O(each).
    type: str
  cascade:
    description:
      - V(false) leaves all that the Applications deployed running. V(true) deletes it,
        for every Application.
      - If omitted, it is as V(false), but the task refuses Applications that have the
        resources finalizer.
    type: bool
  confirm_deletion:
    description: With O(cascade=true), confirm the deletions that C(Delete=confirm) holds.
      Otherwise it fails first.
    type: bool
    default: false
  keep_operator:
    description: Whether to keep the operator even if no instance is left.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Remove Argo CD and keep what it deployed
  gitops.argocd.uninstall:
    namespace: openshift-gitops
    confirm: openshift-gitops
    cascade: false
"""

RETURN = r"""
namespace:
  description: The namespace that held the instance.
  returned: success, without O(each)
  type: str
operator_removed:
  description: Whether this run removed the operator.
  returned: success, without O(each)
  type: bool
application_names:
  description: The Applications that have the resources finalizer.
  returned: when the task fails for lack of O(cascade)
  type: list
  elements: str
"""

from ..module_utils._apps.owners import GitGuard
from ..module_utils._features.install.uninstall import UninstallOptions, check_uninstall, uninstall
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=UninstallOptions,
    check=check_uninstall,
    logic=uninstall,
    each=Each.IN_ORDER,
    name_of=lambda options: options.confirm,
    guard=GitGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
