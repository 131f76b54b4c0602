#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: status_info
short_description: Show what runs where, and what has drifted
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Returns each Application's cluster, live commit, images, sync, health and drift, with its freezes and holds.
  - It covers the instance's Applications in other namespaces too. It reads what Argo CD last recorded, contacts no
    other cluster, and writes nothing but the report.
  - B(Its own options:) O(namespace), O(selector), O(clusters), O(report), O(fail_on_drift), O(stale_after),
    O(max_rows), O(named), O(notes), O(each). The others are the connection's.
requirements:
  - C(Jinja2), for O(report)
notes:
  - B(The live commit.) It is what the last whole sync or rollback deployed, or the commit that the cluster matched
    without a sync. Argo CD's UI and the sync status are about the compared commit, which may be newer. The revision is
    the branch, tag or chart version that the source named in that sync.
  - B(The table.) Problems come first. Above 40 Applications, those that are alike share a row, as in C(eu-web +199),
    and the table ends after 40 rows. It shows the first image of the Pods, without its registry. The page names every
    Application, and loads nothing.
  - B(Drifted.) The Application is OutOfSync at its own deployed commit. Or it runs what a rollback left, or another
    commit than its rollout's live release while no round is under way. Or a failed or selective sync applied only a
    part of another commit.
  - B(Unknown.) It has an error, C(skip-reconcile), a spec that Argo CD has not compared, or a comparison or running
    sync older than O(stale_after). If C(timeout.reconciliation) is 0, Argo CD does not poll, so a stopped controller
    shows only if you set that option.
  - B(Named.) The playbook names the items of C(argocd_applications), C(argocd_applicationsets), C(argocd_projects),
    C(argocd_clusters) and C(argocd_apply) that are not absent, the Applications of enabled tenants, and those that a
    rollout writes or selects. What a named set generates or a named Application deploys counts too, to any depth. So do
    the project C(default), and C(in-cluster) while it has no Secret.
  - B(The vault.) Only names and selectors are rendered. If a name needs the vault, or a whole list is one expression
    that does, a note says so, and nothing that it might name is called unnamed.
  - B(Missing.) A rollout's Applications are not missing while a round is under way or a rollback holds, nor in a wave
    with C(percent). With O(selector) or O(clusters), nothing is missing.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from StatusInfoOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  selector:
    description: Only Applications that match this label selector, such as C(team=shop).
    type: str
  clusters:
    description: Only Applications that deploy to these clusters, by name or server.
    type: list
    elements: str
  report:
    description:
      - A file that ends in C(.html), to write one page with every Application to.
      - Writing it does not count as a change. Check mode does not write it.
    type: str
  fail_on_drift:
    description: Fail, after writing the report, if an Application has drifted or its
      state is unknown, if something that O(named) holds is missing, or if O(selector)
      and O(clusters) leave nothing to check.
    type: bool
    default: false
  stale_after:
    description:
      - The age in seconds at which a comparison, or a sync that still runs, makes drift
        unknown. V(0) is never.
      - If omitted, an hour or three times C(timeout.reconciliation), whichever is longer.
        Never where that is 0.
    type: int
  max_rows:
    description: The most items in each list of the result. Problems come first. The counts
      and the page cover all.
    type: int
    default: 1000
  named:
    description:
      - What a C(fleet.yml) names. Without it, nothing is unnamed or missing.
      - The role C(gitops.argocd.status) fills it in from the playbook's variables.
    type: dict
    suboptions:
      applications:
        description: Each as C(NAME), or C(NAMESPACE/NAME). What they deploy counts as
          named.
        type: list
        elements: str
      applicationsets:
        description: In the same form. What they generate counts as named.
        type: list
        elements: str
      projects:
        description: Their names.
        type: list
        elements: str
      clusters:
        description: Each by name or server.
        type: list
        elements: str
      rollouts:
        description: What they write or select counts as named.
        type: list
        elements: dict
        suboptions:
          name:
            description: The rollout's name. Required.
            type: str
            required: true
          applications:
            description: The names that each cluster gets, with their placeholders.
            type: list
            elements: str
          existing:
            description: The label selector of the Applications that it takes over.
            type: str
          app_namespace:
            description: Where those are, if that is not the instance's namespace.
            type: str
          waves:
            description: Its waves.
            type: list
            elements: dict
            suboptions:
              clusters:
                description: The wave's clusters, by name or server.
                type: list
                elements: str
              selector:
                description: A label selector that chooses them.
                type: str
              percent:
                description: The share of them that it takes.
                type: int
      incomplete:
        description: The kinds of which the file names more than these. None of such a
          kind is called unnamed.
        type: list
        elements: str
        choices:
          - applications
          - projects
          - clusters
  notes:
    description: Lines for the table and the report.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Read what runs where
  gitops.argocd.status_info:
  register: fleet

- name: Show the Applications that have drifted
  ansible.builtin.debug:
    msg: "{{ fleet.applications | selectattr('drift', 'eq', 'drifted') | map(attribute='name') }}"

- name: Write a page for one cluster
  gitops.argocd.status_info:
    clusters: [in-cluster]
    report: status.html
"""

RETURN = r"""
applications:
  description: At most O(max_rows) Applications, problems first.
  returned: success, and with O(fail_on_drift)
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    namespace:
      description: Its own namespace.
      type: str
    project:
      description: Its AppProject.
      type: str
    cluster:
      description: The name of the cluster that it deploys to, or else the server.
      type: str
    commit:
      description: The deployed commit or chart version, or V(null). Those of several sources are joined by commas.
      type: str
    target_revision:
      description: The branch, tag or version that each source named in that sync, in the same form.
      type: str
    deployed_at:
      description: When that sync ended. V(null) if the cluster matched without one.
      type: str
    compared_commit:
      description: The commit that RV(applications[].sync) is about, in the same form.
      type: str
    images:
      description: At most 20 images of its Pods, as Argo CD recorded them.
      type: list
      elements: str
    sync:
      description: C(Synced), C(OutOfSync) or C(Unknown).
      type: str
    health:
      description: C(Healthy), C(Progressing), C(Degraded), C(Suspended), C(Missing) or C(Unknown).
      type: str
    drift:
      description: C(drifted), C(unknown), C(behind), C(changing), C(held) or C(none).
      type: str
    reason:
      description: Why. Empty for C(none).
      type: str
    freezes:
      description: The names of the active freezes that cover it.
      type: list
      elements: str
    held:
      description: Whether a rollback holds it.
      type: bool
    rollout:
      description: The rollout whose live release has it, or V(null).
      type: str
    named:
      description: Whether O(named) covers it. V(null) where that is not known.
      type: bool
counts:
  description:
    - The numbers of C(applications) and of their C(clusters), and of those that are C(drifted), C(unknown), C(behind),
      C(changing), C(held), C(in_order), C(unhealthy) and C(frozen).
    - Also of the objects that are C(unnamed) and C(missing), and of the Applications C(omitted) from RV(applications).
  returned: success, and with O(fail_on_drift)
  type: dict
rollouts:
  description: Each rollout's C(name), live C(release), C(held_since), and whether a round is C(under_way).
  returned: success, and with O(fail_on_drift)
  type: list
  elements: dict
unnamed:
  description:
    - What exists and O(named) does not cover, each with C(kind) and C(name).
    - With O(selector) or O(clusters), only among the chosen Applications.
  returned: success, and with O(fail_on_drift)
  type: list
  elements: dict
missing:
  description: What O(named) holds and does not exist, in the same form. Empty with O(selector) or O(clusters).
  returned: success, and with O(fail_on_drift)
  type: list
  elements: dict
notes:
  description: What could not be known, and why.
  returned: success, and with O(fail_on_drift)
  type: list
  elements: str
problem:
  description: The message with which O(fail_on_drift) fails. Empty if it would not.
  returned: success, and with O(fail_on_drift)
  type: str
table:
  description: The status as lines of text. Above 40 Applications, those that are alike share a row.
  returned: success, and with O(fail_on_drift)
  type: list
  elements: str
report:
  description: The page's absolute path.
  returned: with O(report)
  type: str
"""

from ..module_utils._features.status.status_info import StatusInfoOptions, check_status, report_status
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=StatusInfoOptions,
    check=check_status,
    logic=report_status,
    each=Each.IN_ORDER,
    name_of=lambda options: options.namespace,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
