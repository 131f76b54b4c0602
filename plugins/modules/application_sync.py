#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: application_sync
short_description: Sync Argo CD Applications, and wait for them
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Syncs, refreshes or rolls back Applications, waits for them, or stops their operation.
  - Give O(name) or O(selector). The task fails if the named Application is absent or gets deleted, or if the
    selector matches none. A match that is deleted meanwhile is returned in RV(gone), and the others decide.
  - It believes only a comparison that it asked for itself, so the previous revision's status never ends a wait.
  - It fails as soon as the outcome is known. One Application's failure does not stop the others.
  - A rollback under auto-sync places a hold, which is a deny window on the project and needs C(patch) on it. The hold
    ends when this module, M(gitops.argocd.application) or M(gitops.argocd.apply) sees another spec or commit.
  - Only starting, confirming or stopping an operation, and placing or ending a hold, count as a change. Check mode
    predicts that from the stored status, and asks for no refresh.
  - B(Its own options:) O(namespace), O(name), O(selector), O(app_namespace), O(wait_timeout), O(api),
    O(accept_suspended), O(confirm_deletion), O(ignore_owner), O(action), O(revision), O(revisions), O(history_id),
    O(end_hold), O(prune), O(force), O(resources), O(when_synced), O(hard_refresh), O(recursive), O(wait). The others
    are the connection's.
notes:
  - B(Hooks.) Each commit is synced once, even if the Application is already Synced, because hooks do not count for that
    status. In a shared repository, a commit to any folder therefore runs the hooks again. O(when_synced) changes that.
    Argo CD lists a hook only once it has run, so a wait misses a commit that only adds the first hook.
  - B(Pruning.) A resource with C(Prune=false) stays and is named in a warning. The task succeeds, although the
    Application stays OutOfSync.
  - B(Sync windows.) A closed window, also a global project's, fails the task before it starts a sync, so nothing starts
    when the window opens. Run later, or set C(manualSync). If the task could not read the window, it withdraws the
    operation that Argo CD holds. A sync that has begun pauses while a window is closed.
  - B(Operations.) A sync copies C(syncOptions) and C(retry) from the spec, and inherits nothing from an earlier
    operation. It queues behind a running one. With O(wait=false) it fails instead, unless that operation is
    auto-sync's.
  - B(Another revision.) With O(revision), the Application ends OutOfSync, so only health is awaited. A commit or chart
    version is synced once. A branch or tag is synced in every run, because it may have moved. A second rollback changes
    nothing.
  - B(Children.) O(recursive) also follows ApplicationSets, and takes up each child once its parent has applied it.
  - B(Check mode.) It renders the revision, and C(--diff) shows the resources. Without Argo CD's server it predicts from
    the stored status, and so misses a commit that Argo CD has not seen.
  - B(Waiting.) A wait sets the annotation C(argocd.argoproj.io/refresh), and believes the status only after the
    controller has removed it. It asks again after each change of spec and each operation. An error or Degraded counts
    once a second comparison, a second later, repeats it. With a commit in O(revision), a sync of that commit must have
    run the hooks. The pauses of an Argo Rollout are waited out.
  - B(Hydrators.) The task asks for a hydration and waits for it, and O(revision) may be the dry commit. With
    C(hydrateTo), it judges the synced branch as it is, and does not wait for the promotion.
  - B(Health of resources.) Argo CD 3 keeps it out of the Application, so a failed wait asks the server for the
    unhealthy ones. Unless C(controller.resource.health.persist) is true, a task with O(resources) waits for the whole
    Application's health. On 3.0 to 3.3, a resource that only another revision has then keeps that health Missing.
  - B(Errors from Argo CD.) C(InvalidSpecError) means that the project or cluster is missing, or that the project
    forbids the source or destination. C(ComparisonError) means that the source cannot be fetched or rendered, or the
    cluster cannot be read. C(SyncError) means that auto-sync gave up on this commit or would delete everything, so sync
    with this module.
  - B(Errors from the wait.) C(still OutOfSync after a successful sync) means that a resource differed for 15 s more.
    Stop what changes it, or use C(ignoreDifferences). C(superseded by) means that another operation replaced the
    task's, which is only a warning if the wanted commit is live. C(its hooks have not run) asks for a sync, since
    auto-sync does not start for hooks alone. While a resource is Suspended, later sync waves and hooks do not start.
  - B(Timeouts.) If the controller does not answer, it is down or busy, or does not serve this namespace, so check
    C(application.namespaces). After O(wait_timeout), a running operation goes on. Wait again, or use
    O(action=terminate).
  - B(Holds.) A hold stops auto-sync for that Application, and ends an automated sync that is still running. People can
    still sync it, also outside your own allow windows. While spec and commit are the same, a sync or a wait by any
    module changes nothing and warns, or fails if it has O(revision). Any new commit on the branch counts as a new
    release, but Argo CD does not end the hold by itself, so run a task after you push the fix. A window knows
    Applications by name, so a hold also covers one of that name and project in another namespace.
extends_documentation_fragment:
  - gitops.argocd.options
# Written by `make generate`, from ApplicationSyncOptions.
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
  action:
    description: What to do.
    type: str
    choices:
      sync: Compare afresh, sync if that is needed, and wait until Synced and Healthy.
      wait: Wait until Synced and Healthy, and start no sync.
      refresh: Compare afresh.
      rollback: Deploy an entry of the history again, and wait until Healthy. The spec
        stays as it is. Auto-sync is held until there is a new release. It passes a freeze,
        unless O(wait=false).
      terminate: Stop the running operation, if there is one.
    default: sync
  revision:
    description:
      - The only revision that counts. A sync deploys it without changing the spec, which
        auto-sync does not allow.
      - For V(wait), a commit or the spec's own revision. For V(rollback), a commit in
        the history.
    type: str
  revisions:
    description: As O(revision), with one for each item of C(spec.sources). An empty string
      follows the spec.
    type: list
    elements: str
  history_id:
    description:
      - The entry of the history to roll back to.
      - With neither this nor O(revision), it is the deployment before the last sync.
    type: int
  end_hold:
    description:
      - End the hold that a rollback placed, so that the release that was rolled back
        is deployed again.
      - Without it, a held Application stays as it is, with a warning, until its spec
        or its commit is a new one.
    type: bool
    default: false
    version_added: 2.0.0
  prune:
    description:
      - Delete resources that left the source, also those with C(IgnoreExtraneous). One
        with C(Prune=false) stays.
      - Without it, a sync that leaves the Application OutOfSync fails.
    type: bool
    default: false
  force:
    description: Delete and create again a resource that cannot be updated.
    type: bool
    default: false
  resources:
    description: Sync, or wait for, only these resources. Such a sync runs no hooks and
      is not added to the history.
    type: list
    elements: dict
    suboptions:
      group:
        description: The API group, such as C(apps). Empty for the core group.
        type: str
        default: ''
      kind:
        description: The kind.
        type: str
        required: true
      name:
        description: The name.
        type: str
        required: true
      namespace:
        description: The namespace. Any, if omitted.
        type: str
  when_synced:
    description: What to do with an Application that is Synced already. Hooks do not count
      for that status, so a commit that changes only a hook is Synced before it has run.
    type: str
    choices:
      once: Sync it if this commit was never synced with these sources, or if that sync
        failed.
      skip: Start no operation, unless the last sync of this revision failed. A wait does
        not ask whether hooks ran.
      sync: Sync it all the same, which runs its hooks.
    default: once
  hard_refresh:
    description: Render the manifests again instead of taking them from Argo CD's cache.
    type: bool
    default: false
  recursive:
    description:
      - Do the same to the Applications that these deploy, down to the leaves, also to
        those that appear meanwhile.
      - O(prune) and O(force) apply to them too. O(revision) and O(resources) do not.
    type: bool
    default: false
  wait:
    description: Whether to wait for the outcome. With V(false), the task ends once the
      request is written.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Sync an Application and wait until it is healthy
  gitops.argocd.application_sync:
    name: shop
    prune: true

- name: Wait until auto-sync has deployed a commit everywhere
  gitops.argocd.application_sync:
    selector: team=shop
    action: wait
    revision: "{{ pushed_commit }}"

- name: Sync an app of apps down to its leaves
  gitops.argocd.application_sync:
    name: root
    recursive: true
    wait_timeout: 1800

- name: Sync one resource
  gitops.argocd.application_sync:
    name: shop
    resources:
      - {group: apps, kind: Deployment, name: web}

- name: Go back to the previous deployment
  gitops.argocd.application_sync:
    name: shop
    action: rollback
"""

RETURN = r"""
applications:
  description: What became of each Application.
  returned: success, and when an Application fails
  type: list
  elements: dict
  contains:
    name:
      description: Its name.
      type: str
    namespace:
      description: Its namespace.
      type: str
    changed:
      description: Whether the task started or stopped an operation on it.
      type: bool
    sync:
      description: C(Synced), C(OutOfSync) or C(Unknown), as compared with the spec's revision.
      type: str
    health:
      description: Its health.
      type: str
    revision:
      description: The first source's commit that is live. After a refresh, the commit that was compared.
      type: str
    revisions:
      description: The same for each source.
      type: list
      elements: str
    superseded_by:
      description: Who started an operation that replaced the task's own.
      returned: if that happened
      type: str
    msg:
      description: Why it failed.
      returned: if it failed
      type: str
gone:
  description: The names of those that were deleted, or are being deleted.
  returned: success, and when an Application fails
  type: list
  elements: str
failed_names:
  description: The names of those that failed.
  returned: when an Application fails
  type: list
  elements: str
sync:
  description: The named Application's sync status.
  returned: with O(name)
  type: str
health:
  description: The named Application's health.
  returned: with O(name)
  type: str
revision:
  description: The named Application's live commit.
  returned: with O(name)
  type: str
revisions:
  description: The named Application's live commit for each source.
  returned: with O(name)
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.applications.application_sync import ApplicationSyncOptions, check_sync, sync_applications
from ..module_utils._task.module import Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ApplicationSyncOptions,
    check=check_sync,
    logic=sync_applications,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
