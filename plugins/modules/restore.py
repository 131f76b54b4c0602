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
requirements:
  - C(pyrage), unless O(plaintext=true)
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
