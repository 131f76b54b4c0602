#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_step
short_description: Take one step of the role rollout
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - The role C(gitops.argocd.rollout) uses this module to hold one lock across its waves and their gates.
  - To run a wave from your own tasks, use M(gitops.argocd.rollout_wave). With O(step=end) alone, this module reads
    where a rollout stands.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
  - gitops.argocd.options.namespace
  - gitops.argocd.rollouts
  - gitops.argocd.rollouts.whole
options:
  step:
    description: The step. Required.
    type: str
    choices:
      start: Take the lock, and resume the stored round or start a new one.
      wave: Write, sync and soak one wave.
      gate_passed: Finish a wave whose gate has passed.
      gate_failed: Fail a wave whose gate has failed, and revert it if O(on_failure) says so.
      end: Release the lock, if O(run) holds it, and report.
  run:
    description: The holder of the lock, as the step V(start) returned it.
    type: str
  position:
    description: The wave's index in O(waves), from 0.
    type: int
"""

EXAMPLES = r"""
- name: Read where a rollout stands
  gitops.argocd.rollout_step:
    step: end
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
run:
  description: The holder of the lock, for the other steps.
  returned: from the step V(start)
  type: str
new_round:
  description: Whether this run started the round.
  returned: from the step V(start)
  type: bool
gate_due:
  description: Whether the wave now waits for its gate.
  returned: from the step V(wave)
  type: bool
wave:
  description: For the gate, the wave's C(name), C(clusters), C(failed_clusters) and C(applications).
  returned: if RV(gate_due)
  type: dict
waves:
  description: Each wave's C(name) and C(state).
  returned: from the step V(end)
  type: list
  elements: dict
finished:
  description: Whether all waves have finished the round.
  returned: from the step V(end)
  type: bool
applications:
  description: A row for each Application, with C(wave), C(cluster), C(application), C(namespace), C(commit), C(sync)
    and C(health). Several sources' commits are joined by commas.
  returned: from the step V(end)
  type: list
  elements: dict
table:
  description: The same as lines of text.
  returned: with RV(applications)
  type: list
  elements: str
round:
  description: The id of the round.
  returned: from the steps V(start) and V(end)
  type: str
"""

from ..module_utils._features.rollout.rollout_step import STEPS, check_step, take_step
from ..module_utils._task.module import Each, Module
from ..module_utils._task.specs import ROLLOUT_OPTIONS
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options={
        **ROLLOUT_OPTIONS,
        "step": {"type": "str", "choices": list(STEPS)},
        "run": {"type": "str"},
        "position": {"type": "int"},
    },
    required=("step", "name", "applications", "waves"),
    check=check_step,
    logic=take_step,
    each=Each.IN_ORDER,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
