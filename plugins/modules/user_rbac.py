#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: user_rbac
short_description: Set what people may do in Argo CD
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Writes C(spec.rbac) of the ArgoCD resource under an operator, and else C(argocd-rbac-cm).
  - An option that is omitted stays as it is.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from UserRbacOptions.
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
  policy:
    description:
      - The policy as CSV text. It replaces the stored one, except for the lines of O(admin_groups).
      - A line that would stop Argo CD from loading it is an error, and so is a C(deny)
        that has no effect. Any other line without effect draws a warning.
    type: str
  admin_groups:
    description: The groups and users that get C(role:admin), beside those in O(policy).
      Names are quoted as needed.
    type: list
    elements: str
  default_policy:
    description: The role of everyone who has logged in, such as V(role:readonly). An
      empty text means none.
    type: str
  scopes:
    description: The claims of a login token in which to look for groups, such as C([groups,
      email]).
    type: list
    elements: str
  match_mode:
    description: How the policy's patterns are read.
    type: str
    choices:
      - glob
      - regex
  wait:
    description: Under an operator, wait until C(argocd-rbac-cm) shows the change.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Let the platform team do everything, and developers sync their project
  gitops.argocd.user_rbac:
    admin_groups: [platform-admins]
    default_policy: role:readonly
    scopes: [groups]
    policy: |
      p, role:shop-developer, applications, get, shop/*, allow
      p, role:shop-developer, applications, sync, shop/*, allow
      g, shop-developers, role:shop-developer
"""

RETURN = r"""
policy:
  description: The whole of C(policy.csv).
  returned: success, without O(each)
  type: str
default_policy:
  description: The default role.
  returned: success, without O(each)
  type: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.access.user_rbac import UserRbacOptions, check_user_rbac, ensure_user_rbac
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=UserRbacOptions,
    check=check_user_rbac,
    logic=ensure_user_rbac,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
