#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: preflight
short_description: Check the roles' variables without touching a cluster
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Checks each C(argocd_*) variable as its module would, and reports all mistakes at once. Every playbook and role
    starts with it. It sends no request, so it also suits a pull request's pipeline.
  - It always refuses a name that is nearly one of the collection's, and a connection that leaves the cluster in doubt.
  - It refuses two variables that write as one owner, if either is C(exclusive) or C(argocd_owner).
  - Field names inside a C(spec) are checked later, by the cluster's own CRDs.
  - It always runs on the controller.
notes:
  - B(Names.) Near misses such as C(argocd_clustres), C(argocd_repos), C(argocd_context) and C(argocd_backup_dest) are
    refused. Other names, such as C(argocd_chart_version), are yours. So is any variable that another one refers to.
  - B(Mistakes.) One that leaves an item's meaning open, such as a missing C(name) or a misspelt C(state), can hide
    others of that item. Wrong names and types are always reported.
  - B(Connections.) A C(context) that is null leaves the cluster in doubt. So do C(module_defaults) that name another
    cluster.
  - B(Without the vault.) Without O(variables), a value that is encrypted or undefined is named in a warning and not
    checked. The names and types of its item's other options still are. The playbooks and roles need every value.
  - B(Scope.) A role checks the options in its own variables, and the playbook C(site) those in all. C(argocd_exclusive)
    needs C(argocd_owner).
extends_documentation_fragment:
  - gitops.argocd.options
options:
  variables:
    description:
      - The variables to check, by name.
      - If omitted, all that the task can see are checked.
    type: dict
"""

EXAMPLES = r"""
- name: Check every argocd_* variable of this play
  gitops.argocd.preflight:

- name: Check one list
  gitops.argocd.preflight:
    variables:
      argocd_clusters:
        - {name: pre, target: {context: pre}}
"""

RETURN = r"""
errors:
  description: One message for each mistake.
  returned: failure
  type: list
  elements: str
"""
