#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: freeze
short_description: Stop syncs in a cluster, a project or the whole fleet
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Adds a deny window to the instance's projects, so that Argo CD syncs nothing there, by itself or by hand. Without
    O(clusters), O(selector) or O(projects) it covers every Application.
  - This collection's own syncs, rollouts and changes of those Applications then fail before they write, and quote the
    reason. A rollback passes.
  - O(state=absent) thaws, and refreshes the Applications with auto-sync, so that they catch up at once.
  - A project whose windows Git or Helm would put back is not frozen. The task freezes the others, and then fails.
  - B(Its own options:) O(namespace), O(state), O(ignore_owner), O(name), O(reason), O(clusters), O(selector),
    O(projects), O(duration), O(each). The others are the connection's.
notes:
  - B(Running it again.) A freeze keeps its end, and another O(duration) counts from that run. The same name with
    another scope is refused, so that nobody thaws by accident.
  - B(Running syncs.) One that is running pauses, and goes on after the thaw. The action C(terminate) of
    M(gitops.argocd.application_sync) ends it, and leaves its hooks as they are.
  - B(Our own tasks.) Creating, changing or deleting a frozen Application fails, also with O(ignore_owner). So does
    changing a set that has or may generate one, or changing a cluster so that a set deletes one. A task that changes
    nothing succeeds, and so does a refresh. The playbook C(site) writes settings, repositories and projects, and stops
    at the first such change.
  - B(Other modules.) M(gitops.argocd.project) and M(gitops.argocd.apply) keep a freeze under every strategy, and a new
    project gets the freezes of the fleet and of clusters. M(gitops.argocd.export) leaves freezes and holds out. After
    M(gitops.argocd.restore), a running instance keeps its own, and a new one gets the backup's, with a warning. The
    doctor reports each as C(sync-window-closed).
  - B(Projects from Git or Helm.) Only one whose manifest states C(syncWindows) would lose the freeze. It draws just a
    warning if none of its Applications is concerned. The same goes for the hold of a rollback, which then does not
    start.
  - B(Not stopped.) Other tools and ApplicationSets can still change and delete Applications, and a deletion takes the
    workloads along. So can our tasks, for a user who may not read projects.
  - B(New projects and clusters.) A project that another tool creates, and a cluster that comes to match O(selector),
    are frozen only by another run. A freeze of the fleet or of projects covers new clusters at once.
  - B(The end.) O(duration) is at most 180 days. After it, auto-sync goes on at Argo CD's next comparison, by default
    within three minutes. A window's schedule has no year, so an ended freeze would come back a year later. Any later
    run of this module removes it.
  - B(Global projects.) One gets no window unless you name it or Applications use it. Its windows reach other projects
    up to two minutes late, and a rollback does not pass them.
  - B(While a rollback passes.) People can sync its Applications too, and those that are created meanwhile, and any
    beyond 2,000 others in the project. After a killed rollback, run it or the freeze again.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from FreezeOptions.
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
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  name:
    description: The freeze's name. Freezes of different names overlap, and each ends
      by itself. Required, here or in each item of O(each).
    type: str
  reason:
    description: Why. Each task that the freeze stops quotes it. Required, except to thaw.
    type: str
  clusters:
    description: Freeze only these registered clusters, by name or URL.
    type: list
    elements: str
  selector:
    description: Freeze only the clusters whose labels match, such as C(env=pro). Another
      run adds those that match by then.
    type: str
  projects:
    description: Freeze only the Applications of these projects.
    type: list
    elements: str
  duration:
    description:
      - Seconds after which Argo CD itself ends the freeze, up to 180 days. If omitted,
        it lasts until it is thawed.
      - Another run with the same value keeps the end. Another value counts from that
        run.
    type: int
"""

EXAMPLES = r"""
- name: Stop all syncs for two hours
  gitops.argocd.freeze:
    name: inc-4711
    reason: Checkout fails in Europe
    duration: 7200

- name: Freeze one cluster until further notice
  gitops.argocd.freeze:
    name: storage-move
    reason: Volumes are being moved
    clusters: [in-cluster]

- name: Thaw
  gitops.argocd.freeze:
    name: inc-4711
    state: absent
"""

RETURN = r"""
freezes:
  description: Every freeze that is active after the task, also those of other names.
  returned: success, and when a project fails
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    reason:
      description: Its reason.
      type: str
    start:
      description: When it began, in UTC.
      type: str
    end:
      description: When it ends by itself, or V(null).
      type: str
    scope:
      description: Its C(clusters), C(selector) or C(projects). Empty for the whole fleet.
      type: dict
    projects:
      description: The projects that have its window.
      type: list
      elements: str
table:
  description: The same as lines of text.
  returned: success, and when a project fails
  type: list
  elements: str
refreshed:
  description: How many Applications a thaw has asked to catch up.
  returned: success, and when a project fails
  type: int
failed_names:
  description: The projects that could not be frozen, or thawed.
  returned: when a project fails
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.freeze.freeze import FreezeOptions, check_freeze, ensure_freeze
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=FreezeOptions,
    check=check_freeze,
    logic=ensure_freeze,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
