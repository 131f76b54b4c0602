#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollback
short_description: Take a rollout back to a release that passed, and hold it there
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Brings each cluster of a rollout back to the good release before the live one, last wave first and with no soak.
    It needs none of the rollout's options, since the rollout has stored its waves and its last ten releases.
  - It deletes the resources that were created since, except those that hold data or say C(Prune=false).
  - The rollout is then held. Neither auto-sync nor a run of the same rollout changes anything until there is a new
    release.
  - It passes a freeze. A cluster that fails stops no other, and a second run finishes what is left.
  - B(Its own options:) O(namespace), O(ignore_owner), O(api), O(name), O(to), O(waves), O(max_parallel),
    O(wait_timeout), O(prune), O(lock_timeout), O(each). The others are the connection's.
notes:
  - Applications that the rollout writes get their earlier specs back, and retired ones are created again. Those of
    C(existing) get only a sync with the earlier sources, so they show as OutOfSync. Hooks run in both cases.
  - An Application that the release lacks stays as it is. On a cluster that joined since, it gets the release's commit
    of its repository, if there was only one and no values or paths have changed since. Nothing is deleted there.
  - With C(existing) it cannot create a deleted Application again, or undo a change of its destination.
  - In check mode it shows resources only where the sources differ in nothing but their revisions.
  - Auto-sync and self-heal are held by a sync window in the project, until a later release has passed that wave. If
    Git would undo the window, an Application with its earlier spec goes without, and one of C(existing) fails the task.
  - A sync window of your own that forbids manual syncs fails the task before any write.
  - Only the role C(gitops.argocd.rollout) keeps a history. M(gitops.argocd.rollout_wave) does not.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from RollbackOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  api:
    description: How to reach Argo CD's own server, which renders for previews, expands
      ApplicationSets and names unhealthy resources. The task only reads there, and goes
      on without it. Falls back to the variable C(argocd_api).
    type: dict
    version_added: 2.0.0
    suboptions:
      enabled:
        description: V(false) asks the server nothing, so that check mode renders nothing.
        type: bool
        default: true
      url:
        description: The server's address, such as its Route. If omitted, it is reached
          through Kubernetes' service proxy.
        type: str
      token:
        description: A token of Argo CD. Falls back to E(ARGOCD_AUTH_TOKEN), then to a
          session of a few minutes, which the task signs in memory with the key in C(argocd-secret).
        type: str
      account:
        description: The local account of such a session. It needs the capability C(login).
        type: str
        default: admin
      ca_cert:
        description: The CA of that address, as a file or as PEM text.
        type: str
      validate_certs:
        description: Whether to verify the certificate at that address.
        type: bool
        default: true
      max_parallel:
        description: The most requests that the server gets at once, up to 16.
        type: int
        default: 4
  name:
    description: The rollout's name. It may be omitted where the instance has only one.
    type: str
  to:
    description:
      - A release in the history, by its number, revision or commit. M(gitops.argocd.rollout_info)
        lists them.
      - If omitted, it is the release before the live one, or the last that passed if
        a later one is partly out. During a hold it is the release of that hold, so a
        second run goes no further back.
    type: str
  waves:
    description: Roll back only these waves. The hold is for the whole rollout.
    type: list
    elements: str
  max_parallel:
    description: How many clusters change at a time. The wave's own setting if omitted.
    type: int
  wait_timeout:
    description: Seconds that each cluster has. The wave's own setting if omitted.
    type: int
  prune:
    description: Also delete a resource that the release lacks where nothing tells who
      created it. The wave's own setting if omitted.
    type: bool
  lock_timeout:
    description: Seconds after which the lock of a run that has died expires.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Go back to the good release before the live one
  gitops.argocd.rollback:
    name: builds

- name: Take production alone back to a certain release
  gitops.argocd.rollback:
    name: builds
    to: v1.4.0
    waves: [production]
"""

RETURN = r"""
name:
  description: The rollout's name.
  returned: once the release is chosen, also on failure
  type: str
target:
  description: The release, as an item of RV(gitops.argocd.rollout_info#module:releases).
  returned: once the release is chosen, also on failure
  type: dict
applications:
  description: A row for each Application, with C(wave), C(cluster), C(application), C(namespace), C(outcome),
    C(revision), C(commit), C(sync) and C(health).
  returned: once the release is chosen, also on failure
  type: list
  elements: dict
kept:
  description: The Applications that the release lacks, and that stay as they are.
  returned: with RV(applications)
  type: list
  elements: str
kept_resources:
  description: The resources that are not in the release but stay, each with its Application.
  returned: with RV(applications)
  type: list
  elements: str
failed_clusters:
  description: The clusters that did not come back Healthy.
  returned: on failure
  type: list
  elements: str
table:
  description: The result as lines of text.
  returned: with RV(applications)
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.rollout.rollback import RollbackOptions, check_rollback, roll_back
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(options=RollbackOptions, check=check_rollback, logic=roll_back, each=Each.IN_ORDER, guard=OwnerGuard)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
