#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_wave
short_description: Roll Applications out to one wave of clusters
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - For each chosen cluster, writes the Applications with that cluster as destination, syncs them and waits until they
    are Healthy.
  - Waves of one O(rollout) sync the commits that its first wave synced, even if a branch has moved since. Running the
    first wave again brings the newest commits in.
  - The rollout's lock is held during the task. The role C(gitops.argocd.rollout) plans all waves first, holds the lock
    between them and runs gates.
  - B(Its own options:) O(namespace), O(max_parallel), O(max_failures), O(soak), O(on_failure), O(prune),
    O(confirm_deletion), O(accept_suspended), O(wait_timeout), O(analysis), O(ignore_owner), O(api), O(applications),
    O(existing), O(app_namespace), O(adopt), O(lock_timeout), O(restart), O(clusters), O(selector), O(rollout), O(name),
    O(after), O(each). The others are the connection's.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from RolloutWaveOptions.
options:
  namespace:
    description: The Argo CD instance's namespace. Falls back to E(ARGOCD_NAMESPACE),
      then to the only instance.
    type: str
  max_parallel:
    description: How many clusters of a wave change at a time. All of them if omitted.
    type: int
  max_failures:
    description:
      - How many clusters of a wave may fail without failing it. They stay as they are,
        and the next run tries again.
      - A wave in which every cluster fails has always failed.
    type: int
    default: 0
  soak:
    description: Seconds for which a synced wave must stay Healthy.
    type: int
    default: 0
  on_failure:
    description: What happens to a wave that fails. Either way the task fails.
    type: str
    choices:
      stop: No further cluster starts, and the wave stays as it is.
      revert: Its Applications go back to their earlier specs and commits, and resources
        that it created are deleted, unless they hold data. Applications that did not
        exist before stay.
    default: stop
  prune:
    description: Whether a sync deletes resources that are not in the commit.
    type: bool
    default: false
  confirm_deletion:
    description: Confirm a prune that C(Prune=confirm) holds. Otherwise the wave fails
      at once, and is not reverted.
    type: bool
    default: false
  accept_suspended:
    description:
      - Take the health Suspended, as of a paused Deployment, for a success.
      - Otherwise the wave fails at once, and is not reverted.
    type: bool
    default: false
  wait_timeout:
    description: Seconds that each cluster has to become synced and Healthy, from when
      its turn comes.
    type: int
    default: 600
  analysis:
    description: A Prometheus query that each cluster must pass during the soak, which
      must be set too.
    type: dict
    version_added: 2.0.0
    suboptions:
      url:
        description: Prometheus' address, without C(/api/v1). It may hold placeholders.
          State this or C(service).
        type: str
      service:
        description: A Prometheus without a login, reached through Kubernetes' service
          proxy. That needs C(get) on C(services/proxy).
        type: dict
        suboptions:
          name:
            description: The Service's name.
            type: str
            required: true
          namespace:
            description: The Service's namespace.
            type: str
            required: true
          port:
            description: The Service's port.
            type: int
            default: 9090
          scheme:
            description: What the port speaks.
            type: str
            choices:
              - http
              - https
            default: http
          path:
            description: What comes before C(/api/v1), if Prometheus has a route prefix.
            type: str
          location:
            description: Where the Service is.
            type: str
            choices:
              hub: In Argo CD's own cluster, with the metrics of all clusters.
              cluster: In each cluster of the wave, reached with the token or certificate
                of its registration.
            default: hub
      query:
        description:
          - PromQL that gives a number, or one for each series. All must be within the
            limits.
          - It may hold placeholders such as C(${cluster.name}). In quotes a value is
            matched literally. Elsewhere it must be a number or a duration.
        type: str
        required: true
      min:
        description: The lowest value that passes. State this, C(max) or both.
        type: float
      max:
        description: The highest value that passes.
        type: float
      interval:
        description: Seconds between measurements. The end of the soak is measured too.
        type: int
        default: 30
      initial_delay:
        description: Seconds at the start of the soak without measurements, while the
          query still sees the earlier release.
        type: int
        default: 0
      failure_limit:
        description:
          - How many bad measurements a cluster may have. The last one must be good in
            any case.
          - No data and NaN count as bad once the cluster has had a value, and at the
            end.
        type: int
        default: 0
      error_limit:
        description: How many times in a row Prometheus may fail to answer for a cluster.
        type: int
        default: 4
      timeout:
        description: Seconds to wait for one answer.
        type: int
        default: 30
      token:
        description: A bearer token for C(url). It needs HTTPS, except on loopback.
        type: str
      tokens:
        description: A token for each cluster, by its name, in place of C(token).
        type: dict
      ca_cert:
        description: The CA of C(url), or several, as a file or as PEM text.
        type: str
      validate_certs:
        description: Whether to verify the certificate at C(url).
        type: bool
        default: true
  ignore_owner:
    description: Write even where a Helm release, an ApplicationSet or an Application
      that deploys the object from Git would undo the change or collide with it. Otherwise
      the task fails, and says where the change belongs.
    type: bool
    default: false
    version_added: 2.0.0
  api:
    description: How to reach Argo CD's own server, which renders for previews, expands
      ApplicationSets and names unhealthy resources. The task only reads there, and goes
      on without it. Falls back to the variable C(argocd_api).
    type: dict
    version_added: 2.0.0
    suboptions:
      enabled:
        description: V(false) asks the server nothing, so that check mode renders nothing.
        type: bool
        default: true
      url:
        description: The server's address, such as its Route. If omitted, it is reached
          through Kubernetes' service proxy.
        type: str
      token:
        description: A token of Argo CD. Falls back to E(ARGOCD_AUTH_TOKEN), then to a
          session of a few minutes, which the task signs in memory with the key in C(argocd-secret).
        type: str
      account:
        description: The local account of such a session. It needs the capability C(login).
        type: str
        default: admin
      ca_cert:
        description: The CA of that address, as a file or as PEM text.
        type: str
      validate_certs:
        description: Whether to verify the certificate at that address.
        type: bool
        default: true
      max_parallel:
        description: The most requests that the server gets at once, up to 16.
        type: int
        default: 4
  applications:
    description:
      - What each cluster gets, as options of M(gitops.argocd.application). State this
        or O(existing).
      - Each needs a C(name) that differs for each cluster. The cluster is the destination,
        by its name, or by its URL if C(dest_server) is C(${cluster.server}).
      - An empty C(revision) is refused, and C(auto_sync) needs a commit or a version
        tag as revision.
      - Text may hold C(${cluster.name}), C(${cluster.server}), C(${cluster.labels.KEY}),
        C(${cluster.annotations.KEY}) and recorded facts such as C(${cluster.infra_id}).
    type: list
    elements: dict
    suboptions:
      strategy:
        description: How the stated fields combine with the stored ones. Lists are always
          replaced whole.
        type: str
        choices:
          apply: A field that an earlier run wrote and this one omits is removed. Fields
            that others set stay.
          merge: Only the named fields change.
          replace: The spec becomes exactly what is stated. Others' labels and annotations
            stay.
        default: apply
      labels:
        description: Labels to set. V(null) removes one, and those that others set stay.
        type: dict
      annotations:
        description: Annotations to set. V(null) removes one, and those that others set
          stay.
        type: dict
      spec:
        description: Any fields of its spec, under Argo CD's own names. V(null) removes
          one.
        type: dict
      name:
        description: The Application's name.
        type: str
      project:
        description: The AppProject. A new Application starts in C(default).
        type: str
      repo:
        description: The URL of the Git, Helm or OCI repository.
        type: str
      path:
        description: The folder in the repository.
        type: str
      chart:
        description: The chart in a Helm repository. It needs C(revision).
        type: str
      revision:
        description: A branch, tag, commit or chart version. Quote one that looks like
          a number.
        type: str
      dest_server:
        description: The API server URL of the cluster to deploy to.
        type: str
      dest_name:
        description: The name of the cluster to deploy to. V(in-cluster) is Argo CD's
          own.
        type: str
      dest_namespace:
        description: The namespace for resources that name none.
        type: str
      auto_sync:
        description:
          - Whether Argo CD syncs by itself when the source changes.
          - With C(strategy=merge), V(false) keeps C(auto_prune) and C(self_heal) for
            later, from Argo CD 3.1.
        type: bool
      auto_prune:
        description: Whether auto-sync deletes resources that left the source.
        type: bool
      self_heal:
        description: Whether auto-sync undoes changes made in the cluster.
        type: bool
      sync_options:
        description: Sync options such as C(CreateNamespace=true). One that the running
          Argo CD would ignore is an error.
        type: list
        elements: str
      helm:
        description: The fields of C(spec.source.helm). Inside C(valuesObject), V(null)
          is a value.
        type: dict
      kustomize:
        description: The fields of C(spec.source.kustomize).
        type: dict
      app_namespace:
        description: The namespace of the Application itself, where that is not the instance's.
        type: str
      cascade:
        description:
          - Whether deleting the Application also deletes what it deployed. It sets or
            clears the resources finalizer, which stays as it is if this is omitted.
          - Deleting an Application that has the finalizer, or delete hooks, needs it
            stated.
          - V(false) runs no delete hooks, and releases one that is stuck deleting.
        type: bool
      depends_on:
        description: Other items, by C(name) as it is written there. In each cluster,
          this one starts when those are Healthy.
        type: list
        elements: str
        version_added: 2.0.0
      state:
        description: 'V(absent) retires it: each wave deletes it before the soak, once
          the cluster''s other Applications are Healthy, and before the retired ones that
          it depends on. C(cascade) says whether its workloads go too.'
        type: str
        choices:
          - present
          - absent
        version_added: 2.0.0
  existing:
    description:
      - A label selector for Applications that an ApplicationSet, a parent or a person
        made. Each is in the wave of its destination. The rollout syncs them and never
        writes their specs.
      - They must have neither auto-sync nor a set with C(RollingSync).
    type: str
    version_added: 2.0.0
  app_namespace:
    description: Where the Applications of O(existing) are, if that is not the instance's
      namespace.
    type: str
    version_added: 2.0.0
  adopt:
    description: Take over Applications that another owner wrote. The rollout's name is
      the owner.
    type: bool
    default: false
  lock_timeout:
    description: Seconds after which the lock of a run that has died expires. A live run
      renews it.
    type: int
    default: 60
  restart:
    description:
      - Give up the stored round, and start a new one with the newest commits. Only the
        first wave does so.
      - It also ends the hold of a rollback.
    type: bool
    default: false
  clusters:
    description: The wave's clusters, by name or server. State this or C(selector).
    type: list
    elements: str
  selector:
    description: A label selector that chooses the wave's clusters.
    type: str
  rollout:
    description: The rollout's name, which also owns its Applications. Required.
    type: str
  name:
    description: The wave's name. If omitted, it is made from O(selector) or O(clusters).
    type: str
  after:
    description:
      - The waves that must have finished this round, with the same O(applications). V([])
        makes this the first wave.
      - If omitted, the first wave is the one that started the stored round, and any other
        needs that one finished.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Roll out to the canary, then to production
  gitops.argocd.rollout_wave:
    rollout: builds
    on_failure: revert
    applications:
      - name: "${cluster.name}-builds"
        repo: https://git.example.com/platform/config.git
        path: "builds/overlays/${cluster.labels.env}"
        revision: main
        dest_namespace: openshift-config
    each:
      - {name: canary, selector: env=pre, after: [], soak: 5}
      - {name: production, selector: env=pro, after: [canary], max_parallel: 10}
"""

RETURN = r"""
cluster_names:
  description: The wave's clusters.
  returned: once the wave has started, also on failure
  type: list
  elements: str
failed_clusters:
  description: The clusters that failed, also if O(max_failures) allows that.
  returned: once the wave has ended
  type: list
  elements: str
applications:
  description: A row for each Application, with C(wave), C(cluster), C(application), C(namespace), C(outcome),
    C(revision), C(commit), C(sync) and C(health). Several sources' commits are joined by commas.
  returned: once the wave has started, also on failure
  type: list
  elements: dict
table:
  description: The same as lines of text.
  returned: with RV(applications)
  type: list
  elements: str
round:
  description: The id of the round.
  returned: once the wave has started, also on failure
  type: str
reverted:
  description: The Applications that are back at their earlier spec and commit.
  returned: after a revert
  type: list
  elements: str
not_reverted:
  description: The Applications with no earlier commit to go back to. Either none is recorded, or it is the wave's own.
  returned: after a revert
  type: list
  elements: str
kept_resources:
  description: The resources that are not in the earlier commit but stay, each with its Application.
  returned: after a revert
  type: list
  elements: str
kept:
  description: The Applications that did not exist before the wave, and so stay as they are.
  returned: after a revert
  type: list
  elements: str
revert_errors:
  description: What went wrong in the revert.
  returned: after a revert
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.rollout.rollout_wave import RolloutWaveOptions, check_single_wave, run_single_wave
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=RolloutWaveOptions,
    check=check_single_wave,
    logic=run_single_wave,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
