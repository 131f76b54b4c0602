#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: application
short_description: Manage Argo CD Applications
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Creates, updates or deletes an Application. Syncing is left to auto-sync or M(gitops.argocd.application_sync).
  - The short options cover the common fields, and O(spec) takes any other. A contradiction between them is an error.
  - B(Its own options:) O(namespace), O(state), O(strategy), O(labels), O(annotations), O(spec), O(name), O(project),
    O(repo), O(path), O(chart), O(revision), O(dest_server), O(dest_name), O(dest_namespace), O(auto_sync),
    O(auto_prune), O(self_heal), O(sync_options), O(helm), O(kustomize), O(app_namespace), O(cascade), O(wait_timeout),
    O(api), O(accept_suspended), O(confirm_deletion), O(ignore_owner), O(wait), O(each). The others are the
    connection's.
notes:
  - B(Fields.) Stating C(source) or C(sources) clears the other, and so do O(dest_server) and O(dest_name). Argo CD
    drops most false and empty values when it rewrites a spec, which does not count as a change. Before Argo CD 3.1,
    turning O(auto_sync) off loses O(auto_prune) and O(self_heal), so state them again.
  - B(Sync options.) C(Delete=false), C(Prune=false), C(Delete=confirm) and C(Prune=confirm) work on an Application from
    Argo CD 3.4, and C(Force=true) never does. Otherwise put them in the annotation C(argocd.argoproj.io/sync-options)
    of each resource, or use C(force) of M(gitops.argocd.application_sync).
  - B(Version.) Argo CD's version is the tag of the controller's image. Without a tag, or without the right to list
    StatefulSets and Deployments, it is read from the CRDs.
  - B(Deleting.) Argo CD holds a deletion while a resource has C(Delete=confirm). A task that waits therefore fails
    before it deletes, unless it has O(confirm_deletion).
  - B(Waiting.) The task fails before it writes if the change needs a sync while a sync window is closed, or if an
    ApplicationSet would undo it. It fails later if a parent with auto-sync has another spec for the Application, or if
    anything else changes the spec. M(gitops.argocd.application_sync) explains how a wait works and what its errors
    mean.
  - B(Large values.) Helm values may be as large as the API server stores, about 1.5 MiB for the whole Application with
    its status. If the record of stated fields exceeds 96 KiB after compression, the task owns C(valuesObject) whole,
    and removes keys that others add there.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ApplicationOptions.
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
  strategy:
    description: How the stated fields combine with the stored ones. Lists are always
      replaced whole.
    type: str
    choices:
      apply: A field that an earlier run wrote and this one omits is removed. Fields that
        others set stay.
      merge: Only the named fields change.
      replace: The spec becomes exactly what is stated. Others' labels and annotations
        stay.
    default: apply
  labels:
    description: Labels to set. V(null) removes one, and those that others set stay.
    type: dict
  annotations:
    description: Annotations to set. V(null) removes one, and those that others set stay.
    type: dict
  spec:
    description: Any fields of its spec, under Argo CD's own names. V(null) removes one.
    type: dict
  name:
    description: The Application's name. Required, here or in each item of O(each).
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
    description: A branch, tag, commit or chart version. Quote one that looks like a number.
    type: str
  dest_server:
    description: The API server URL of the cluster to deploy to.
    type: str
  dest_name:
    description: The name of the cluster to deploy to. V(in-cluster) is Argo CD's own.
    type: str
  dest_namespace:
    description: The namespace for resources that name none.
    type: str
  auto_sync:
    description:
      - Whether Argo CD syncs by itself when the source changes.
      - With C(strategy=merge), V(false) keeps C(auto_prune) and C(self_heal) for later,
        from Argo CD 3.1.
    type: bool
  auto_prune:
    description: Whether auto-sync deletes resources that left the source.
    type: bool
  self_heal:
    description: Whether auto-sync undoes changes made in the cluster.
    type: bool
  sync_options:
    description: Sync options such as C(CreateNamespace=true). One that the running Argo
      CD would ignore is an error.
    type: list
    elements: str
  helm:
    description: The fields of C(spec.source.helm). Inside C(valuesObject), V(null) is
      a value.
    type: dict
  kustomize:
    description: The fields of C(spec.source.kustomize).
    type: dict
  app_namespace:
    description: The namespace of the Application itself, where that is not the instance's.
    type: str
  cascade:
    description:
      - Whether deleting the Application also deletes what it deployed. It sets or clears
        the resources finalizer, which stays as it is if this is omitted.
      - Deleting an Application that has the finalizer, or delete hooks, needs it stated.
      - V(false) runs no delete hooks, and releases one that is stuck deleting.
    type: bool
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
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  wait:
    description:
      - Wait until the Application is Synced and Healthy with this spec, or with O(state=absent)
        until it is gone.
      - It needs O(auto_sync) or someone else who syncs. Auto-sync does not start for
        a source that differs only in its hooks, so the task starts that sync.
      - The task fails if a sync window is closed, or if an ApplicationSet or a parent
        undoes the change.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Deploy a folder of a Git repository, and keep it in sync
  gitops.argocd.application:
    name: shop
    repo: https://git.example.com/platform/config.git
    path: shop/overlays/pro
    revision: v1.4.0
    dest_name: in-cluster
    dest_namespace: shop
    auto_sync: true
    sync_options: [CreateNamespace=true]

- name: Change the revision and nothing else
  gitops.argocd.application:
    name: shop
    revision: "1.10"
    strategy: merge

- name: Deploy two Helm charts in one task
  gitops.argocd.application:
    repo: https://charts.example.com
    dest_name: in-cluster
    dest_namespace: monitoring
    each:
      - name: metrics
        chart: metrics
        revision: 2.3.1
      - name: alerts
        chart: alerts
        revision: 0.9.0
        helm:
          valuesObject:
            summary: !unsafe "{{ .Labels.pod }} is down"

- name: Delete an Application and leave its workloads running
  gitops.argocd.application:
    name: shop
    state: absent
    cascade: false
"""

RETURN = r"""
resource:
  description: The Application as stored, without its status. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._apps.removal import wait_departed
from ..module_utils._features.applications.application import ApplicationOptions, check_application, ensure_applications
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ApplicationOptions,
    check=check_application,
    logic=ensure_applications,
    each=Each.TOGETHER,
    scope=("namespace", "app_namespace"),
    departures=wait_departed,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
