#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: export
short_description: Write a live instance as a fleet.yml
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Writes an instance's settings, accounts, repositories, clusters, AppProjects, Applications and ApplicationSets as
    the variables of the playbook C(gitops.argocd.site). A run with that file changes nothing.
  - The file holds no credentials, and nothing that a Helm release, an operator, an ApplicationSet or an Application
    manages. Its comments say what was left out, and why.
  - The task only reads from the cluster. It replaces an earlier export of the same instance that nobody has edited,
    and any other file only with O(force=true).
  - B(Its own options:) O(namespace), O(dest), O(force), O(each). The others are the connection's.
notes:
  - The file is written on the host that runs the task.
  - Secrets in Helm values and other free-form fields are recognised by their key or their form. Read the file before
    you commit it.
  - B(Content.) The file sets C(argocd_connection), C(argocd_namespace), C(argocd_install) and C(argocd_strategy), and
    the variables for the ArgoCD resource, settings, accounts, trust, repositories, clusters, projects, Applications and
    sets, also from other namespaces that the instance serves. Under an operator, command parameters are part of
    C(argocd_instance).
  - B(The connection.) It has the context and the server's address, so that the file acts on no other cluster by
    mistake. Remove its C(host) if others reach the cluster at another address.
  - B(Form.) Items are sorted, and use short options such as C(repo) where those say the same as C(spec). Revisions are
    quoted, and text with braces is tagged C(!unsafe).
  - B(Left out.) Of a ConfigMap, only the keys that Git or Helm manage are left out. Also missing are passwords, tokens,
    logins, a cluster's TLS settings, and the objects of M(gitops.argocd.apply), tenants, a rollout or C(argocd_owner).
    So is what comes with Argo CD, namely the default hosts, an unchanged project C(default), and an operator's stock
    triggers and templates. So is what a module would refuse or store in another form. Add that in its right form, and
    the next run corrects it.
  - B(Secret fields.) A field that may hold a secret is left out, such as a password in Helm values, a C(clientSecret)
    or a webhook's address. A list or a text is left out whole if a part is secret. If that is an Application's
    C(sources) or a set's C(generators), the whole object is.
  - B(Exporting again.) C(--check --diff) shows how the instance has changed since. A checksum in the file tells whether
    you have edited it. Once the file has C(argocd_owner), a new export lacks its objects and cannot replace it, so
    compare with C(site --check --diff).
  - B(Building another instance.) Change C(argocd_connection) and C(argocd_install), and add the logins of repositories
    and clusters.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ExportOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  dest:
    description: The file to write. Its folder must exist. Required, here or in each item
      of O(each).
    type: str
  force:
    description: Replace the file even if it was edited, or is not an export of this instance.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Write the cluster's only instance to a file
  gitops.argocd.export:
    dest: exported.yml

- name: Start again from the live instance, and lose the edits
  gitops.argocd.export:
    dest: exported.yml
    force: true
"""

RETURN = r"""
dest:
  description: The file's absolute path.
  returned: success, without O(each)
  type: str
namespace:
  description: The instance's namespace.
  returned: success, without O(each)
  type: str
counts:
  description: How many items each list in the file has.
  returned: success, without O(each)
  type: dict
  sample: {accounts: 1, repositories: 3, clusters: 2, projects: 4, applications: 120, applicationsets: 2}
left_out:
  description: What is not in the file, with one entry for each variable and reason. Long lists are cut short.
  returned: success, without O(each)
  type: list
  elements: str
  sample: ["argocd_applications: pre-shop, pro-shop: made by ApplicationSet shop."]
"""

from ..module_utils._features.export.export import ExportOptions, check_export, export_instance
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ExportOptions,
    check=check_export,
    logic=export_instance,
    each=Each.IN_ORDER,
    name_of=lambda options: options.dest,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
