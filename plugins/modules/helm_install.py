#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: helm_install
short_description: Install or upgrade Argo CD as a Helm release
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Makes a real release of the argo-cd chart with the C(helm) program, or takes over the one that the namespace has,
    whatever its name. A run that changes nothing makes no revision.
  - The release keeps the values that others gave it, and an upgrade keeps the settings that were changed in the cluster.
  - Without O(namespace), and with no instance on the cluster, the namespace is C(argocd).
  - M(gitops.argocd.uninstall) removes the release.
requirements:
  - helm 3.13 or later, or helm 4, on the host that runs the task
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from HelmInstallOptions.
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
"""

EXAMPLES = r"""
- name: Install a version of the chart
  gitops.argocd.helm_install:
    namespace: gitops
    version: 10.1.1
    values:
      global:
        domain: argocd.example.com

- name: Upgrade the release that is there, and keep its values
  gitops.argocd.helm_install:
    namespace: gitops
    version: 10.1.1

- name: Install on a disconnected cluster
  gitops.argocd.helm_install:
    namespace: gitops
    chart: oci://mirror.example.com/charts/argo-cd
    version: 10.1.1
    values_files: [files/argocd-values.yaml]
"""

RETURN = r"""
namespace:
  description: The instance's namespace.
  returned: success, without O(each)
  type: str
release:
  description: The release's name.
  returned: success, without O(each)
  type: str
chart:
  description: The chart with its version, such as V(argo-cd-10.1.1).
  returned: success, without O(each)
  type: str
release_revision:
  description: The number of the release's latest revision.
  returned: success, without O(each)
  type: int
upgrade_findings:
  description:
    - What the new release of Argo CD changes for this instance, each with C(id), C(cause), C(fix), and whether it
      C(breaks) something. Empty unless that release changes.
  returned: success, and when a finding fails the task
  type: list
  elements: dict
"""

from ..module_utils._features.install.helm_install import HelmInstallOptions, check_helm_install, ensure_helm_install
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=HelmInstallOptions,
    check=check_helm_install,
    logic=ensure_helm_install,
    each=Each.IN_ORDER,
    name_of=lambda options: options.namespace,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
