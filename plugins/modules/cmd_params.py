#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cmd_params
short_description: Set keys of argocd-cmd-params-cm
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Writes the named keys where they last, and restarts exactly the workloads that read a changed one.
  - An operator's pods read few keys from the ConfigMap. There the task sets the field or the variable of the ArgoCD
    resource that has the same effect, or fails and names the field to use.
  - O(state=absent) removes the named keys, whatever their values.
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(params), O(restart), O(wait),
    O(each). The others are the connection's.
notes:
  - B(Values.) A flag becomes C(true) or C(false). A list is joined by the separator that Argo CD expects for that key.
    A map for C(otlp.headers) or C(otlp.attrs) becomes its pairs, and headers are masked. A value of the wrong type is
    an error.
  - B(Unread keys.) A stored value that no workload reads only warns, and is listed in C(unread_keys). So is a new value
    while the namespace has no workload. A flag on a container's command line wins over the key, so that container is no
    reader.
  - B(Restarts.) A value that was already stored restarts nothing. Nor do the C(*.profile.enabled) keys, which are
    mounted files that the kubelet renews in about a minute. A restart that was skipped or cut short is made by the next
    run that names the key.
  - B(Helm.) A key that the release renders belongs in the chart's values, under C(configs.params).
  - B(Under an operator.) C(controller.resource.health.persist), C(controller.profile.enabled) and
    C(server.profile.enabled) go to C(spec.cmdParams). C(controller.status.processors),
    C(controller.operation.processors), C(controller.kubectl.parallelism.limit), C(server.insecure), log levels and log
    formats go to their own fields, such as C(spec.controller.processors.status). Most other keys become a variable in
    the C(env) of each component that reads them.
  - B(Refused under an operator.) For C(application.namespaces), C(applicationsetcontroller.namespaces) and the SCM
    providers, set the field that the error names, such as C(spec.sourceNamespaces). The operator decides addresses and
    TLS between components, Redis, Dex and the commit server. A key of a component that does not run is an error. So is
    one that Argo CD 3.3 lacks, unless the image's tag is 3.5 or later.
  - B(Beside the module instance.) M(gitops.argocd.instance) replaces an C(env) list whole. If it states a component's
    list, put that component's variables there too. The playbook C(site) refuses variables that would undo each other.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from CmdParamsOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  state:
    description: Whether it should exist. Removing what is absent succeeds.
    type: str
    choices:
      - present
      - absent
    default: present
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  params:
    description:
      - The keys and their values. Required, here or in each item of O(each). V(null)
        removes a key.
      - Each value is stored in the form that Argo CD reads. A list is joined, and a bare
        duration is seconds.
      - A key that is misspelt, that belongs in argocd-cm, or that no workload reads,
        is an error.
    type: dict
  restart:
    description:
      - Restart the workloads that read a changed key, also where an earlier run left
        that undone.
      - Under an operator, which restarts them by itself, V(false) refuses such a change.
    type: bool
    default: true
  wait:
    description: Wait until those workloads run with the new values.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Tune the controller, and restart it
  gitops.argocd.cmd_params:
    params:
      controller.status.processors: 50
      controller.diff.server.side: true
      reposerver.git.request.timeout: 30s
"""

RETURN = r"""
changed_keys:
  description: The keys that changed.
  returned: success
  type: list
  elements: str
unread_keys:
  description: The named keys that are stored but not in effect, because no workload reads them.
  returned: success
  type: list
  elements: str
restart_needed:
  description: Whether a workload still owes a restart, because O(restart=false).
  returned: success
  type: bool
restarted:
  description: The workloads that were restarted.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.settings.cmd_params import CmdParamsOptions, check_cmd_params, ensure_cmd_params
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=CmdParamsOptions,
    check=check_cmd_params,
    logic=ensure_cmd_params,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
