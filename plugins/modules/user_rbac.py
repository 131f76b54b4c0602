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
  - B(Its own options:) O(namespace), O(wait_timeout), O(ignore_owner), O(policy), O(admin_groups), O(default_policy),
    O(scopes), O(match_mode), O(wait), O(each). The others are the connection's.
notes:
  - B(Storage.) O(policy) and O(admin_groups) go to C(policy.csv), O(default_policy) to C(policy.default), O(scopes) to
    C(scopes), and O(match_mode) to C(policy.matchMode). Under an operator, the fields of C(spec.rbac) are C(policy),
    C(defaultPolicy), C(scopes) and C(policyMatcherMode). Set them here or with M(gitops.argocd.instance), not in both.
    An empty value empties one. Keys such as C(policy.team.csv) are never touched.
  - B(Admins.) O(admin_groups) keeps its lines between the comments C(BEGIN gitops.argocd admin_groups) and
    C(END gitops.argocd admin_groups). A change that takes C(role:admin) from someone draws a warning.
  - B(Applications.) A line has effect only if it matches what the server asks. For C(applications), the actions are
    C(get), C(create), C(update), C(delete), C(sync), C(override), C(update/GROUP/Kind/NAMESPACE/NAME), the same with
    C(delete), and C(action/GROUP/Kind/ACTION). The object is C(PROJECT/NAME), or outside Argo CD's namespace
    C(PROJECT/NAMESPACE/NAME). The same objects go with C(get) on C(logs), with C(create) on C(exec), and with
    C(applicationsets).
  - B(Other resources.) C(applicationsets), C(projects), C(clusters), C(repositories) and C(write-repositories) have
    C(get), C(create), C(update) and C(delete). A project goes by its name. The last three go by their address, never
    their name, and as C(PROJECT/ADDRESS) if they have a project. C(certificates) and C(gpgkeys) have C(get), C(create)
    and C(delete) on C(*). C(accounts) have C(get) and C(update), and C(extensions) have C(invoke), by name.
  - B(Matching.) Subjects are names, never patterns. C(sync) works only together with C(get). No C(deny) takes back what
    the default role allows. With O(match_mode=regex), C(role:admin) and C(role:readonly) give no right at all, also to
    the account C(admin), so that mode is an error with either role or with O(admin_groups).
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
