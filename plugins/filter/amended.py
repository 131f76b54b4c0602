# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: amended
short_description: A variable's items, with its owner's marks and removals (private)
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - The roles pass their variables through it, so that the playbook C(gitops.argocd.site) can add to them.
positional: variable, amendments
options:
  _input:
    description: Maps of a module's options. One map counts as a list of one.
    type: raw
    required: true
  variable:
    description: The variable's name, without C(argocd_).
    type: str
    required: true
  amendments:
    description: As M(gitops.argocd.ownership) returned them. Empty text adds nothing.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show the names of the accounts, with nothing added
  ansible.builtin.debug:
    msg: "{{ argocd_accounts | gitops.argocd.amended('accounts', '') | map(attribute='name') }}"
  vars:
    argocd_accounts: [{name: ci}]
"""

RETURN = r"""
_value:
  description: The items in their order, and then those that were added.
  type: list
  elements: dict
"""

from collections.abc import Callable
from typing import Any

from ..module_utils._features.ownership.amendments import amend


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"amended": amend}
