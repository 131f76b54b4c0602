#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: apply
short_description: Apply many Applications, AppProjects and ApplicationSets
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Stores manifests as C(kubectl apply) would, with projects first. It reads files itself, so their braces are never
    Ansible's, and a thousand unchanged manifests cost a few requests.
  - A bad file is reported with its name and line before any write. What only Argo CD's server would refuse is stored,
    with a warning.
  - A manifest's own namespace wins over O(namespace).
  - B(Its own options:) O(namespace), O(state), O(strategy), O(wait_timeout), O(api), O(accept_suspended),
    O(confirm_deletion), O(owner), O(exclusive), O(adopt), O(max_deletions), O(cascade), O(wait), O(ignore_owner),
    O(src), O(definitions), O(allow_in_use), O(each). The others are the connection's.
notes:
  - B(Files.) Every document is read, and the items of a C(List). Bad YAML, a repeated top-level key, another kind, an
    unknown field and an object that is defined twice are errors. A thousand unchanged Applications cost fewer than 20
    requests.
  - B(Differences from kubectl.) C(status), C(uid), C(resourceVersion) and refresh annotations are left out. So are
    C(operation) and C(ownerReferences), with a warning. C(finalizers) are added, and only O(cascade=false) removes the
    resources finalizer. A null inside C(valuesObject) or a list generator's C(elements) is stored. A project role
    without C(jwtTokens) keeps its tokens.
  - B(Owners.) An owner is one list of objects, so give each task its own. A rollout's name is an owner too, and
    O(exclusive) refuses it. For a user who may not list in the whole cluster, O(exclusive) searches the instance's
    namespace and those that the input names. It leaves a copy of an owned object alone, unless the original was marked
    before version 2.0.
  - B(Order of deletion.) ApplicationSets go first, then Applications. Projects go once their Applications are gone,
    since Argo CD needs the project to finish a deletion. The project C(default) always stays.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ApplyOptions.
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
      - A name for this set of objects, stored in their label C(gitops.argocd/owner).
      - An object of another owner is an error. One without an owner is taken over when
        the task writes it.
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
  src:
    description:
      - Files, folders and globs, relative to the playbook. One that finds nothing is
        an error.
      - A folder stands for its C(.yaml), C(.yml) and C(.json) files. C(apps/**/*.yaml)
        includes subfolders. Endings may be in any case. Hidden files are skipped, and
        C(apps/*) skips files with other endings.
      - With O(exclusive), the task fails if it would delete an object while a file or
        folder is empty, or while a file that is not read, such as one in a subfolder,
        still holds that object.
    type: list
    elements: str
  definitions:
    description: Manifests as maps, instead of O(src).
    type: list
    elements: dict
  allow_in_use:
    description: Delete a project even if Applications that stay use it.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Apply a folder
  gitops.argocd.apply:
    src: apps/

- name: Keep the cluster equal to the files, and leave the workloads of removed Applications running
  gitops.argocd.apply:
    src: [projects/, "apps/**/*.yaml"]
    owner: platform
    exclusive: true
    cascade: false
"""

RETURN = r"""
created:
  description: The names of the objects that were created.
  returned: without O(each)
  type: list
  elements: str
updated:
  description: The names of the objects that were changed.
  returned: without O(each)
  type: list
  elements: str
deleted:
  description: The names of the objects that were deleted.
  returned: without O(each)
  type: list
  elements: str
unchanged:
  description: How many objects were right already.
  returned: without O(each)
  type: int
errors:
  description: A message for each file or object that failed.
  returned: without O(each)
  type: list
  elements: str
would_delete:
  description: The names of the objects that the task would have deleted.
  returned: when there are more than O(max_deletions)
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._apps.removal import wait_departed
from ..module_utils._features.applications.apply import ApplyOptions, apply_manifests, check_apply
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ApplyOptions,
    check=check_apply,
    logic=apply_manifests,
    each=Each.IN_ORDER,
    # Two items with one owner could remove each other's objects.
    name_of=lambda options: options.owner,
    departures=wait_departed,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
