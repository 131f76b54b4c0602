#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: preview_info
short_description: Show the resources that a sync would create, change or prune
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Has Argo CD's own server render each Application, and compares that with what is live. It syncs nothing.
  - Directly after a block in check mode, it previews the Applications as that block would leave them.
  - Fields that Argo CD ignores make no diff. No Secret's data appears. Clusters with the same diff are shown once.
  - It fails if a revision does not exist or does not render, after it has written the report. What it cannot render
    for another reason has the state C(not_rendered), and a warning says why.
  - B(Its own options:) O(namespace), O(name), O(selector), O(app_namespace), O(api), O(revision), O(revisions),
    O(repo), O(applications), O(changed_only), O(report), O(notes), O(each). The others are the connection's.
notes:
  - B(Actions.) C(created) includes an object that exists but is not yet the Application's. C(pruned) has left the
    source. This module assumes a sync that prunes, while check mode follows the task's C(prune). C(kept) has left the
    source and stays, for C(Prune=false) or because the sync does not prune. C(hook) runs with every sync. C(unknown) is
    a Secret that gains no key, since the server hides its values, or a resource of a deleted Application.
  - B(Diffs.) A change by hand makes a diff, since the sync would undo it. A diff that clusters share has the
    surrounding lines of the first. A Markdown report is cut to fit GitHub's limit for a comment, and an HTML page loads
    nothing.
  - B(Paused copies.) The server renders only what is stored, which is why another path or other Helm values need a
    copy. It has the label C(gitops.argocd/preview), no finalizer and no sync policy. If a run is killed, the first
    preview after 30 minutes deletes its copies. A copy has another name, so it does not read
    C(.argocd-source-NAME.yaml).
  - B(Check mode and rollout plans.) They make no copy. For a source that is not stored, they check only that Git has
    the revision, or that a stored Application's chart has the version, and say so.
  - B(The server.) A signed session lasts eight minutes. The task pauses while the server is busy, and stops asking
    after three requests in a row have failed five times each.
  - B(Not foreseen.) Admission webhooks, the API server's defaults for new fields, and a namespace that
    C(CreateNamespace) makes are not shown. A manifest that only spells out a default in a new way may show as changed.
    An ignore rule that is more than a path covers only fields that are live already. A chart's range of versions is
    resolved from the repo server's cached index.
  - B(Not rendered.) What is live comes from the controller's last comparison, so an Application that it has never
    compared is not rendered. Nor is one with a source hydrator, or any on a core install, which has no server.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from PreviewInfoOptions.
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
  revision:
    description:
      - A branch, tag, commit or chart version to render in place of the spec's.
      - Of several sources it replaces the revision of those in Git, which must then be
        in one repository.
    type: str
  revisions:
    description: As O(revision), with one for each item of C(spec.sources). An empty string
      follows the spec.
    type: list
    elements: str
  repo:
    description: Only Applications with a source in this repository. O(revision) is for
      those sources.
    type: str
  applications:
    description:
      - Applications as they would be, as options of M(gitops.argocd.application). Only
        these are previewed.
      - For one that is new, or that changes more than its revision, the task stores a
        paused copy while it renders. That deploys nothing and notifies nobody. Check
        mode makes no copy, and leaves such a one out.
    type: list
    elements: dict
    suboptions:
      strategy:
        description: How the stated fields combine with the stored ones. Lists are always
          replaced whole.
        type: str
        choices:
          apply: A field that an earlier run wrote and this one omits is removed. Fields
            that others set stay.
          merge: Only the named fields change.
          replace: The spec becomes exactly what is stated. Others' labels and annotations
            stay.
        default: apply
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
        description: The Application's name.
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
  changed_only:
    description: Render only the Applications whose spec or revision would change. The
      others are counted as not rendered.
    type: bool
    default: false
  report:
    description:
      - A file to write. One that ends in C(.md) gets Markdown for a pull request, and
        C(.html) one page.
      - Writing it does not count as a change. Check mode does not write it.
    type: str
  notes:
    description: Lines for the top of the report.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Preview a branch for all of a team's Applications
  gitops.argocd.preview_info:
    selector: team=shop
    revision: main
    report: preview.md
  register: preview

- name: Preview an Application that does not exist yet
  gitops.argocd.preview_info:
    applications:
      - name: shop-staging
        repo: https://git.example.com/platform/config.git
        path: shop
        dest_name: in-cluster
        dest_namespace: shop-staging
"""

RETURN = r"""
applications:
  description: Each Application, with those that need a look first.
  returned: without O(each)
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    namespace:
      description: Its namespace.
      type: str
    cluster:
      description: The name or the address of its destination.
      type: str
    revisions:
      description: The revision of each source, as it was asked for.
      type: list
      elements: str
    state:
      description: C(failed), C(deleted), C(new), C(changes), C(unknown), C(not_rendered) or C(unchanged).
      type: str
    msg:
      description: Why it failed or was not rendered.
      type: str
    resources:
      description:
        - The C(action), C(group), C(kind), C(namespace) and C(name) of each resource that a sync touches.
        - An action is C(created), C(changed), C(pruned), C(kept), C(hook) or C(unknown).
      type: list
      elements: dict
changes:
  description: Each distinct change, with its C(action), C(object), C(note), C(diff), C(applications) and C(clusters).
  returned: without O(each)
  type: list
  elements: dict
counts:
  description: The number of resources for each action.
  returned: without O(each)
  type: dict
summary:
  description: Lines for a terminal.
  returned: without O(each)
  type: list
  elements: str
report:
  description: The file's path.
  returned: with O(report)
  type: str
"""

from ..module_utils._features.preview.preview_info import PreviewInfoOptions, check_preview, preview_applications
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(options=PreviewInfoOptions, check=check_preview, logic=preview_applications, each=Each.IN_ORDER)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
