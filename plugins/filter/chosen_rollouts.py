# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: chosen_rollouts
short_description: The rollouts that a run takes, each with the run's flags (private)
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - B(Private to the role) C(gitops.argocd.rollout). It may change in any release.
  - What is set for one run wins over the file. An empty answer to a survey sets nothing.
options:
  _input:
    description: The options of one rollout, or a list of them.
    type: raw
    required: true
  name:
    description: Take only the rollout of this name.
    type: str
  flags:
    description: Options for each rollout.
    type: dict
  rounds:
    description: The ids of approved rounds, under C(HOST/ROLLOUT).
    type: dict
  host:
    description: The inventory host.
    type: str
"""

EXAMPLES = r"""
- name: Show the rollout that argocd_rollout_name picks
  ansible.builtin.debug:
    msg: "{{ argocd_rollout | gitops.argocd.chosen_rollouts(name=argocd_rollout_name) }}"
  vars:
    argocd_rollout: [{name: builds}, {name: shop}]
    argocd_rollout_name: shop
"""

RETURN = r"""
_value:
  description: The options of each rollout, in their order.
  type: list
  elements: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._features.ownership.amendments import as_items


def chosen_rollouts(
    rollouts: Any,
    name: str | None = None,
    flags: Mapping[str, Any] | None = None,
    rounds: Mapping[str, str] | None = None,
    host: str = "",
) -> list[dict[str, Any]]:
    chosen = []
    for rollout in as_items(rollouts):
        own = {**(flags or {}), "round": (rounds or {}).get(f"{host}/{rollout.get('name')}")}
        if not name or str(name) == rollout.get("name"):
            chosen.append({**rollout, **{key: value for key, value in own.items() if value not in ("", None)}})
    return chosen


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"chosen_rollouts": chosen_rollouts}
