#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: backup
short_description: Save an Argo CD instance to an encrypted file
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Saves settings, credentials, AppProjects, Applications, ApplicationSets and the ArgoCD resource.
    M(gitops.argocd.restore) brings them back.
  - The file is encrypted with age. C(argocd admin import) reads its plain text.
  - The file has mode C(0600), and is replaced whole or not at all. If it already holds the same, it is left alone.
  - The backup that it replaces stays beside it, under its name and a date.
  - The task fails rather than replace the backup of another instance, or replace any with one of an instance that is
    empty or half restored.
  - Set exactly one of O(passphrase), O(recipients) and O(plaintext=true).
  - B(Its own options:) O(namespace), O(dest), O(keep), O(passphrase), O(recipients), O(plaintext), O(each). The others
    are the connection's.
requirements:
  - C(pyrage), unless O(plaintext=true)
notes:
  - The file is written on the host that runs the task. C(--diff) does not show its content.
  - B(Content.) Like C(argocd admin export), it holds C(argocd-cm), RBAC, known hosts, TLS certificates,
    C(argocd-secret), cluster and repository Secrets, AppProjects with their role tokens, Applications and
    ApplicationSets. That includes the namespaces in C(spec.sourceNamespaces), in the command parameters, and in the
    controllers' flags and environment.
  - B(Beyond that command.) It also holds command parameters, GPG keys, notification settings and their Secret, and the
    ArgoCD resource with its NotificationsConfiguration and admin password. It holds other ConfigMaps and Secrets
    labelled C(app.kubernetes.io/part-of=argocd), and C(argocd-server-tls) and its like, unless another object owns
    them. It holds each ConfigMap and Secret in the namespace that the ArgoCD resource, a workload, a setting or a set
    refers to, unless the install or the cluster makes it.
  - B(Left out.) A Helm release and its values are not saved, nor a pending or running operation. Of an Application's
    status, only the history and the last finished operation are, since Argo CD computes the rest.
  - B(Files.) An earlier backup is named like C(argocd.age.2026-03-01T020004Z), after the time at which it was written.
    C(.argocd.age.json) records the file's instance and a checksum. A restore does not need it.
  - B(Refusals.) The file is left alone if the namespace has no instance, if the instance has no Applications, clusters
    or repositories, or if a restore into it has not finished. Restore first, or set another O(dest). Give each instance
    its own file. One that was restored from a file takes it over.
  - B(Memory.) With 10,000 Applications of 20 KB of status each, and a public key, a backup peaks at about 100 MB and a
    restore at about 130 MB, not counting Ansible. C(pytest -s tests/integration/test_backup_scale.py) measures that.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from BackupOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  dest:
    description: The file to write. Its folder must exist. Required, here or in each item
      of O(each).
    type: str
  keep:
    description: How many replaced backups stay beside the file. Older ones are deleted.
      Without it, all stay.
    type: int
    version_added: 2.0.0
  passphrase:
    description: Encrypts to this passphrase. That takes a few seconds and up to about
      1 GB of memory, by design.
    type: str
  recipients:
    description: Encrypts to these public keys, of age or SSH, so that the job holds nothing
      that opens the file.
    type: list
    elements: str
  plaintext:
    description: Writes the file without encryption, with every credential readable.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Back up to public keys, for a scheduled job
  gitops.argocd.backup:
    dest: backups/argocd.age
    recipients: "{{ backup_public_keys }}"
    keep: 30

- name: Back up to a passphrase
  gitops.argocd.backup:
    dest: backups/before-upgrade.age
    passphrase: "{{ vault_backup_passphrase }}"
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
  description: How many objects of each kind the file holds.
  returned: success, without O(each)
  type: dict
  sample: {applications: 120, appprojects: 4, configmaps: 7, secrets: 15}
replaced:
  description: Where the backup that this one replaced is, or null.
  returned: success, without O(each)
  type: str
  sample: /mnt/backups/argocd.age.2026-03-01T020004Z
removed:
  description: The earlier backups that O(keep) deleted.
  returned: success, without O(each)
  type: list
  elements: str
"""

from ..module_utils._features.backup.backup import BackupOptions, back_up, check_backup
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=BackupOptions,
    check=check_backup,
    logic=back_up,
    each=Each.IN_ORDER,
    name_of=lambda options: options.dest,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
