# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: hosts
short_description: The hosts that the collection's playbooks run on
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Gives the pattern in C(argocd_hosts), or C(localhost) if that is not set.
  - It fails if a part of the pattern matches no host, or if C(--limit) leaves none. Ansible itself would skip the play
    and report success.
  - With C(argocd_sliced=true) it checks nothing, since one slice of an AWX job has only some of the hosts.
options: {}
"""

EXAMPLES = r"""
- name: Show the pattern that a play of your own can take as its hosts
  ansible.builtin.debug:
    msg: "{{ lookup('gitops.argocd.hosts') }}"
"""

RETURN = r"""
_raw:
  description: The pattern.
  type: list
  elements: str
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.inventory.manager import split_host_pattern
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.loader import filter_loader, lookup_loader
from ansible.plugins.lookup import LookupBase

from ..module_utils._base.errors import InvalidInput
from ..plugin_utils._hosts import chosen_hosts
from ..plugin_utils._scope import Scope


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[Any], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        scope = Scope(self._templar, variables or {}, set())
        pattern = scope.render(scope.raw.get("argocd_hosts", "localhost"))
        try:
            if not boolean(scope.render(scope.raw.get("argocd_sliced", False))):
                chosen_hosts(pattern, self._loader, scope.raw)
        except InvalidInput as error:
            raise AnsibleLookupError(str(error)) from None
        _warm_up()
        return [",".join(split_host_pattern(pattern))]


def _warm_up() -> None:
    """A play's hosts are chosen before Ansible forks. Each task would otherwise load what the roles' templates use."""
    filter_loader.get("ansible.builtin.default")
    filter_loader.get("gitops.argocd.amended")
    lookup_loader.get("ansible.builtin.varnames", class_only=True)
