#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: upstream_install
short_description: Install or upgrade Argo CD from its upstream manifests
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Applies Argo CD's own manifests in any namespace, which it creates. No operator is involved.
  - The manifests give only the defaults of Argo CD's settings. A rerun or an upgrade undoes no setting.
  - Without O(namespace), and with no instance on the cluster, the namespace is C(argocd).
  - M(gitops.argocd.uninstall) removes the instance.
  - B(Its own options:) O(namespace), O(wait_timeout), O(version), O(src), O(variant), O(hydrator), O(base_url),
    O(download_ca_cert), O(crds), O(ignore_owner), O(accept_changes), O(images), O(route), O(ingress), O(prune),
    O(wait), O(each). The others are the connection's.
notes:
  - B(Sources.) Downloads follow C(HTTPS_PROXY) and C(NO_PROXY), and take a login from the URL. O(src) may be your own
    C(kustomize build) output. The variants are C(install.yaml), C(namespace-install.yaml), the same under C(ha/), and
    C(core-install.yaml). The namespaced files have no CRDs. O(version) adds them, and with O(src) you list them too.
  - B(Steps.) The API server checks all objects in a dry run, so a refused one stops an upgrade before any write. Then
    CRDs are written, then settings, accounts and roles, then bindings, then workloads. Pruning follows the wait.
    C(--diff) shows a CRD's schema as a checksum.
  - B(Reruns and upgrades.) A key of a settings ConfigMap follows the manifests until someone changes or removes it, and
    other keys stay. C(argocd-secret) and C(argocd-notifications-secret) only gain missing keys. All else gets a
    server-side apply, which resets the fields in the manifests and keeps others. Another ConfigMap or Secret that the
    manifests drop stays, with a warning.
  - B(Upgrade notes for 3.0.) C(legacy-repositories) finds repositories and logins in C(argocd-cm). C(nested-selectors)
    finds sets whose nested selectors were ignored, and which may now delete Applications. C(log-rights) and
    C(resource-rights) find roles without C(logs, get), or without C(update/*) and C(delete/*). C(dex-subjects) finds
    policy lines that name Dex's encoded subject. C(in-cluster-disabled) finds Applications on Argo CD's own cluster
    while that is switched off. C(default-exclusions) finds Applications that deploy Endpoints, Leases and other kinds
    that are now excluded. C(partial-syncs) finds pruning with C(ApplyOutOfSyncOnly), which breaks once tracking is by
    annotation. C(legacy-metrics) is about dashboards that use those.
  - B(Later upgrade notes.) From 3.1, C(pkce) logins fail until the provider allows C(/auth/callback). From 3.2,
    C(hydration-root) finds hydration into a repository's root. From 3.3, C(self-managed) finds an Application that
    deploys Argo CD's CRDs without C(ServerSideApply=true). From 3.3.3, C(cluster-version-label) finds sets that use the
    label C(kubernetes-version), and may delete Applications. From 3.5, C(oci-flags) finds a registry with both
    C(insecure) and C(insecureOCIForceHttp), and C(impersonation) breaks logs and actions until the impersonated
    accounts have those rights.
  - B(Other findings.) C(auto-sync-resumes) finds C(automated.enabled=false) on the way back to before 3.1. C(unchecked)
    means that the user may not list what a check reads. Changes that break nothing, such as tracking by annotation or
    Helm 4, are warnings. All are returned in C(upgrade_findings).
  - B(OpenShift.) Fixed user and group IDs are taken out of the pods, since the default SCC refuses them.
  - B(Several instances.) They share the CRDs, ClusterRoles and ClusterRoleBindings, and each keeps its place in the
    bindings. Run them at one version, or make the older ones C(namespaced) with O(crds=false). A Helm release's are
    never overwritten.
  - B(Rights.) The variants C(cluster), C(ha) and C(core) need cluster-admin, since they grant it. A namespaced one with
    O(crds=false) needs full rights in its namespace.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from UpstreamInstallOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  wait_timeout:
    description: The longest that the task waits, in seconds. A wait fails sooner when
      its outcome is known.
    type: int
    default: 600
  version:
    description: The release to download, such as V(v3.5.1). Either this or O(src) is
      required.
    type: str
  src:
    description: Files, folders or URLs that together hold a whole Argo CD.
    type: list
    elements: str
  variant:
    description:
      - Which of the release's manifests to use. With O(src), it is checked against the
        manifests.
      - If omitted, an instance keeps its variant, and a new one is V(cluster).
    type: str
    choices:
      cluster: May deploy anywhere in its own cluster.
      namespaced: Has no rights outside its namespace.
      ha: As V(cluster), with high availability. Needs three nodes.
      ha-namespaced: As V(namespaced), with high availability. Needs three nodes.
      core: As V(cluster), without the server, its web interface, Dex and notifications.
  hydrator:
    description:
      - Whether to use the manifests with the source hydrator. With O(src), it is checked
        against the manifests.
      - If omitted, an instance keeps what it has, and a new one has none.
    type: bool
  base_url:
    description: Where O(version) is downloaded from, as C(BASE/v3.5.1/manifests/install.yaml).
    type: str
    default: https://raw.githubusercontent.com/argoproj/argo-cd
  download_ca_cert:
    description: The CA of the server that has the manifests, as a file or as PEM text.
      If omitted, the system's CAs.
    type: str
  crds:
    description: Whether to install and upgrade the CRDs. Use V(false) where another instance
      or team owns them.
    type: bool
    default: true
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  accept_changes:
    description: Before a change of release, the instance is checked against Argo CD's
      upgrade notes, and the task fails if something would break. These are the ids of
      the findings to go on with.
    type: list
    elements: str
  images:
    description:
      - Maps an image without its tag, or a prefix such as a registry, to its replacement.
        The longest match wins.
      - The tag stays, unless the replacement has a tag or digest. A key that matches
        no image is an error.
    type: dict
  route:
    description: A passthrough Route for the server, on OpenShift. If omitted, an existing
      one stays.
    type: dict
    suboptions:
      enabled:
        description: V(false) removes the Route.
        type: bool
        default: true
      host:
        description: The host name. If omitted, OpenShift chooses one.
        type: str
      labels:
        description: The Route's labels.
        type: dict
      annotations:
        description: The Route's annotations.
        type: dict
  ingress:
    description: An Ingress for the server. If omitted, an existing one stays.
    type: dict
    suboptions:
      enabled:
        description: V(false) removes the Ingress.
        type: bool
        default: true
      host:
        description: The host name. Required to create it.
        type: str
      labels:
        description: The Ingress's labels.
        type: dict
      annotations:
        description: The Ingress's annotations, such as those that turn on TLS passthrough
          in your controller.
        type: dict
      class_name:
        description: The IngressClass. If omitted, the cluster's default.
        type: str
      tls_secret:
        description: The name of the Secret with the host's certificate.
        type: str
      backend_port:
        description: The server's port. V(http) is for a server that runs with C(server.insecure).
        type: str
        choices:
          - https
          - http
        default: https
  prune:
    description: Whether to remove workloads, Services, NetworkPolicies and RBAC that
      an earlier run applied and these manifests lack. CRDs, ConfigMaps and Secrets always
      stay.
    type: bool
    default: true
  wait:
    description: Whether to wait until every workload has rolled out and the Route is
      admitted.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Install a release, with a Route
  gitops.argocd.upstream_install:
    namespace: gitops
    version: v3.5.1
    route:
      host: argocd.apps.example.com

- name: Install on a disconnected cluster
  gitops.argocd.upstream_install:
    namespace: gitops
    src: files/install.yaml
    images:
      quay.io: mirror.example.com/quay
      ghcr.io: mirror.example.com/ghcr
      public.ecr.aws: mirror.example.com/ecr
"""

RETURN = r"""
namespace:
  description: The instance's namespace.
  returned: success, without O(each)
  type: str
host:
  description: The host of the Route or Ingress that the task states. V(null) if it states none.
  returned: success, without O(each)
  type: str
upgrade_findings:
  description:
    - What the new release changes for this instance, each with C(id), C(cause), C(fix), and whether it C(breaks)
      something. Empty unless the release changes.
  returned: success, and when a finding fails the task
  type: list
  elements: dict
"""

from ..module_utils._apps.owners import GitGuard
from ..module_utils._features.install.upstream_install import (
    UpstreamInstallOptions,
    check_upstream_install,
    ensure_upstream_install,
)
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=UpstreamInstallOptions,
    check=check_upstream_install,
    logic=ensure_upstream_install,
    each=Each.IN_ORDER,
    name_of=lambda options: options.namespace,
    guard=GitGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
