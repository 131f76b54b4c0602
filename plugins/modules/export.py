#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: export
short_description: Write a live instance as a fleet.yml
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Writes an instance's settings, accounts, repositories, clusters, AppProjects, Applications and ApplicationSets as
    the variables of the playbook C(gitops.argocd.site). A run with that file changes nothing.
  - The file holds no credentials, and nothing that a Helm release, an operator, an ApplicationSet or an Application
    manages. Its comments say what was left out, and why.
  - The task only reads from the cluster. It replaces an earlier export of the same instance that nobody has edited,
    and any other file only with O(force=true).
notes:
  - The file is written on the host that runs the task.
  - Secrets in Helm values and other free-form fields are recognised by their key or their form. Read the file before
    you commit it.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ExportOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  dest:
    description: The file to write. Its folder must exist. Required, here or in each item
      of O(each).
    type: str
  force:
    description: Replace the file even if it was edited, or is not an export of this instance.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Write the cluster's only instance to a file
  gitops.argocd.export:
    dest: exported.yml

- name: Start again from the live instance, and lose the edits
  gitops.argocd.export:
    dest: exported.yml
    force: true
"""

RETURN = r"""
dest:
  description: The file's absolute path.
  returned: success, without O(each)
  type: str
namespace:
  description: The instance's namespace.
  returned: success, without O(each)
  type: str
counts:
  description: How many items each list in the file has.
  returned: success, without O(each)
  type: dict
  sample: {accounts: 1, repositories: 3, clusters: 2, projects: 4, applications: 120, applicationsets: 2}
left_out:
  description: What is not in the file, with one entry for each variable and reason. Long lists are cut short.
  returned: success, without O(each)
  type: list
  elements: str
  sample: ["argocd_applications: pre-shop, pro-shop: made by ApplicationSet shop."]
"""

from ..module_utils._features.export.export import ExportOptions, check_export, export_instance
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ExportOptions,
    check=check_export,
    logic=export_instance,
    each=Each.IN_ORDER,
    name_of=lambda options: options.dest,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
