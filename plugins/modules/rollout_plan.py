#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_plan
short_description: Plan all waves of a rollout
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Chooses each wave's clusters, fills in their Applications and has the server check them. It writes nothing.
  - An empty wave, a cluster in two waves and an unknown placeholder fail.
  - Its options are the keys of C(argocd_rollout), which the role C(gitops.argocd.rollout) carries out.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
  - gitops.argocd.options.namespace
  - gitops.argocd.rollouts
  - gitops.argocd.rollouts.whole
"""

EXAMPLES = r"""
- name: Plan a rollout
  gitops.argocd.rollout_plan:
    name: builds
    applications:
      - name: "${cluster.name}-builds"
        repo: https://git.example.com/platform/config.git
        path: "builds/overlays/${cluster.labels.env}"
        revision: main
        dest_namespace: openshift-config
    waves:
      - {name: canary, selector: env=pre, soak: 60}
      - {name: production, selector: env=pro, max_parallel: 10}
"""

RETURN = r"""
waves:
  description: Each wave's C(name), C(clusters), number of C(applications) and C(gate), and whether it is
    C(chosen) to run.
  returned: success
  type: list
  elements: dict
unassigned:
  description: The registered clusters that are in no wave.
  returned: success
  type: list
  elements: str
table:
  description: The plan as lines of text.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._features.rollout.layout import rollout_of
from ..module_utils._features.rollout.rollout_plan import plan_rollout
from ..module_utils._task.module import Each, Module
from ..module_utils._task.specs import ROLLOUT_OPTIONS
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ROLLOUT_OPTIONS,
    required=("name", "applications", "waves"),
    check=rollout_of,
    logic=plan_rollout,
    each=Each.IN_ORDER,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
