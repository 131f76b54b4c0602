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
# Written by `make generate`, from RolloutPlanOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE), then to the
      only instance.
    type: str
  max_parallel:
    description: How many clusters of a wave change at a time. All of them if omitted.
    type: int
  max_failures:
    description:
      - How many clusters of a wave may fail without failing it. They stay as they are, and the next
        run tries again.
      - A wave in which every cluster fails has always failed.
    type: int
    default: 0
  soak:
    description: Seconds for which a synced wave must stay Healthy.
    type: int
    default: 0
  on_failure:
    description: What happens to a wave that fails. Either way the task fails.
    type: str
    choices:
      stop: No further cluster starts, and the wave stays as it is.
      revert: Its Applications go back to their earlier specs and commits, and resources that it created
        are deleted, unless they hold data. Applications that did not exist before stay.
    default: stop
  prune:
    description: Whether a sync deletes resources that are not in the commit.
    type: bool
    default: false
  confirm_deletion:
    description: Confirm a prune that C(Prune=confirm) holds. Otherwise the wave fails at once, and
      is not reverted.
    type: bool
    default: false
  accept_suspended:
    description:
      - Take the health Suspended, as of a paused Deployment, for a success.
      - Otherwise the wave fails at once, and is not reverted.
    type: bool
    default: false
  wait_timeout:
    description: Seconds that each cluster has to become synced and Healthy, from when its turn comes.
    type: int
    default: 600
  applications:
    description:
      - What each cluster gets, as options of M(gitops.argocd.application). The cluster is the destination.
        Required.
      - Text may hold C(${cluster.name}), C(${cluster.server}), C(${cluster.labels.KEY}), C(${cluster.annotations.KEY})
        and recorded facts such as C(${cluster.infra_id}).
    type: list
    elements: dict
    suboptions:
      name:
        description: The Application's name. It must differ for each cluster. Required.
        type: str
      project:
        description: The AppProject.
        type: str
      repo:
        description: The URL of the Git, Helm or OCI repository.
        type: str
      path:
        description: The folder in the repository.
        type: str
      chart:
        description: The chart in a Helm repository.
        type: str
      revision:
        description: A branch, tag, commit or chart version. Empty text is refused.
        type: str
      dest_server:
        description: Omit it, or write V(${cluster.server}) to address each cluster by its URL.
        type: str
      dest_name:
        description: Omit it. It is each cluster's name.
        type: str
      dest_namespace:
        description: The namespace for resources that name none.
        type: str
      auto_sync:
        description: Whether Argo CD syncs by itself. It needs a commit or a version tag as revision.
        type: bool
      auto_prune:
        description: Whether auto-sync deletes resources that left the source.
        type: bool
      self_heal:
        description: Whether auto-sync undoes changes made in the cluster.
        type: bool
      sync_options:
        description: Sync options such as C(CreateNamespace=true).
        type: list
        elements: str
      helm:
        description: The fields of C(spec.source.helm).
        type: dict
      kustomize:
        description: The fields of C(spec.source.kustomize).
        type: dict
      spec:
        description: Any fields of the Application's spec.
        type: dict
      app_namespace:
        description: The namespace of the Application itself.
        type: str
      cascade:
        description: Whether deleting the Application also deletes what it deployed.
        type: bool
      labels:
        description: Labels to set.
        type: dict
      annotations:
        description: Annotations to set.
        type: dict
      strategy:
        description: How the stated fields combine with the stored ones.
        type: str
        choices:
          - apply
          - merge
          - replace
        default: apply
  adopt:
    description: Take over Applications that another owner wrote. The rollout's name is the owner.
    type: bool
    default: false
  lock_timeout:
    description: Seconds after which the lock of a run that has died expires. A live run renews it.
    type: int
    default: 60
  restart:
    description: Give up the stored round, and start a new one with the newest commits. Only the first
      wave does so.
    type: bool
    default: false
  gate:
    description: A task file that the role runs after each wave that names no other.
    type: str
  gate_timeout:
    description: Seconds for which the lock is held while a gate runs.
    type: int
    default: 600
  name:
    description: The rollout's name, which also owns its Applications. Required.
    type: str
  waves:
    description: The waves in order. A setting that a wave omits is the rollout's. Required.
    type: list
    elements: dict
    suboptions:
      name:
        description: The wave's name. Required.
        type: str
      clusters:
        description: Its clusters, by name or server. State this or O(waves[].selector).
        type: list
        elements: str
      selector:
        description: A label selector that chooses its clusters.
        type: str
      max_parallel:
        description: See O(max_parallel).
        type: int
      max_failures:
        description: See O(max_failures).
        type: int
      soak:
        description: See O(soak).
        type: int
      on_failure:
        description: See O(on_failure).
        type: str
        choices:
          - stop
          - revert
      prune:
        description: See O(prune).
        type: bool
      confirm_deletion:
        description: See O(confirm_deletion).
        type: bool
      accept_suspended:
        description: See O(accept_suspended).
        type: bool
      wait_timeout:
        description: See O(wait_timeout).
        type: int
      gate:
        description: A task file that the role runs after this wave. If it fails, the wave has failed.
        type: str
      gate_timeout:
        description: See O(gate_timeout).
        type: int
  only_wave:
    description: Run this wave alone. All earlier waves must have finished the stored round.
    type: str
  round:
    description: With O(only_wave) naming a later wave, refuse to run if the stored round has another
      id than this.
    type: str
  planned_clusters:
    description: Options of M(gitops.argocd.cluster). In check mode these clusters count as registered.
    type: list
    elements: dict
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

from ..module_utils._features.rollout.rollout_plan import RolloutPlanOptions, check_plan, plan_rollout
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=RolloutPlanOptions,
    check=check_plan,
    logic=plan_rollout,
    each=Each.IN_ORDER,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
