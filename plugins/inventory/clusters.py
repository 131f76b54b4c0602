# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: clusters
short_description: The clusters that Argo CD knows, as hosts
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Makes a host of each cluster, with a local connection. Each is in the group C(argocd), and in a group such as
    C(env_pro) for each label.
  - The variable C(argocd_cluster) holds what M(gitops.argocd.cluster_info) returns for it, so no credentials.
  - The file's name ends in C(.yml) or C(.yaml). It takes every connection option of the modules, with the same
    environment variables.
extends_documentation_fragment:
  - ansible.builtin.constructed
options:
  plugin:
    description: The name of this plugin.
    type: str
    required: true
    choices: [gitops.argocd.clusters]
  kubeconfig:
    description: The hub's kubeconfig, as a path from the inventory file's folder or as a map.
    type: raw
  context:
    description: The hub's context.
    type: str
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE), then to the only instance.
    type: str
  selector:
    description: Only clusters whose labels match, such as C(env=pro).
    type: str
  host_prefix:
    description: Text before each host's name, to tell apart the clusters of several hubs.
    type: str
    default: ""
"""

EXAMPLES = r"""
# inventory/argocd.yml
plugin: gitops.argocd.clusters
context: hub
namespace: openshift-gitops
keyed_groups:
  - key: argocd_cluster.facts.platform
    prefix: platform
"""

import os
import re
import sys
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable

from ..module_utils._base.fields import Object
from ..module_utils._base.runtime import Runtime
from ..module_utils._task.execution import execute
from ..modules.cluster_info import MODULE
from ..plugin_utils._action import untrusted
from ..plugin_utils._plain import plain

GROUP = "argocd"
# The rest of the file is for cluster_info, which also reports what is misspelt.
_OWN_OPTIONS = (
    "plugin",
    "host_prefix",
    "compose",
    "groups",
    "keyed_groups",
    "leading_separator",
    "strict",
    "use_extra_vars",
)


def label_group(key: str, value: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", f"{key}_{value}", flags=re.ASCII)


class InventoryModule(BaseInventoryPlugin, Constructable):  # type: ignore[misc]
    NAME = "gitops.argocd.clusters"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".yml", ".yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        secrets: set[str] = set()
        config = plain(self._read_config_data(path), secrets)
        options = {key: value for key, value in config.items() if key not in _OWN_OPTIONS}
        folders = (os.path.dirname(os.path.abspath(path)), os.getcwd())
        result = execute(MODULE, options, Runtime(dict(os.environ), folders=folders, secrets=secrets))
        if result.get("failed"):
            raise AnsibleParserError(result["msg"])
        for cluster in result["hidden"]:
            if cluster["secret_name"]:
                self.display.warning(f"Argo CD does not see the Secret {cluster['secret_name']}: {cluster['reason']}.")
        self.inventory.add_group(GROUP)
        for cluster in result["clusters"]:
            self._add(cluster)

    def _add(self, cluster: Object) -> None:
        # Ansible's patterns take commas and colons as operators, and some versions evaluate braces in a host's name.
        name = re.sub(r"[^\w.@-]+", "_", cluster["name"] or cluster["server"])
        host = self.get_option("host_prefix") + name
        if host in self.inventory.hosts and "argocd_cluster" in self.inventory.hosts[host].vars:
            self.display.warning(
                f"Several clusters are called '{host}', and the one at {cluster['server']} is left out. "
                "Rename it, or give each hub a 'host_prefix'."
            )
            return
        self.inventory.add_host(host, GROUP)
        # Whoever may edit a cluster's annotations must not get templates evaluated here.
        variables = untrusted({"argocd_cluster": cluster})
        variables.update(ansible_connection="local", ansible_python_interpreter=sys.executable)
        for key, value in variables.items():
            self.inventory.set_variable(host, key, value)
        for key, value in cluster["labels"].items():
            self.inventory.add_host(host, self.inventory.add_group(label_group(key, value)))
        strict = self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, host, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict)
