#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: helm_install
short_description: Install Argo CD as a Helm release
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Install Argo CD as a Helm release.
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
"""

RETURN = r"""
"""

from ..module_utils._features.install.helm_install import HelmInstallOptions, check_helm_install, ensure_helm_install
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=HelmInstallOptions,
    check=check_helm_install,
    logic=ensure_helm_install,
    each=Each.IN_ORDER,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
