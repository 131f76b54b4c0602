#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: restore
short_description: Bring an Argo CD instance back from a backup
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Restores a file of M(gitops.argocd.backup) or of C(argocd admin export), into any namespace or cluster.
  - The whole file is checked before the first write. No operation is replayed.
  - Workloads that read restored settings only when they start are restarted, before any Application is written.
  - Credentials that were replaced or revoked since the backup stay so.
  - Argo CD must be installed. If the backup has an ArgoCD resource, the operator is enough.
  - Without O(namespace), and with no instance on the cluster, the namespace is the backup's.
  - Set exactly one of O(passphrase), O(identity) and O(plaintext=true).
  - B(Its own options:) O(namespace), O(wait_timeout), O(max_deletions), O(cascade), O(ignore_owner), O(src),
    O(passphrase), O(identity), O(plaintext), O(replace_credentials), O(wait), O(each). The others are the connection's.
requirements:
  - C(pyrage), unless O(plaintext=true)
notes:
  - B(Checks.) The API server checks each shape of object first. A wrong key, a cut file or an unknown field changes
    nothing. Nor does a backup that would let nobody log in, because it has admin off and its SSO cannot work in the
    target. The task also fails if the instance ends up ignoring a namespace that Applications were restored to.
  - B(Order.) If clusters change or a workload must restart, ApplicationSets are paused first. Then come missing
    namespaces, what the ArgoCD resource refers to, that resource, settings and Secrets, restarts, AppProjects and
    Applications. Last, the sets resume and adopt their Applications. The task stops at a step that fails.
  - B(Interruptions.) Run it again. Until then, paused sets report an error and change nothing. The pause is a last
    C(matrix) generator with an empty list of C(generators), and removing it resumes a set.
  - B(Between kinds of install.) From operator to operator, the ArgoCD resource gets the backup's spec, and is created
    if it is missing. From manifests or an export to an operator, settings go to C(spec.extraConfig), C(spec.rbac),
    C(spec.sso) and a NotificationsConfiguration. Command parameters then become fields or C(env), except addresses and
    TLS between components. Without an operator, settings go to the ConfigMaps.
  - B(Helm.) Install the chart first, under any name. The target keeps its own addresses between components. If the
    backup differs in a key that the chart renders, the restore fails and names it. Correct the values, or set
    O(ignore_owner), and the next revision by M(gitops.argocd.helm_install) keeps that key.
  - B(A running instance.) An object in the backup gets its saved data or spec, and its resources finalizer or none. Its
    other labels and annotations and its status stay. An object that the backup lacks stays, unless its set stops
    generating it, which needs O(cascade) if workloads would go. A Secret for the same cluster or repository under
    another name stands in for the backup's.
  - B(Credentials.) Those in the cluster are newer, so they stay, and C(kept_objects) names them. A cluster's login is
    replaced only if the cluster refuses it and accepts the backup's. A new instance takes the backup's signing key,
    admin password, accounts and role tokens. The instance that the backup came from, or was restored to before, keeps
    its own, and a deleted account, role or project comes back without passwords and tokens. For a user in
    C(spec.localUsers) of a new instance, the operator issues a new token, and the backup's works too until the next
    renewal.
  - B(The same instance.) It is known by the UID in the file, or else by having the backup's signing key and some of its
    projects or Applications. An export has no UID, so after a change of the key its instance counts as new.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from RestoreOptions.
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
  max_deletions:
    description: If ApplicationSets would delete more Applications than this, the task
      fails before any write.
    type: int
    default: 5
  cascade:
    description: V(true) accepts that an ApplicationSet deletes Applications with their
      workloads because of this task, as when a cluster is removed, or gets a new name,
      label or annotation.
    type: bool
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  src:
    description: The file, on the host that runs the task. Required, here or in each item
      of O(each).
    type: str
  passphrase:
    description: The passphrase that the file is encrypted to.
    type: str
  identity:
    description: The private key, of age or SSH, for one of the file's recipients. A file,
      or its text.
    type: str
  plaintext:
    description: The file is not encrypted.
    type: bool
    default: false
  replace_credentials:
    description:
      - Takes Secrets, accounts and role tokens back to the backup too. Tokens that were
        revoked since then work again.
      - Without it, the credentials in the cluster stay, and only missing ones are restored.
    type: bool
    default: false
    version_added: 2.0.0
  wait:
    description: Waits at the end until the whole instance runs. Restarted controllers
      are always waited for.
    type: bool
    default: true
    version_added: 2.0.0
"""

EXAMPLES = r"""
- name: Restore a backup
  gitops.argocd.restore:
    namespace: openshift-gitops
    src: backups/argocd.age
    identity: "{{ vault_backup_key }}"

- name: Restore an export of Argo CD's own into another namespace
  gitops.argocd.restore:
    namespace: gitops
    src: backups/export.yaml
    plaintext: true
"""

RETURN = r"""
namespace:
  description: The instance's namespace.
  returned: success, without O(each)
  type: str
counts:
  description: How many objects of each kind the file holds.
  returned: success, without O(each)
  type: dict
created:
  description: The names of the objects that were created.
  returned: success, without O(each)
  type: list
  elements: str
updated:
  description: The names of the objects that were changed.
  returned: success, without O(each)
  type: list
  elements: str
created_objects:
  description: The kind, namespace and name of each object that was created.
  returned: success, without O(each)
  type: list
  elements: str
updated_objects:
  description: The kind, namespace and name of each object that was changed.
  returned: success, without O(each)
  type: list
  elements: str
deleted:
  description: The names of the Applications that Argo CD deletes because of this task.
  returned: success, without O(each)
  type: list
  elements: str
kept_objects:
  description: The objects whose credentials differ from the backup's, and were left so.
  returned: success, without O(each)
  type: list
  elements: str
restarted:
  description: The workloads that were restarted to read restored settings.
  returned: success, without O(each)
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.backup.restore import RestoreOptions, check_restore, restore
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=RestoreOptions,
    check=check_restore,
    logic=restore,
    each=Each.IN_ORDER,
    name_of=lambda options: options.src,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
