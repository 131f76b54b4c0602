#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: instance
short_description: Manage an Argo CD instance under an operator
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Creates, adopts, changes or deletes the ArgoCD resource, and creates its namespace if needed.
  - Under Red Hat's operator it waits for the default instance and adopts it.
  - A field that the operator ignores or has dropped is an error that names what to use instead.
  - O(state=absent) fails while Applications have finalizers that only this instance can clear.
  - B(Its own options:) O(namespace), O(state), O(wait_timeout), O(ignore_owner), O(name), O(spec), O(strategy),
    O(sso_secrets), O(tls_secrets), O(wait), O(each). The others are the connection's.
notes:
  - B(Waiting.) The operator's phase may be older than the change, so the task checks the effect first. C(argocd-cm) and
    C(argocd-rbac-cm) must hold the settings. The Route, Ingresses and autoscaler must show the spec, and the Route be
    admitted. Each workload must have rolled out with its image, replicas, resources, env, extra arguments, log level,
    labels, annotations, sidecars and volumes. For any other field, a workload gets 10 s to change. Last, the phase must
    be C(Available).
  - B(Failing early.) The task fails on a stuck rollout, a host that is taken, or an error that the operator reports for
    15 s.
  - B(What the operator misses.) A field that leaves C(spec.rbac) is set to empty text, since the operator would keep
    its value. While it waits, the task deletes an outdated gRPC Ingress, which the operator never updates but creates
    anew. It also deletes an ApplicationSet or notifications controller whose section is gone. An image with a digest is
    split because the operator would append its own.
  - B(Replacing.) O(strategy=replace) also removes what M(gitops.argocd.extra_config), M(gitops.argocd.cmd_params),
    M(gitops.argocd.notifications), M(gitops.argocd.account) and M(gitops.argocd.user_rbac) wrote.
  - B(Fields that no longer work.) For C(initialRepositories) and C(repositoryCredentials), use
    M(gitops.argocd.repository). For C(dex), use C(sso.dex), and for C(sso.keycloak), use C(oidcConfig). For
    C(resourceCustomizations), use C(resourceHealthChecks), C(resourceIgnoreDifferences), C(resourceActions) or the
    setting C(resource.customizations). For C(configManagementPlugins), use C(repo.sidecarContainers). For C(grafana),
    C(prometheus.host), C(prometheus.size), C(prometheus.route) and C(prometheus.ingress), run your own. For
    C(nodePlacement) on Red Hat's default instance, use the GitopsService C(cluster). One of these that only switches
    its feature off is left out, with a warning.
  - B(Deleting.) First delete the Applications that have finalizers, or release them with C(cascade=false). Red Hat's
    default instance is switched off with M(gitops.argocd.subscription_env) instead.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from InstanceOptions.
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
  name:
    description: The ArgoCD resource. If omitted, the namespace's only one, else C(argocd).
    type: str
  spec:
    description:
      - Fields of the ArgoCD resource, under the operator's own names. V(null) removes
        one.
      - Fields that hold YAML as text, such as C(oidcConfig) and C(resourceExclusions),
        also take a map or a list.
      - An C(image) with a tag or digest is split into C(image) and C(version).
      - Stating one of C(sso) and C(oidcConfig) removes the other.
    type: dict
  strategy:
    description: How the stated fields combine with the stored ones. Lists are always
      replaced whole.
    type: str
    choices:
      apply: A field that an earlier run wrote and this one omits is removed. Fields that
        others set stay.
      merge: Only the named fields change.
      replace: The spec becomes exactly what is stated, without what other modules wrote
        to C(extraConfig) and C(rbac).
    default: merge
  sso_secrets:
    description: Keys for the Secret C(argocd-sso), which C(oidcConfig) and Dex's C(config)
      refer to as C($argocd-sso:KEY). V(null) removes one.
    type: dict
  tls_secrets:
    description: TLS Secrets to write in the instance's namespace, for a Route or an Ingress
      to name.
    type: list
    elements: dict
    suboptions:
      name:
        description: The Secret's name.
        type: str
        required: true
      certificate:
        description: The certificate and its chain, as PEM text.
        type: str
        required: true
      key:
        description: The private key, as PEM text.
        type: str
        required: true
  wait:
    description: Wait until settings, workloads, Route and Ingress show the spec, and
      the instance is available.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Create or adopt the instance, with a Route
  gitops.argocd.instance:
    spec:
      server:
        route:
          enabled: true

- name: Log in through Keycloak
  gitops.argocd.instance:
    spec:
      oidcConfig:
        name: Keycloak
        issuer: https://sso.example.com/realms/platform
        clientID: argocd
        clientSecret: $argocd-sso:keycloak
    sso_secrets:
      keycloak: "{{ vault_keycloak_secret }}"
"""

RETURN = r"""
resource:
  description: The ArgoCD resource. V(null) if it is absent.
  returned: success, without O(each)
  type: dict
name:
  description: The name of the ArgoCD resource.
  returned: when O(state=present)
  type: str
namespace:
  description: Its namespace.
  returned: when O(state=present)
  type: str
url:
  description: The address that Argo CD knows itself by. V(null) if that is not known yet.
  returned: when O(state=present)
  type: str
redirect_uri:
  description: The callback to register with the identity provider, for Dex if C(sso) is set and else for OIDC.
  returned: when O(state=present)
  type: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.install.instance import InstanceOptions, check_instance, ensure_instance
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=InstanceOptions,
    check=check_instance,
    logic=ensure_instance,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
