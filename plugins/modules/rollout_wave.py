#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_wave
short_description: Roll Applications out to one wave of clusters
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - For each chosen cluster, writes the Applications with that cluster as destination, syncs them and waits until they
    are Healthy.
  - Waves of one O(rollout) sync the commits that its first wave synced, even if a branch has moved since. Running the
    first wave again brings the newest commits in.
  - The rollout's lock is held during the task. The role C(gitops.argocd.rollout) plans all waves first, holds the lock
    between them and runs gates.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
  - gitops.argocd.options.namespace
  - gitops.argocd.rollouts
options:
  rollout:
    description: The rollout's name, which also owns its Applications. Required.
    type: str
  name:
    description: The wave's name. If omitted, it is made from O(selector) or O(clusters).
    type: str
  clusters:
    description: The wave's clusters, by name or server. State this or O(selector).
    type: list
    elements: str
  selector:
    description: A label selector that chooses the wave's clusters.
    type: str
  after:
    description:
      - The waves that must have finished this round, with the same O(applications). V([]) makes this the first wave.
      - If omitted, the first wave is the one that started the stored round, and any other needs that one finished.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Roll out to the canary, then to production
  gitops.argocd.rollout_wave:
    rollout: builds
    on_failure: revert
    applications:
      - name: "${cluster.name}-builds"
        repo: https://git.example.com/platform/config.git
        path: "builds/overlays/${cluster.labels.env}"
        revision: main
        dest_namespace: openshift-config
    each:
      - {name: canary, selector: env=pre, after: [], soak: 5}
      - {name: production, selector: env=pro, after: [canary], max_parallel: 10}
"""

RETURN = r"""
clusters:
  description: The wave's clusters.
  returned: once the wave has started, also on failure
  type: list
  elements: str
failed_clusters:
  description: The clusters that failed, also if O(max_failures) allows that.
  returned: once the wave has ended
  type: list
  elements: str
applications:
  description: A row for each Application, with C(wave), C(cluster), C(application), C(namespace), C(commit), C(sync)
    and C(health). Several sources' commits are joined by commas.
  returned: once the wave has started, also on failure
  type: list
  elements: dict
table:
  description: The same as lines of text.
  returned: with RV(applications)
  type: list
  elements: str
round:
  description: The id of the round.
  returned: once the wave has started, also on failure
  type: str
reverted:
  description: The Applications that are back at their earlier spec and commit.
  returned: after a revert
  type: list
  elements: str
not_reverted:
  description: The Applications with no earlier commit to go back to. Either none is recorded, or it is the wave's own.
  returned: after a revert
  type: list
  elements: str
kept_resources:
  description: The resources that are not in the earlier commit but stay, each with its Application.
  returned: after a revert
  type: list
  elements: str
kept:
  description: The Applications that did not exist before the wave, and so stay as they are.
  returned: after a revert
  type: list
  elements: str
revert_errors:
  description: What went wrong in the revert.
  returned: after a revert
  type: list
  elements: str
"""

from ..module_utils._features.rollout.layout import single_wave_of
from ..module_utils._features.rollout.rollout_wave import run_single_wave
from ..module_utils._task.module import Each, Module
from ..module_utils._task.specs import WAVE_OPTIONS
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=WAVE_OPTIONS,
    required=("rollout", "applications"),
    constraints={"mutually_exclusive": [("clusters", "selector")]},
    check=single_wave_of,
    logic=run_single_wave,
    each=Each.IN_ORDER,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
