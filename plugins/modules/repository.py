#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: repository
short_description: Manage Argo CD's repositories and their credentials
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Adds, updates or removes a Git, Helm or OCI repository, or a credential template for many of them.
  - A repository is known by its URL, as Argo CD normalises it, and its project. A Secret that holds it already is
    updated, whatever its name.
  - An omitted option stays as it is. The task does not contact the repository.
  - B(Its own options:) O(namespace), O(state), O(labels), O(annotations), O(ignore_owner), O(url), O(name), O(type),
    O(project), O(template), O(credentials), O(remove_credentials), O(allow_in_use), O(repo_proxy), O(repo_no_proxy),
    O(insecure), O(enable_lfs), O(enable_oci), O(insecure_oci_force_http), O(force_http_basic_auth), O(depth),
    O(disable_cache_warming), O(each). The others are the connection's.
notes:
  - B(Identity.) As in Argo CD, case, a final C(.git) and the form of an SSH URL make no difference, and a final slash
    does.
  - B(Templates.) Argo CD picks the longest match and compares plain text, so end a prefix with a slash, or C(/team)
    also matches C(/team-b). A new Git template that ends with the host's name is refused, since it would match other
    hosts too.
  - B(Logins.) They are replaced whole so that an old password cannot outrank a new key. The task refuses two logins,
    half of one, one that does not suit the URL, an empty value, a password inside O(url), and a client certificate with
    another key. It also refuses a login that is newer than the tag of the controller's image.
  - B(Pasted text.) A line end after a password or token is removed. A space at either end of a password is kept, with a
    warning. For a key in a file, use the lookup C(ansible.builtin.file).
  - B(Removal.) The task returns the Applications that still use a login in C(application_names). A proxy, O(insecure),
    LFS or OCI setting that would go with its Secret counts as in use too. The task cannot see repositories that only a
    chart's dependencies or a kustomization name.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from RepositoryOptions.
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
  labels:
    description: Labels to set. V(null) removes one, and those that others set stay.
    type: dict
  annotations:
    description: Annotations to set. V(null) removes one, and those that others set stay.
    type: dict
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  url:
    description: The repository's URL, or a template's prefix. Required, here or in each
      item of O(each).
    type: str
  name:
    description: A name to show, by which Helm charts can also refer to it. Empty text
      removes it.
    type: str
  type:
    description:
      - The kind of repository. A new one is V(git), unless O(enable_oci) or a URL with
        C(oci://) says otherwise.
      - V(oci) needs Argo CD 3.1.
    type: str
    choices:
      - git
      - helm
      - oci
  project:
    description: The AppProject that alone may use it. One URL can be there once for each
      project, and once for all.
    type: str
  template:
    description: Whether these are credentials for every repository whose URL starts with
      O(url) and that has none.
    type: bool
    default: false
  credentials:
    description:
      - One login, and optionally a client certificate. They replace the stored ones whole.
      - If every value is V(null), the stored ones stay. C({}), which is what Ansible
        leaves of values that are all C(omit), fails where it would erase them.
      - Keys and certificates are PEM text.
    type: dict
    suboptions:
      username:
        description: The user, for HTTPS or a registry.
        type: str
      password:
        description: The password or access token.
        type: str
      bearer_token:
        description: A token to send as a bearer, as Bitbucket Data Center wants it. It
          needs Argo CD 3.0.
        type: str
      ssh_private_key:
        description: A key without a passphrase. M(gitops.argocd.trust) adds the server's
          host key.
        type: str
      github_app_id:
        description: The ID of a GitHub App.
        type: int
      github_app_installation_id:
        description: The ID of the App's installation. Argo CD 2.14 needs it.
        type: int
      github_app_private_key:
        description: The App's private key.
        type: str
      github_app_enterprise_base_url:
        description: The API of a GitHub Enterprise server, such as C(https://github.example.com/api/v3).
        type: str
      tls_client_cert:
        description: A client certificate.
        type: str
      tls_client_key:
        description: The client certificate's key.
        type: str
      gcp_service_account_key:
        description: The key file of a Google service account, as JSON text or a map.
        type: raw
      azure_workload_identity:
        description: Log in with the Azure identity of Argo CD's pods. It needs Argo CD
          3.0.
        type: bool
      azure_client_id:
        description: The client ID of an Azure service principal. It needs Argo CD 3.5.
        type: str
      azure_tenant_id:
        description: The service principal's tenant.
        type: str
      azure_client_secret:
        description: The service principal's secret.
        type: str
      azure_endpoint:
        description: The login server, outside Azure's public cloud.
        type: str
  remove_credentials:
    description: Remove the stored login and client certificate, and keep the repository.
    type: bool
    default: false
  allow_in_use:
    description:
      - Remove the repository, the template or the login although Applications or Git
        generators use it.
      - Not needed if another Secret gives them the same login.
    type: bool
    default: false
  repo_proxy:
    description: The proxy through which Argo CD reaches the repository. Empty text removes
      it.
    type: str
  repo_no_proxy:
    description: Hosts that Argo CD reaches without that proxy, joined by commas. Empty
      text removes them.
    type: str
  insecure:
    description: Accept any TLS certificate or SSH host key. Prefer M(gitops.argocd.trust).
    type: bool
  enable_lfs:
    description: Fetch files kept in Git LFS.
    type: bool
  enable_oci:
    description: The Helm charts are in an OCI registry. O(url) then has no scheme.
    type: bool
  insecure_oci_force_http:
    description: Reach the registry without TLS. Argo CD 2.14 ignores it.
    type: bool
  force_http_basic_auth:
    description: Send the password at once, without negotiating.
    type: bool
  depth:
    description: How many commits to fetch, or V(0) for all. Argo CD 2.14 ignores it.
    type: int
  disable_cache_warming:
    description: Do not fill the manifest cache when a webhook arrives. Argo CD 2.14 ignores
      it.
    type: bool
"""

EXAMPLES = r"""
- name: Add a private Git repository
  gitops.argocd.repository:
    url: https://git.example.com/platform/config.git
    credentials:
      username: bot
      password: "{{ vault_git_token }}"

- name: Add a template for a GitHub organisation, and a Helm registry
  gitops.argocd.repository:
    each:
      - url: https://github.com/example/
        template: true
        credentials:
          github_app_id: 1234
          github_app_installation_id: 41250000
          github_app_private_key: "{{ vault_github_app_key }}"
      - url: registry.example.com/charts
        name: charts
        enable_oci: true

- name: Remove a repository
  gitops.argocd.repository:
    url: https://git.example.com/platform/old.git
    state: absent
"""

RETURN = r"""
resource:
  description: The Secret, with its credentials masked. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
application_names:
  description: The Applications and ApplicationSets that use what the task would remove.
  returned: when it fails for that reason
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.repositories.repository import ensure_repositories
from ..module_utils._model.repository_secret import RepositoryOptions, check_repository, repository_label
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=RepositoryOptions,
    check=check_repository,
    logic=ensure_repositories,
    each=Each.TOGETHER,
    name_of=repository_label,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
