#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_info
short_description: List the clusters that Argo CD knows
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Reads the cluster Secrets as Argo CD does, and adds the built-in C(in-cluster). It returns no credentials.
  - It contacts only the hub.
  - B(Its own options:) O(namespace), O(name), O(selector). The others are the connection's.
extends_documentation_fragment:
  - gitops.argocd.options
# Written by `make generate`, from ClusterInfoOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  name:
    description: Only the cluster with this name.
    type: str
  selector:
    description: Only clusters whose labels match, such as C(env=pro,region in (eu,us)).
    type: str
"""

EXAMPLES = r"""
- name: Read the production clusters
  gitops.argocd.cluster_info:
    selector: env=pro
  register: production

- name: Show when their tokens end
  ansible.builtin.debug:
    msg: "{{ production.clusters | items2dict(key_name='name', value_name='token_expiry') }}"
"""

RETURN = r"""
clusters:
  description: The clusters, sorted by name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The name in Argo CD.
      type: str
    server:
      description: The address at which Argo CD reaches it.
      type: str
    labels:
      description: Its labels.
      type: dict
    annotations:
      description: Its annotations.
      type: dict
    namespaces:
      description: The namespaces that Argo CD is limited to. Empty means all.
      type: list
      elements: str
    cluster_resources:
      description: Whether Argo CD manages cluster-wide resources despite that limit.
      type: bool
    project:
      description: The AppProject that it belongs to, or V(null).
      type: str
    shard:
      description: The controller that serves it, or V(null).
      type: int
    facts:
      description:
        - Those of C(infra_id), C(platform), C(version), C(kubernetes_version) and C(apps_domain) that
          M(gitops.argocd.cluster) has recorded.
      type: dict
    auth:
      description: How Argo CD logs in, one of V(token), V(certificate), V(basic), V(aws), V(exec) and V(none).
      type: str
    token_expiry:
      description: When the token ends, or V(null) if it does not say.
      type: str
      sample: "2030-01-31T12:00:00Z"
    secret_name:
      description: The Secret that registers it. V(null) for the built-in C(in-cluster).
      type: str
hidden:
  description: The clusters that Argo CD does not see, with the same keys and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._features.clusters.cluster_info import ClusterInfoOptions, check_query, cluster_info
from ..module_utils._task.module import Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=ClusterInfoOptions,
    check=check_query,
    logic=cluster_info,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
