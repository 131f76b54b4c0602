#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: export
short_description: Write a live instance as a fleet.yml
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Write a live instance as a fleet.yml.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ExportOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
"""

EXAMPLES = r"""
"""

RETURN = r"""
"""

from ..module_utils._features.export.export import ExportOptions, check_export, ensure_export
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ExportOptions,
    check=check_export,
    logic=ensure_export,
    each=Each.IN_ORDER,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
