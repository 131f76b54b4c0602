#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: ownership
short_description: Compare a file with what its owner wrote (private)
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - B(Private to the playbook) C(gitops.argocd.site), which uses it for C(argocd_owner) and C(argocd_exclusive). Its
    options and results may change in any release.
  - It keeps the owner's inventory, and removes nothing itself. The roles hand what it returns to their modules.
  - Its options come from the playbook's variables.
  - B(Its own options:) O(namespace), O(owner), O(exclusive), O(cascade), O(max_deletions), O(adopt), O(step),
    O(variables). The others are the connection's.
extends_documentation_fragment:
  - gitops.argocd.options
# Written by `make generate`, from OwnershipOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  owner:
    description: A name for this file. The playbook site marks what it writes with it.
    type: str
  exclusive:
    description: Remove what the owner wrote earlier and the file no longer names.
    type: bool
    default: false
  cascade:
    description: Whether the workloads go with the Applications that an exclusive run
      removes. It must be stated if one of them has the resources finalizer or delete
      hooks.
    type: bool
  max_deletions:
    description: If an exclusive run would delete more objects and accounts than this,
      it fails before any write.
    type: int
    default: 5
  adopt:
    description: Take over the objects that the file names and that another owner wrote.
    type: bool
    default: false
  step:
    description: Where the playbook is.
    type: str
    choices:
      check: Before the first write. It changes nothing.
      claim: Once the instance exists. It notes the keys that the run is about to write.
      settle: At the end. It notes what was written, and forgets what was removed.
    default: check
  variables:
    description: The playbook's variables, without C(argocd_), and each as a list of items.
    type: dict
"""

EXAMPLES = r"""
- name: Check whatever the run would remove
  gitops.argocd.ownership:
    step: check
"""

RETURN = r"""
removed:
  description: What has left the file and is to be removed.
  returned: with an owner
  type: list
  elements: str
counted:
  description: Those of them that count towards O(max_deletions).
  returned: with an owner
  type: list
  elements: str
withdrawn:
  description: With O(step=check), what has left the file and is to leave the values of the Helm release.
  returned: with an owner
  type: list
  elements: str
amendments:
  description: What the filter C(gitops.argocd.amended) adds to the variables.
  returned: with an owner
  type: str
"""

from ..module_utils._features.ownership.fleet import check_ownership
from ..module_utils._features.ownership.ownership import OwnershipOptions, compare_with_file
from ..module_utils._task.module import Module
from ..module_utils._task.standalone import run_module

MODULE = Module(options=OwnershipOptions, check=check_ownership, logic=compare_with_file)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
