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
