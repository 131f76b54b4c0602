#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: instance_info
short_description: List Argo CD instances
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Describes the instances under an operator and those installed from upstream manifests. It changes nothing.
  - B(Its own options:) O(namespace), O(name), O(selector). The others are the connection's.
extends_documentation_fragment:
  - gitops.argocd.options
# Written by `make generate`, from InstanceInfoOptions.
options:
  namespace:
    description: Only the instance in this namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the whole cluster.
    type: str
  name:
    description: Only instances of this name. One without an operator is called C(argocd).
    type: str
  selector:
    description: A label selector for the ArgoCD resource, or for the argocd-cm of an
      instance without one.
    type: str
"""

EXAMPLES = r"""
- name: Find every instance
  gitops.argocd.instance_info:
  register: found

- name: Show their addresses
  ansible.builtin.debug:
    msg: "{{ found.instances | map(attribute='url') }}"
"""

RETURN = r"""
instances:
  description: The instances, by namespace.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name of the ArgoCD resource, or C(argocd).
      type: str
    namespace:
      description: Its namespace.
      type: str
    method:
      description: V(operator), V(helm) or V(upstream). The last also covers a chart that something other than Helm
        applied.
      type: str
    phase:
      description: V(Available), V(Pending), V(Failed) or V(Unknown).
      type: str
    error:
      description: Why the operator cannot reconcile it, or V(null).
      type: str
    url:
      description: The address that Argo CD knows itself by, or V(null).
      type: str
    image:
      description: The application controller's image.
      type: str
    tracking_method:
      description: How it tracks resources. V(null) means the default of its version.
      type: str
    workloads:
      description: Whether each Deployment and StatefulSet is ready.
      type: dict
    settings:
      description: The keys of argocd-cm, with secrets masked.
      type: dict
    operator:
      description: The operator's C(flavor), C(namespace), C(channel) and C(version), or V(null).
      type: dict
    cluster_scoped:
      description: Whether the operator gives it cluster-wide rights. V(null) if there is none, or it cannot be seen.
      type: bool
    resource:
      description: The ArgoCD resource, or V(null).
      type: dict
    release:
      description: The name of its Helm release, or V(null).
      type: str
      version_added: 2.0.0
    chart:
      description: That release's chart with its version, such as V(argo-cd-10.1.1), or V(null).
      type: str
      version_added: 2.0.0
"""

from ..module_utils._features.install.instance_info import InstanceInfoOptions, check_instance_info, list_instances
from ..module_utils._task.module import Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=InstanceInfoOptions,
    check=check_instance_info,
    logic=list_instances,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
