#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: project
short_description: Manage Argo CD projects
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Creates, updates or deletes an AppProject. What Argo CD's server would refuse fails before any write.
  - Tokens that were issued for a role stay valid as long as the role exists.
  - A deletion first waits for those of the project's Applications that are being deleted, since they need it to finish.
  - B(Its own options:) O(namespace), O(state), O(strategy), O(labels), O(annotations), O(spec), O(wait_timeout),
    O(ignore_owner), O(name), O(description), O(source_repos), O(destinations), O(allow_in_use), O(each). The others are
    the connection's.
notes:
  - B(Checks.) The Kubernetes API accepts projects that Argo CD's server refuses. So the task refuses duplicates, C(!*),
    and malformed roles, policies, groups, sync windows and service accounts.
  - B(Narrowing.) Taking a source, destination or namespace from an Application that had it needs O(allow_in_use). That
    check does not consider global projects, or project-scoped repositories and clusters.
  - B(The default project.) It cannot be deleted. Lock it with O(strategy=replace) and empty O(source_repos) and
    O(destinations).
  - B(Tokens.) They stay whatever C(jwtTokens) says. Revoke one with M(gitops.argocd.token), or remove the role.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ProjectOptions.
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
  strategy:
    description: How the stated fields combine with the stored ones. Lists are always
      replaced whole.
    type: str
    choices:
      apply: A field that an earlier run wrote and this one omits is removed. Fields that
        others set stay.
      merge: Only the named fields change.
      replace: The spec becomes exactly what is stated. Others' labels and annotations
        stay.
    default: apply
  labels:
    description: Labels to set. V(null) removes one, and those that others set stay.
    type: dict
  annotations:
    description: Annotations to set. V(null) removes one, and those that others set stay.
    type: dict
  spec:
    description: Any fields of its spec, under Argo CD's own names. V(null) removes one.
    type: dict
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
    description: The project's name. Required, here or in each item of O(each).
    type: str
  description:
    description: What the project is for.
    type: str
  source_repos:
    description: Globs of the repositories that its Applications may use. A leading C(!)
      forbids one.
    type: list
    elements: str
  destinations:
    description: Where its Applications may deploy. Each value is a glob, and a leading
      C(!) forbids.
    type: list
    elements: dict
    suboptions:
      server:
        description: A cluster's API server URL.
        type: str
      name:
        description: A cluster's name.
        type: str
      namespace:
        description: A namespace in that cluster.
        type: str
  allow_in_use:
    description: Delete the project although Applications use it, or narrow it although
      that shuts some of them out.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give a team its repositories, its namespaces and a role for CI
  gitops.argocd.project:
    name: shop
    source_repos: ["https://git.example.com/shop/*"]
    destinations:
      - {name: in-cluster, namespace: "shop-*"}
    spec:
      roles:
        - name: ci
          policies:
            - p, proj:shop:ci, applications, get, shop/*, allow
            - p, proj:shop:ci, applications, sync, shop/*, allow

- name: Delete a project that no Application uses
  gitops.argocd.project:
    name: legacy
    state: absent
"""

RETURN = r"""
resource:
  description: The AppProject as stored, without its status. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.applications.project import ProjectOptions, check_project, ensure_projects
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ProjectOptions,
    check=check_project,
    logic=ensure_projects,
    each=Each.TOGETHER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
