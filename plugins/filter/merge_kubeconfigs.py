# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: merge_kubeconfigs
short_description: Combine kubeconfigs whose names clash
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Combines kubeconfigs into one map for the option C(kubeconfig). Every context keeps its own cluster and user, also
    where several files call theirs C(admin).
  - Contexts that share a name but differ become C(CONTEXT@CLUSTER). The first current context is the current one.
  - The result holds the credentials. Pass it to a module, and do not print it.
options:
  _input:
    description:
      - A list of kubeconfigs, each a path on the controller, a map or YAML text.
      - Or a map from names to kubeconfigs. Each one's current context then gets that name.
      - A relative path starts at the current folder, and those inside a file at the file's folder.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Register clusters from the installer's files, whose contexts are all called admin
  vars:
    files:
      hub: hub/auth/kubeconfig
      pre: pre/auth/kubeconfig
  gitops.argocd.cluster:
    kubeconfig: "{{ files | gitops.argocd.merge_kubeconfigs }}"
    context: hub
    name: pre
    target: {context: pre}
"""

RETURN = r"""
_value:
  description: One kubeconfig.
  type: dict
"""

import os
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._base.errors import Failure, InvalidInput
from ..module_utils._base.fields import Object
from ..module_utils._base.runtime import Runtime
from ..module_utils._kube.kubeconfig import NamedKubeconfig, merge_files, read_files
from ..plugin_utils._plain import plain


def merge_kubeconfigs(kubeconfigs: Any) -> Object:
    try:
        return merge_files(_sources(plain(kubeconfigs, set())))
    except Failure as failure:
        raise AnsibleFilterError(f"merge_kubeconfigs: {failure}") from None


def _sources(given: Any) -> list[NamedKubeconfig]:
    if not given or not isinstance(given, (list, dict)) or (isinstance(given, dict) and "contexts" in given):
        raise InvalidInput("Give a list of kubeconfigs, or a map from names to kubeconfigs.")
    named = list(given.items()) if isinstance(given, dict) else [(None, item) for item in given]
    runtime = Runtime(os.environ)
    sources = []
    for position, (alias, item) in enumerate(named, start=1):
        # An empty one would stand for the user's own kubeconfig.
        if not item or not isinstance(item, (str, dict)):
            raise InvalidInput(f"Item {alias or position} is not a path, a map or the text of a kubeconfig.")
        sources += [NamedKubeconfig(file, alias) for file in read_files(item, runtime)]
    return sources


class FilterModule:
    def filters(self) -> dict[str, Callable[[Any], Object]]:
        return {"merge_kubeconfigs": merge_kubeconfigs}
