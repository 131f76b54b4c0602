#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: helm_install
short_description: Install or upgrade Argo CD as a Helm release
version_added: 2.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Makes a real release of the argo-cd chart with the C(helm) program, or takes over the one that the namespace has,
    whatever its name. A run that changes nothing makes no revision.
  - The release keeps the values that others gave it, and an upgrade keeps what was set in the cluster.
  - Without O(namespace), and with no instance on the cluster, the namespace is C(argocd).
  - M(gitops.argocd.uninstall) removes the release.
  - B(Its own options:) O(namespace), O(wait_timeout), O(ignore_owner), O(chart), O(repo_url), O(version), O(release),
    O(values), O(values_files), O(strategy), O(settings), O(accept_changes), O(wait), O(each). The others are the
    connection's.
requirements:
  - helm 3.13 or later, or helm 4, on the host that runs the task
notes:
  - B(Steps.) Helm first renders the chart. If chart, values and manifests are the release's, and no object or stated
    setting is missing, that is all. Otherwise the API server checks each update in a dry run, where check mode ends
    with a diff of each object. Then C(helm upgrade --install) makes the revision.
  - B(Taking over.) If the release's chart came from another source, name that in O(chart). You can still run
    C(helm upgrade --reuse-values) yourself. Without that flag, your values file replaces the settings that became
    values, until the next run. If Git deploys Argo CD now, and Helm only installed it once, do not use this module.
  - B(Settings.) A key that the chart renders with another value becomes a value of the release. It stays one when it
    leaves the file, except under C(argocd_exclusive). A secret never becomes a value. A key that O(values) and a
    variable state differently is an error, but C(admin_groups) and known hosts add to O(values). A null removes a
    value, also a default of the chart.
  - B(Changes by hand.) A rendered setting that somebody changed in the cluster becomes a value of the next revision,
    with a warning. Stating the key, or O(strategy=replace), overrides it. Other changes, such as a scaled Deployment,
    are undone by the next revision, and the diff shows them.
  - B(Logins.) For a mirror that needs one, run C(helm repo add) or C(helm registry login) first. A login in a URL is
    refused. Helm uses the task's connection. It gets the values on standard input and the login in its environment.
    Only a proxy's login and a kubeconfig's user name and password are in a private file while it runs.
  - B(A stuck release.) A state such as C(pending-upgrade) means that another helm runs or was cut short. The task
    fails, and gives the command that recovers it. A C(failed) release is only a warning, and gets a new revision.
  - B(Faults of the API server.) Helm is started up to five times, unless it has begun to write. From then on, a fault
    or an expired login fails the task, and the next run goes on from the failed revision or explains the stuck one.
  - B(Refusals.) The task fails if a CRD, namespace, Application, set, project, cluster or settings object would leave
    the release, since Helm would delete it. Annotate it with C(helm.sh/resource-policy=keep), or delete it first. If
    the CRDs are another installation's, set the value C(crds.install) to false. If the release came from another chart,
    such as your own that depends on argo-cd, name that chart, or its values would be lost.
  - B(Limits.) Helm's revisions must be in Secrets, which is its default. A chart that Argo CD or kubectl applied is no
    release, and counts as manifests. With its defaults, the chart grants cluster-admin, so the task needs that. With
    C(createClusterRoles) and C(crds.install) both false, it needs full rights in its namespace.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from HelmInstallOptions.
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
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  chart:
    description: A folder, an archive, an C(oci://) or C(https://) URL, C(REPOSITORY/NAME)
      after C(helm repo add), or a name in O(repo_url). If omitted, C(argo-cd).
    type: str
  repo_url:
    description: The chart repository in which to find a chart by its name. If omitted,
      U(https://argoproj.github.io/argo-helm).
    type: str
  version:
    description:
      - The chart's version, such as V(10.1.1). It is not Argo CD's.
      - If omitted, a release keeps its version, and a new one gets the latest. A folder
        or an archive has its own.
    type: str
  release:
    description: The release's name. If omitted, that of the namespace's Argo CD, else
      C(argocd).
    type: str
  values:
    description: The chart's values, laid over O(values_files). If both are omitted, a
      release keeps its values.
    type: dict
  values_files:
    description: Files of values, on the host that runs the task. A later one wins.
    type: list
    elements: str
  strategy:
    description: How the stated values combine with those that the release has. Lists
      are always replaced whole.
    type: str
    choices:
      apply: A value that an earlier run stated and this one omits is removed. Values
        that others set stay.
      merge: Only the named values change.
      replace: The release gets exactly what is stated. Changes that were made in the
        cluster are undone.
    default: apply
  settings:
    description:
      - Settings that later tasks will state. Those whose keys the chart renders become
        values, since they would not last otherwise. The others are left to those tasks.
      - The role C(install) fills this in from the settings variables.
    type: dict
    suboptions:
      config_maps:
        description: By the name of a settings ConfigMap, such as C(argocd-cm), its keys
          with their text. V(null) removes a key.
        type: dict
      admin_groups:
        description: As in M(gitops.argocd.user_rbac).
        type: list
        elements: str
      template_context:
        description: As in M(gitops.argocd.notifications).
        type: dict
      known_hosts:
        description: Lines that C(ssh_known_hosts) must have.
        type: list
        elements: str
      removed_hosts:
        description: Hosts or lines that it must not have.
        type: list
        elements: str
      withdrawn:
        description:
          - By the name of a settings ConfigMap, its keys that return to the chart's default
            unless the task's values state them. Each has a list of the parts that go,
            which is empty for all.
          - A part is C(policy) or C(admin_groups) of C(policy.csv), a line of the known
            hosts, or a name in C(context).
        type: dict
      sensitive:
        description: Parts of these settings that no output may show.
        type: list
        elements: str
  accept_changes:
    description: Before a change of Argo CD's release, the instance is checked against
      the upgrade notes, and the task fails if something would break. These are the ids
      of the findings to go on with.
    type: list
    elements: str
  wait:
    description: Whether to wait until every workload has rolled out. The chart's hooks
      are always waited for.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Install a version of the chart
  gitops.argocd.helm_install:
    namespace: gitops
    version: 10.1.1
    values:
      global:
        domain: argocd.example.com

- name: Upgrade the release that is there, and keep its values
  gitops.argocd.helm_install:
    namespace: gitops
    version: 10.1.1

- name: Install on a disconnected cluster
  gitops.argocd.helm_install:
    namespace: gitops
    chart: oci://mirror.example.com/charts/argo-cd
    version: 10.1.1
    values_files: [files/argocd-values.yaml]
"""

RETURN = r"""
namespace:
  description: The instance's namespace.
  returned: success, without O(each)
  type: str
release:
  description: The release's name.
  returned: success, without O(each)
  type: str
chart:
  description: The chart with its version, such as V(argo-cd-10.1.1).
  returned: success, without O(each)
  type: str
release_revision:
  description: The number of the release's latest revision.
  returned: success, without O(each)
  type: int
upgrade_findings:
  description:
    - What the new release of Argo CD changes for this instance, each with C(id), C(cause), C(fix), and whether it
      C(breaks) something. Empty unless that release changes.
  returned: success, and when a finding fails the task
  type: list
  elements: dict
"""

from ..module_utils._apps.owners import GitGuard
from ..module_utils._features.install.helm_install import HelmInstallOptions, check_helm_install, ensure_helm_install
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=HelmInstallOptions,
    check=check_helm_install,
    logic=ensure_helm_install,
    each=Each.IN_ORDER,
    name_of=lambda options: options.namespace,
    guard=GitGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
