#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: application_info
short_description: List Argo CD Applications and their status
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Returns a summary of each Application as Argo CD last recorded it. It writes nothing.
  - For a status that is certain to be current, run M(gitops.argocd.application_sync) with C(action=refresh) first.
  - B(Its own options:) O(namespace), O(name), O(selector), O(app_namespace). The others are the connection's.
extends_documentation_fragment:
  - gitops.argocd.options
# Written by `make generate`, from SelectionOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  name:
    description: Only the Application of this name.
    type: str
  selector:
    description: Only Applications that match this label selector, such as C(env=pro,tier
      in (web,api)).
    type: str
  app_namespace:
    description: The namespace of the Applications themselves, where that is not the instance's.
    type: str
"""

EXAMPLES = r"""
- name: Read the production Applications
  gitops.argocd.application_info:
    selector: env=pro
  register: found

- name: Show those that are not healthy
  ansible.builtin.debug:
    msg: "{{ found.applications | rejectattr('health', 'eq', 'Healthy') | map(attribute='name') }}"
"""

RETURN = r"""
applications:
  description: The Applications, by name. Empty if none matches, or if the cluster has no Argo CD.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    namespace:
      description: Its namespace.
      type: str
    project:
      description: Its AppProject.
      type: str
    labels:
      description: Its labels.
      type: dict
    spec:
      description: Its spec, with secrets masked.
      type: dict
    sync:
      description: C(Synced), C(OutOfSync) or C(Unknown).
      type: str
    health:
      description: C(Healthy), C(Progressing), C(Degraded), C(Suspended), C(Missing) or C(Unknown).
      type: str
    stale:
      description: Whether Argo CD has yet to compare the present source and destination.
      type: bool
    deleting:
      description: Whether it is being deleted.
      type: bool
    reconciled_at:
      description: When Argo CD last compared it with the newest commit.
      type: str
    revision:
      description:
        - The first source's commit that was deployed, by the last whole sync or rollback.
        - If the cluster matches the compared commit without such a sync, it is that commit.
        - V(null) if Argo CD has no record of a deployment.
      type: str
    revisions:
      description: The same for each source.
      type: list
      elements: str
    partial_revisions:
      description: Other commits of which a running, failed or selective sync has applied a part since. Mostly empty.
      type: list
      elements: str
      version_added: 2.0.0
    compared_revision:
      description: The first source's commit in the last comparison. It may not have been deployed.
      type: str
      version_added: 2.0.0
    compared_revisions:
      description: The same for each source.
      type: list
      elements: str
      version_added: 2.0.0
    conditions:
      description: Errors and warnings, each with C(type) and C(message).
      type: list
      elements: dict
    operation:
      description:
        - The running or last operation, with C(phase), C(message), C(initiated_by), C(started_at), C(revisions) and
          C(failures). V(null) if there was none.
      type: dict
    history:
      description: Successful syncs, oldest first, each with C(id), C(revisions) and C(deployed_at).
      type: list
      elements: dict
"""

from ..module_utils._apps.selection import SelectionOptions, check_selection
from ..module_utils._features.applications.application_info import describe_applications
from ..module_utils._task.module import Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=SelectionOptions,
    check=check_selection,
    logic=describe_applications,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
