"""Which hosts a pattern chooses. Ansible skips a play that has none, and reports success."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.manager import InventoryManager, split_host_pattern

from ..module_utils._base.errors import InvalidInput, suggestion


def chosen_hosts(pattern: Any, loader: Any, variables: Mapping[str, Any]) -> list[str]:
    """Raises if the pattern or one of its parts matches no host, or if --limit leaves none."""
    if not pattern or not isinstance(pattern, (str, list)):
        raise InvalidInput("argocd_hosts names no host. Give it a host or a group, or leave it out for localhost.")
    groups = variables["groups"]
    inventory = InventoryManager(loader, parse=False)
    for group, hosts in groups.items():
        inventory.add_group(group)
        for host in hosts:
            inventory.add_host(host, group=group)

    def matches(part: Any) -> list[str]:
        try:
            return [host.name for host in inventory.get_hosts(part)]
        except AnsibleError:
            return []

    for part in [*(part for part in split_host_pattern(pattern) if part[0] not in "!&"), pattern]:
        if not matches(part):
            hint = suggestion(str(part), {*groups, *groups["all"]}) if groups["all"] else "Name an inventory with -i."
            raise InvalidInput(f"argocd_hosts: '{part}' matches no host of the inventory. {hint}")
    inventory.subset(variables.get("ansible_limit"))
    inventory.clear_pattern_cache()
    if not (hosts := matches(pattern)):
        raise InvalidInput(
            f"--limit leaves none of the hosts '{pattern}' that the playbook runs on. Choose them with argocd_hosts."
        )
    return list(hosts)
