#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: extra_config
short_description: Set keys of argocd-cm
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Writes the named keys where they last. That is C(spec.extraConfig) under an operator, and else the ConfigMap.
  - Keys that Argo CD parses as YAML are checked first, since one bad value breaks every Application.
  - O(state=absent) removes the named keys, whatever their values.
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(settings), O(instance),
    O(sso_secrets), O(restart), O(wait), O(each). The others are the connection's.
notes:
  - B(Values.) A whole number for a duration is seconds. A duration such as C(1h30m) or C(1d12h) becomes C(90m) or
    C(36h) where Argo CD reads only one unit. A list for a comma-separated key, such as C(accounts.NAME), is joined, and
    any other list or map becomes YAML. An unquoted C(1.10) is an error, since YAML has already made it 1.1.
  - B(Checks.) For a key that holds YAML, an error gives the line of the bad syntax, wrong shape or misspelt field.
    C(application.instanceLabelKey) gets a warning where resources are tracked by annotation alone.
  - B(Keys that would never be read.) These are errors. A key of C(argocd-rbac-cm), C(argocd-secret) or the
    notifications belongs where the error says. On Argo CD 3, use M(gitops.argocd.repository) for C(repositories),
    C(repository.credentials) and C(helm.repositories). Under an operator that runs no Dex, put C(dex.config) in
    C(spec.sso) of M(gitops.argocd.instance). While an C(oidc.config) is stored, it wins over C(dex.config), so set it
    to null in the same task.
  - B(Restarts.) The controller restarts for C(timeout.reconciliation), C(timeout.reconciliation.jitter),
    C(timeout.hard.reconciliation) and C(cluster.inClusterEnabled). Without an operator, so does the repo server for the
    first. With O(restart=false), the task warns and returns C(restart_needed).
  - B(Under an operator.) It reverts edits of the ConfigMap, and a key in C(spec.extraConfig) overrides the field of the
    same meaning. C(timeout.reconciliation) is an error if C(controller.appSync) is set. The other two timeouts are
    errors, and belong in C(controller.env).
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from ExtraConfigOptions.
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
  settings:
    description:
      - The keys and their values. Required, here or in each item of O(each). V(null)
        removes a key.
      - Each value is stored in the form that Argo CD reads, so C("True") becomes C(true).
        Other text stays as it is.
      - A key that belongs elsewhere, such as a command parameter of M(gitops.argocd.cmd_params),
        is an error.
    type: dict
  instance:
    description: The name of the ArgoCD resource. If omitted, the namespace's only one.
    type: str
  sso_secrets:
    description: Keys for the Secret C(argocd-sso), which C(oidc.config) and C(dex.config)
      refer to as C($argocd-sso:KEY). V(null) removes one.
    type: dict
  restart:
    description:
      - Whether to restart the workloads that read a named setting only when they start,
        such as C(timeout.reconciliation).
      - If omitted, they restart when this task changes such a setting. V(true) also restarts
        those that were not yet restarted for its present value, as after a run that was
        cut short. V(false) restarts nothing.
    type: bool
  wait:
    description: Wait until argocd-cm shows the settings, and until a restart has finished.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Change settings, and restart what needs it
  gitops.argocd.extra_config:
    settings:
      exec.enabled: true
      timeout.reconciliation: 300
      resource.exclusions:
        - apiGroups: [tekton.dev]
          kinds: [TaskRun, PipelineRun]
    restart: true
"""

RETURN = r"""
resource:
  description: The ArgoCD resource or the ConfigMap that holds the keys.
  returned: success, without O(each)
  type: dict
changed_keys:
  description: The keys that changed.
  returned: success
  type: list
  elements: str
restart_needed:
  description: Whether a key changed that takes effect only after a restart, and O(restart=false).
  returned: success
  type: bool
restarted:
  description: The workloads that were restarted.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.settings.extra_config import ExtraConfigOptions, check_extra_config, ensure_extra_config
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ExtraConfigOptions,
    check=check_extra_config,
    logic=ensure_extra_config,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
