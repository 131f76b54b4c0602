#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: export_job
short_description: Have the community operator export Argo CD, once or on a schedule
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Manages an ArgoCDExport, which writes an encrypted C(argocd admin export) to a volume or a bucket.
    Each run overwrites the last file.
  - Removing the export keeps its Secret, with the key, and its volume.
  - Red Hat's operator and upstream installs have no exports. Use M(gitops.argocd.backup) there.
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(name), O(schedule), O(storage),
    O(backup_key), O(overwrite), O(image), O(version), O(wait), O(each). The others are the connection's.
notes:
  - B(The file.) It is encrypted with OpenSSL, not age. Each run overwrites it, so switch on versioning for the bucket.
    Copy a generated key out of the cluster.
  - B(Runs.) Without O(schedule), the task fails if the Job does. With it, a failed last run is a warning. The operator
    applies no change but a new schedule, so for any other the task replaces the export.
  - B(OpenShift.) The pods run as user 999, for which the controller's ServiceAccount needs the SCC C(nonroot-v2).
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ExportJobOptions.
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
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  name:
    description: The export's name. Required, here or in each item of O(each).
    type: str
  schedule:
    description:
      - A cron schedule, such as V(0 2 * * *).
      - If omitted, the export runs once. A later task runs it again only if it failed
        or its options changed.
    type: str
  storage:
    description: Where the file goes. A setting of the backend that is omitted must already
      be in the Secret.
    type: dict
    suboptions:
      backend:
        description: The kind of storage.
        type: str
        choices:
          - local
          - aws
          - azure
          - gcp
        default: local
      secret_name:
        description: The Secret for the key and the credentials. If omitted, the export's
          name and C(-export).
        type: str
      pvc:
        description: For V(local), the spec of the PersistentVolumeClaim. If omitted,
          2Gi of the default class.
        type: dict
      bucket:
        description: For V(aws) and V(gcp), the bucket.
        type: str
      region:
        description: For V(aws), the bucket's region.
        type: str
      access_key_id:
        description: For V(aws), the access key's ID.
        type: str
      secret_access_key:
        description: For V(aws), the access key's secret.
        type: str
      container:
        description: For V(azure), the blob container.
        type: str
      storage_account:
        description: For V(azure), the storage account.
        type: str
      service_id:
        description: For V(azure), the service principal's ID.
        type: str
      service_cert:
        description: For V(azure), the service principal's certificate and key, as PEM
          text.
        type: str
      tenant_id:
        description: For V(azure), the tenant's ID.
        type: str
      project_id:
        description: For V(gcp), the project's ID.
        type: str
      service_account_key:
        description: For V(gcp), the text of the service account's key file.
        type: str
  backup_key:
    description:
      - The passphrase of the exported file. If omitted, one is generated, and exists
        only in the Secret.
      - A key that the Secret already holds is never replaced.
    type: str
  overwrite:
    description: Creates the export also for an instance without Applications, where the
      storage may hold an earlier export. Each run replaces that file.
    type: bool
    default: false
    version_added: 2.0.0
  image:
    description: The export's image, without a tag. If omitted, the operator's default.
    type: str
  version:
    description: That image's tag or digest.
    type: str
  wait:
    description: Whether to wait until the Job has succeeded, or with O(schedule) until
      the CronJob is there.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Export to S3 every night
  gitops.argocd.export_job:
    name: nightly
    schedule: "0 2 * * *"
    backup_key: "{{ vault_export_key }}"
    storage:
      backend: aws
      bucket: argocd-exports
      region: eu-west-1
      access_key_id: "{{ vault_aws_key_id }}"
      secret_access_key: "{{ vault_aws_secret }}"

- name: Stop the exports, and keep their key
  gitops.argocd.export_job:
    name: nightly
    state: absent
"""

RETURN = r"""
resource:
  description: The ArgoCDExport as stored. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
secret_name:
  description: The Secret that holds the key, as C(backup.key).
  returned: success, without O(each)
  type: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.backup.export_job import ExportJobOptions, check_export, ensure_export
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ExportJobOptions,
    check=check_export,
    logic=ensure_export,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
