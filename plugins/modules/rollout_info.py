#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_info
short_description: Show a rollout's waves and its history of releases
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Reads what the last run of the role C(gitops.argocd.rollout) stored, so it needs only the rollout's name.
  - To plan a run with other options, use M(gitops.argocd.rollout_plan).
  - B(Its own options:) O(namespace), O(name). The others are the connection's.
extends_documentation_fragment:
  - gitops.argocd.options
# Written by `make generate`, from RolloutInfoOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  name:
    description: The rollout's name. It may be omitted where the instance has only one.
    type: str
"""

EXAMPLES = r"""
- name: Read the releases that a rollback can go to
  gitops.argocd.rollout_info:
    name: builds
  register: builds
"""

RETURN = r"""
name:
  description: The rollout's name.
  returned: success
  type: str
existing:
  description: The selector of its Applications, if it does not write them itself.
  returned: success
  type: str
waves:
  description:
    - Each wave's C(name), C(clusters) and main settings, and its C(state) in the stored round.
    - That is V(pending), V(started), V(soaked), V(finished), V(failed), V(reverting) or V(reverted).
  returned: success
  type: list
  elements: dict
round:
  description: The id of the stored round. There is none after a rollback.
  returned: success
  type: str
commits:
  description: The commits that the round has pinned.
  returned: success
  type: list
  elements: str
running:
  description: Whether a rollout or a rollback holds the lock now.
  returned: success
  type: bool
releases:
  description:
    - The last ten releases that passed all waves, newest first.
    - Each has its C(number), C(passed_at), up to ten C(revisions) and C(commits), whether it is C(live), and whether
      a rollback has C(withdrawn) it.
  returned: success
  type: list
  elements: dict
hold:
  description: The C(release) at which a rollback holds the rollout, and C(since) when. Null without a hold.
  returned: success
  type: dict
table:
  description: The waves and the releases as lines of text.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._features.rollout.rollout_info import RolloutInfoOptions, check_rollout_info, read_rollout
from ..module_utils._task.module import Module
from ..module_utils._task.standalone import run_module

MODULE = Module(options=RolloutInfoOptions, check=check_rollout_info, logic=read_rollout)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
