#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: tenant_applications
short_description: Give each enabled tenant an Application
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Makes one Application for each enabled tenant from a template. A disabled tenant loses its Application.
  - Text may hold C(${tenant.name}) and C(${tenant.vars.KEY}).
  - If no tenant is enabled, the task also succeeds on a cluster without Argo CD.
  - B(Its own options:) O(namespace), O(wait_timeout), O(api), O(accept_suspended), O(confirm_deletion), O(owner),
    O(exclusive), O(adopt), O(max_deletions), O(cascade), O(wait), O(ignore_owner), O(application), O(tenants),
    O(enabled_by_default), O(default_source), O(each). The others are the connection's.
notes:
  - B(Placeholders.) They work in the template, the overrides and the default source, by the same rules as a rollout's.
    All tenants are checked before the first write. A short option and its field in C(spec) override each other. Quote a
    value such as C(1.10).
  - B(The default source.) The role C(tenants) takes it from the Ansible or environment variables
    C(TENANT_ARGOCD_APP_SOURCE_REPO_URL_DEFAULT), C(TENANT_ARGOCD_APP_SOURCE_REF_DEFAULT) and
    C(TENANT_ARGOCD_APP_SOURCE_PATH_DEFAULT). An Application with C(spec.sources) takes nothing from it.
  - B(Private repositories.) Registering one for a project permits it as a source there. Under C(default), all projects
    can read it, so give tenants that must not read each other's code a project each. Two different logins for one
    repository and project are an error. While an Application runs delete hooks, its login stays until a later run.
  - B(Removal.) A disabled tenant's Application is deleted only if O(owner) wrote it, and needs only the variables in
    its name. O(cascade) is taken from the tenant, else the template, else the task. The notes of M(gitops.argocd.apply)
    on owners hold here too.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from TenantApplicationsOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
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
  accept_suspended:
    description: Let a wait take the health Suspended, as of a paused Deployment, for
      a success. Otherwise it fails at once.
    type: bool
    default: false
  confirm_deletion:
    description:
      - Confirm a prune that C(Prune=confirm) holds while the task waits, also in an operation
        that was running before. Where the task deletes an Application, also confirm what
        C(Delete=confirm) holds.
      - Otherwise a task that waits fails at once, and the operation stays paused.
    type: bool
    default: false
  owner:
    description:
      - A name for this list of tenants, stored in the label C(gitops.argocd/owner) of
        their Applications.
      - V(tenants) if omitted. O(exclusive) needs it stated.
    type: str
  exclusive:
    description: Delete what O(owner) wrote earlier for this instance and no longer names,
      in every namespace that the user may list. Empty input deletes nothing.
    type: bool
    default: false
  adopt:
    description: Take over, or delete, the named objects even if O(owner) did not write
      them.
    type: bool
    default: false
  max_deletions:
    description:
      - If the task would delete more objects than this, it fails before any write.
      - The Applications that Argo CD would delete because of the task count too.
    type: int
    default: 5
  cascade:
    description:
      - Whether deleting an Application also deletes what it deployed. It sets or clears
        the resources finalizer, which stays as it is if this is omitted.
      - Deleting an Application that has the finalizer or delete hooks needs it stated.
      - An edit that makes an ApplicationSet drop such an Application needs V(true).
    type: bool
  wait:
    description: Wait until each Application is Synced and Healthy, each ApplicationSet
      has generated its Applications, and what was deleted is gone. It syncs no Application
      that lacks auto-sync.
    type: bool
    default: false
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  application:
    description: The template, as options of M(gitops.argocd.application).
    type: dict
    suboptions:
      strategy:
        description: How the stated fields combine with the stored ones. V(apply) if omitted.
        type: str
        choices:
          - apply
          - merge
          - replace
      labels:
        description: Labels to set. V(null) removes one, and those that others set stay.
        type: dict
      annotations:
        description: Annotations to set. V(null) removes one, and those that others set
          stay.
        type: dict
      spec:
        description: Any fields of its spec, under Argo CD's own names. V(null) removes
          one.
        type: dict
      name:
        description: The Application's name. The tenant's if omitted.
        type: str
      project:
        description: The AppProject. A new Application starts in C(default).
        type: str
      repo:
        description: The URL of the Git, Helm or OCI repository.
        type: str
      path:
        description: The folder in the repository.
        type: str
      chart:
        description: The chart in a Helm repository. It needs C(revision).
        type: str
      revision:
        description: A branch, tag, commit or chart version. Quote one that looks like
          a number.
        type: str
      dest_server:
        description: The API server URL of the cluster to deploy to.
        type: str
      dest_name:
        description: The name of the cluster to deploy to. V(in-cluster) is Argo CD's
          own.
        type: str
      dest_namespace:
        description: The namespace for resources that name none.
        type: str
      auto_sync:
        description:
          - Whether Argo CD syncs by itself when the source changes.
          - With C(strategy=merge), V(false) keeps C(auto_prune) and C(self_heal) for
            later, from Argo CD 3.1.
        type: bool
      auto_prune:
        description: Whether auto-sync deletes resources that left the source.
        type: bool
      self_heal:
        description: Whether auto-sync undoes changes made in the cluster.
        type: bool
      sync_options:
        description: Sync options such as C(CreateNamespace=true). One that the running
          Argo CD would ignore is an error.
        type: list
        elements: str
      helm:
        description: The fields of C(spec.source.helm). Inside C(valuesObject), V(null)
          is a value.
        type: dict
      kustomize:
        description: The fields of C(spec.source.kustomize).
        type: dict
      app_namespace:
        description: The namespace of the Application itself, where that is not the instance's.
        type: str
      cascade:
        description:
          - Whether deleting the Application also deletes what it deployed. It sets or
            clears the resources finalizer, which stays as it is if this is omitted.
          - Deleting an Application that has the finalizer, or delete hooks, needs it
            stated.
          - V(false) runs no delete hooks, and releases one that is stuck deleting.
        type: bool
  tenants:
    description:
      - The tenants. Required.
      - Options of the template override it for this tenant. Maps are merged, and lists
        are replaced whole.
    type: list
    elements: dict
    suboptions:
      strategy:
        description: How the stated fields combine with the stored ones. V(apply) if omitted.
        type: str
        choices:
          - apply
          - merge
          - replace
      labels:
        description: Labels to set. V(null) removes one, and those that others set stay.
        type: dict
      annotations:
        description: Annotations to set. V(null) removes one, and those that others set
          stay.
        type: dict
      spec:
        description: Any fields of its spec, under Argo CD's own names. V(null) removes
          one.
        type: dict
      name:
        description: The tenant's name. Required.
        type: str
      project:
        description: The AppProject. A new Application starts in C(default).
        type: str
      repo:
        description: The URL of the Git, Helm or OCI repository.
        type: str
      path:
        description: The folder in the repository.
        type: str
      chart:
        description: The chart in a Helm repository. It needs C(revision).
        type: str
      revision:
        description: A branch, tag, commit or chart version. Quote one that looks like
          a number.
        type: str
      dest_server:
        description: The API server URL of the cluster to deploy to.
        type: str
      dest_name:
        description: The name of the cluster to deploy to. V(in-cluster) is Argo CD's
          own.
        type: str
      dest_namespace:
        description: The namespace for resources that name none.
        type: str
      auto_sync:
        description:
          - Whether Argo CD syncs by itself when the source changes.
          - With C(strategy=merge), V(false) keeps C(auto_prune) and C(self_heal) for
            later, from Argo CD 3.1.
        type: bool
      auto_prune:
        description: Whether auto-sync deletes resources that left the source.
        type: bool
      self_heal:
        description: Whether auto-sync undoes changes made in the cluster.
        type: bool
      sync_options:
        description: Sync options such as C(CreateNamespace=true). One that the running
          Argo CD would ignore is an error.
        type: list
        elements: str
      helm:
        description: The fields of C(spec.source.helm). Inside C(valuesObject), V(null)
          is a value.
        type: dict
      kustomize:
        description: The fields of C(spec.source.kustomize).
        type: dict
      app_namespace:
        description: The namespace of the Application itself, where that is not the instance's.
        type: str
      cascade:
        description:
          - Whether deleting the Application also deletes what it deployed. It sets or
            clears the resources finalizer, which stays as it is if this is omitted.
          - Deleting an Application that has the finalizer, or delete hooks, needs it
            stated.
          - V(false) runs no delete hooks, and releases one that is stuck deleting.
        type: bool
      enabled:
        description: Whether the tenant has an Application. O(enabled_by_default) if omitted.
        type: bool
      vars:
        description: The values of C(${tenant.vars.KEY}). Text, whole numbers or booleans.
        type: dict
      app_name:
        description: Overrides the Application's name.
        type: str
      credentials:
        description:
          - The login for the tenant's private repository. It is registered for the Application's
            project, or for all if that is C(default), and goes when no tenant uses it.
          - A repository that something else has registered for that project is an error.
        type: dict
        suboptions:
          username:
            description: The user, for HTTPS or a registry.
            type: str
          password:
            description: The password or access token.
            type: str
          bearer_token:
            description: A token to send as a bearer, as Bitbucket Data Center wants it.
              It needs Argo CD 3.0.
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
  enabled_by_default:
    description: Whether a tenant that does not state C(enabled) has an Application.
    type: bool
    default: true
  default_source:
    description: Fills in what neither the template nor the tenant states. An empty value
      counts as omitted.
    type: dict
    suboptions:
      repo:
        description: The repository's URL.
        type: str
      revision:
        description: A branch, tag or commit. It is not used for a chart.
        type: str
      path:
        description: The folder in the repository. It is not used for a chart.
        type: str
"""

EXAMPLES = r"""
- name: Give each team its folder, and one team its own private repository
  gitops.argocd.tenant_applications:
    application:
      name: "tenant-${tenant.name}"
      repo: https://git.example.com/platform/tenants.git
      path: "teams/${tenant.name}"
      revision: main
      dest_name: in-cluster
      dest_namespace: "${tenant.name}"
      labels:
        tier: "${tenant.vars.tier}"
    tenants:
      - name: shop
        vars: {tier: gold}
      - name: billing
        vars: {tier: silver}
        repo: https://git.example.com/billing/deploy.git
        path: .
        credentials:
          username: bot
          password: "{{ vault_git_token }}"
      - name: legacy
        enabled: false
"""

RETURN = r"""
created:
  description: The names of the Applications that were created.
  returned: without O(each)
  type: list
  elements: str
updated:
  description: The names of the Applications that were changed.
  returned: without O(each)
  type: list
  elements: str
deleted:
  description: The names of the Applications that were deleted.
  returned: without O(each)
  type: list
  elements: str
unchanged:
  description: How many Applications were right already.
  returned: without O(each)
  type: int
errors:
  description: A message for each tenant or object that failed.
  returned: without O(each)
  type: list
  elements: str
would_delete:
  description: The names of the Applications that the task would have deleted.
  returned: when there are more than O(max_deletions)
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._apps.removal import wait_departed
from ..module_utils._features.applications.tenant_applications import (
    TenantApplicationsOptions,
    check_tenants,
    ensure_tenants,
    owner_of_tenants,
)
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=TenantApplicationsOptions,
    check=check_tenants,
    logic=ensure_tenants,
    each=Each.IN_ORDER,
    # Two items with one owner could remove each other's Applications.
    name_of=owner_of_tenants,
    departures=wait_departed,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
