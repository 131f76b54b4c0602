# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: in_state
short_description: The items of a list that are to be present, or absent
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - The roles split their lists with it, to create in one order and remove in the other.
positional: state
options:
  _input:
    description: Maps of a module's options. One map counts as a list of one.
    type: raw
    required: true
  state:
    description: An item counts as V(present) unless it says V(absent).
    type: str
    choices: [present, absent]
    required: true
"""

EXAMPLES = r"""
- name: Show the projects that are to be removed
  ansible.builtin.debug:
    msg: "{{ argocd_projects | gitops.argocd.in_state('absent') | map(attribute='name') }}"
  vars:
    argocd_projects: [{name: shop}, {name: legacy, state: absent}]
"""

RETURN = r"""
_value:
  description: The items, in their order.
  type: list
  elements: dict
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._features.ownership.amendments import as_items


def in_state(items: Any, state: str) -> list[Any]:
    if state not in ("present", "absent"):
        raise AnsibleFilterError("in_state takes 'present' or 'absent'.")
    return [item for item in as_items(items) if (item.get("state") == "absent") == (state == "absent")]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"in_state": in_state}
