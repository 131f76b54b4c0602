#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: diagnosis_info
short_description: Say why Argo CD fails or will fail, and give the smallest fix
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Explains Argo CD's error messages, and checks each Application against its project, its destination and the
    controller's real rights. It also finds Secrets, settings and fields that are silently ignored.
  - It changes nothing in any cluster, and never applies a fix. What the user may not read is listed in
    RV(skipped_checks).
  - C(docs/reference/troubleshooting.md) lists every finding.
  - B(Its own options:) O(namespace), O(applications), O(selector), O(ignore), O(contact_clusters), O(expiring_within),
    O(version), O(fail_on), O(report), O(each). The others are the connection's.
requirements:
  - C(Jinja2), for O(report)
notes:
  - B(Fixes.) The C(tasks) of a finding only add to what the doctor saw, so none undoes another. A grant is named
    C(doctor-) and a checksum, and creates its namespace if that is missing. The fix allows that one Namespace in the
    project, or says that Argo CD can only permit the whole kind.
  - B(No fix.) No task is offered that would lift a project's explicit ban, edit an Application that a set or a parent
    would revert, sync past a rollout's waves, or carry text that Ansible would evaluate. A message that the doctor does
    not know is quoted without advice.
  - B(Missing rights.) Without the right to list Secrets, or to create C(subjectaccessreviews), clusters, repositories,
    projects and rights are judged only by Argo CD's messages. Without cluster-wide lists, other namespaces are not
    seen. Of Secrets there, only metadata is read. With neither ConfigMaps nor Applications, the task fails. Skipped
    checks do not count for O(fail_on).
  - B(Registered clusters.) Each costs one request if Argo CD may do everything there, and otherwise a few for each
    distinct permission. The requests use the cluster's stored proxy. One that logs in through C(exec) or AWS is
    skipped, and so is one that your machine cannot reach.
  - B(Limits.) The doctor does not render sources. It checks the resources that Argo CD lists, so it knows none of an
    Application that was never compared, and hooks only once they have failed. The O(report) needs the library
    C(Jinja2), which comes with Ansible.
  - B(Severity.) C(controller-forbidden) is only a warning while all that needs the right is in sync.
    C(component-unavailable) is one for a controller that is scaled to zero, and C(sync-window-closed) is one while an
    operation waits for the window.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from DiagnosisInfoOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  applications:
    description: Only these Applications, each as C(name) or C(namespace/name). The instance
      itself is always checked.
    type: list
    elements: str
  selector:
    description: Only Applications whose labels match, such as C(env=pro,tier in (web,api)).
      At least one must.
    type: str
  ignore:
    description: The ids of findings to leave out.
    type: list
    elements: str
  contact_clusters:
    description: Whether to ask each registered cluster that has Applications what Argo
      CD may do there, with Argo CD's stored credentials. A credential plugin is never
      run.
    type: bool
    default: true
  expiring_within:
    description:
      - Report tokens and certificates that end within this many seconds.
      - If omitted, 30 days or the last quarter of the lifetime, whichever is shorter.
    type: int
  version:
    description:
      - The instance's release of Argo CD, such as V(v2.14.21). If omitted, the tag of
        the controller's image.
      - State it where the image is named by its digest, as under an operator. Upgrade
        notes are checked only if the release is known.
    type: str
  fail_on:
    description: Fail if there is a finding of this severity or a worse one.
    type: str
    choices:
      - error
      - warning
      - info
      - never
    default: never
  report:
    description:
      - A file to write the diagnosis to, as one self-contained HTML page.
      - Writing it does not count as a change. Check mode does not write it.
    type: str
"""

EXAMPLES = r"""
- name: Find out why an Application does not sync
  gitops.argocd.diagnosis_info:
    applications: [shop]
  register: diagnosis

- name: Show the causes and their fixes
  ansible.builtin.debug:
    var: diagnosis.summary

- name: Stop a pipeline at any warning, and keep a page
  gitops.argocd.diagnosis_info:
    fail_on: warning
    report: argocd.html
"""

RETURN = r"""
findings:
  description: The findings, worst first.
  returned: success, and when O(fail_on) fails the task
  type: list
  elements: dict
  contains:
    id:
      description: The kind of finding. Ids never change.
      type: str
      sample: namespace-not-managed
    severity:
      description: V(error), V(warning) or V(info).
      type: str
    object:
      description: What is wrong.
      type: str
      sample: AppProject argocd/shop
    cause:
      description: Why.
      type: str
    fix:
      description: What to do.
      type: str
    applications:
      description: The Applications that it affects.
      type: list
      elements: str
    message:
      description: What Argo CD, its operator or OLM says about it.
      returned: if there is one
      type: str
    tasks:
      description: Tasks that fix it, for a person to read and run.
      returned: if tasks can fix it
      type: list
      elements: dict
tasks:
  description: The tasks of all errors and warnings, without repeats, and with refreshes and syncs last.
  returned: with RV(findings)
  type: list
  elements: dict
counts:
  description: The number of findings of each severity.
  returned: with RV(findings)
  type: dict
  sample: {error: 1, warning: 0, info: 2}
skipped_checks:
  description: What could not be checked, each with C(check) and C(reason).
  returned: with RV(findings)
  type: list
  elements: dict
summary:
  description: The findings as lines to print, grouped by cause, with at most five objects for each.
  returned: with RV(findings)
  type: list
  elements: str
namespace:
  description: The instance's namespace.
  returned: with RV(findings)
  type: str
application_count:
  description: How many Applications were checked.
  returned: with RV(findings)
  type: int
healthy_count:
  description: How many of the checked Applications are Synced and Healthy. One that is on its way is no finding.
  returned: with RV(findings)
  type: int
report:
  description: The page's absolute path.
  returned: with O(report)
  type: str
"""

from ..module_utils._features.doctor.diagnosis_info import DiagnosisInfoOptions, check_options, diagnose
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=DiagnosisInfoOptions,
    check=check_options,
    logic=diagnose,
    each=Each.IN_ORDER,
    name_of=lambda options: options.namespace,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
