#!/usr/bin/python
# Copyright: The gitops.argocd authors
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_plan
short_description: Plan all waves of a rollout
version_added: 1.0.0
author: The gitops.argocd authors (!UNKNOWN)
description:
  - Chooses each wave's clusters, fills in their Applications and has the server check them. It writes nothing.
  - An empty wave, a cluster in two waves and an unknown placeholder fail.
  - Its options are the keys of C(argocd_rollout), which the role C(gitops.argocd.rollout) carries out.
  - B(Its own options:) O(namespace), O(max_parallel), O(max_failures), O(soak), O(on_failure), O(prune),
    O(confirm_deletion), O(accept_suspended), O(wait_timeout), O(analysis), O(gate), O(gate_timeout), O(ignore_owner),
    O(api), O(applications), O(existing), O(app_namespace), O(adopt), O(lock_timeout), O(restart), O(name), O(waves),
    O(only_wave), O(round), O(planned_clusters), O(each). The others are the connection's.
notes:
  - B(Waves.) Clusters in no wave are listed, and an unknown one fails. A selector chooses Argo CD's own cluster only if
    M(gitops.argocd.cluster) has registered it, while C(in-cluster) always works as a name. C(percent) is rounded up,
    and changing it chooses that wave's members anew.
  - B(Refused.) The plan fails for a placeholder without a value, one name for two clusters, another owner's
    Application, one Application in two rollouts, a cycle in C(depends_on), a field that the API server refuses, a
    change that a set would undo, and a gate that cannot run. It also fails for a freeze or a closed sync window on a
    cluster that the run has yet to bring to the round's commits.
  - B(Sources.) A real run's plan renders each distinct source, so a revision that does not exist or does not render
    fails before the canary. Its last lines say what it could not render. Auto-sync on a branch, or a source hydrator,
    would bring a commit to all clusters at once. So with auto-sync the revision must be a commit, start with
    C(refs/tags/) or look like C(v1.4.0), which is taken for a tag that never moves. To roll out hydrated manifests,
    name their branch and folder as an ordinary source.
  - B(Existing Applications.) The plan first waits for the sets' controller, so it sees a template that C(site) has just
    changed. A spec that changes later in the run stops it.
  - B(Check mode.) It predicts each wave, also on blank clusters. It counts C(argocd_clusters) as registered, with facts
    that start with C(unknown-). It takes no lock and runs no gate.
  - B(Pins.) A repository has one pin, whether its URL is written for SSH or for HTTPS. Each commit is synced once, even
    if it changes only a hook. A sync that an earlier round left running is stopped first.
  - B(What a revert deletes.) The sync's result says what it created, except after a server-side apply, a retry or a
    message about health. Then the revert reads creation times from the cluster, with the token or certificate of its
    registration. If it cannot, those resources go only with O(prune). Under C(auto_prune), Argo CD itself prunes all
    that the earlier revision lacks. Where Argo CD records no health for each resource, as from 3.0, a kept one that is
    not Healthy fails the revert and later releases, although their commit is there.
  - B(What a revert goes back to.) An Application without history goes to the commit of its last sync, or the one that
    it matched. If nothing records that, only its spec goes back, and it is listed in C(not_reverted). So is one that
    already ran this spec and commit. One that did not exist stays and is listed in C(kept), since deleting it could
    remove resources that were there first. Labels and annotations stay. If the run is killed, the next one finishes the
    revert, and fails.
  - B(Gates.) Before the first write, Ansible parses each gate with the files and roles that it includes. Bad YAML, an
    unknown module, a gate without tasks, and C(end_play) or its like fail then. An unreachable host fails the gate,
    unless the task sets C(ignore_unreachable). A parse error in a file whose name is known only at run time ends the
    run with no verdict, and so does an unreachable host inside such a file or a role. The next run then repeats the
    gate.
  - B(The lock.) After a run that died during a gate, it holds for O(gate_timeout), and other runs fail meanwhile. On
    the same Linux machine, the lock of a run whose processes are gone is free at once, unless C(argocd_in_process) is
    off. Expiry compares clocks, so keep those of the machines in step. A run that has lost its lock stops.
  - B(Measurements.) A series outside the limits or an infinite one is bad. A timeout, a refusal, partial data, a range
    or a string is an error. At the end of the soak the query is repeated up to O(analysis.error_limit). A token is
    never shown, and follows no redirect. A Service in each cluster needs a registration with a token or a client
    certificate, verified TLS and no proxy.
  - B(Placeholders in a query.) In quotes or backticks, a value is escaped. In the regular expression of C(=~), C(!~) or
    C(label_replace) it matches only itself, and cannot stand inside square brackets. Elsewhere it must be a number
    without a sign, or a duration such as C(5m). One in a comment is not needed. A value that does not fit fails the
    plan.
  - B(Placeholders in a URL.) In the host, a value is letters, digits and hyphens. It may have dots if the placeholder
    stands alone between the host's dots, or at its end after one. In the port it is a number, and in the path one step.
extends_documentation_fragment:
  - gitops.argocd.options
  - gitops.argocd.options.each
# Written by `make generate`, from RolloutPlanOptions.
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
  gate:
    description: A task file that the role runs after a wave. If it fails, the wave has
      failed.
    type: str
  gate_timeout:
    description: Seconds for which the lock is held while a gate runs.
    type: int
    default: 600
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
  name:
    description: The rollout's name, which also owns its Applications. Required.
    type: str
  waves:
    description: The waves in order. A setting that a wave omits is the rollout's. Required.
    type: list
    elements: dict
    suboptions:
      clusters:
        description: The wave's clusters, by name or server. State this or C(selector).
        type: list
        elements: str
      selector:
        description: A label selector that chooses the wave's clusters.
        type: str
      max_parallel:
        description: See O(max_parallel).
        type: int
      max_failures:
        description: See O(max_failures).
        type: int
      soak:
        description: See O(soak).
        type: int
      on_failure:
        description: See O(on_failure).
        type: str
        choices:
          - stop
          - revert
      prune:
        description: See O(prune).
        type: bool
      confirm_deletion:
        description: See O(confirm_deletion).
        type: bool
      accept_suspended:
        description: See O(accept_suspended).
        type: bool
      wait_timeout:
        description: See O(wait_timeout).
        type: int
      analysis:
        description: See O(analysis).
        type: dict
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
              - PromQL that gives a number, or one for each series. All must be within
                the limits.
              - It may hold placeholders such as C(${cluster.name}). In quotes a value
                is matched literally. Elsewhere it must be a number or a duration.
            type: str
            required: true
          min:
            description: The lowest value that passes. State this, C(max) or both.
            type: float
          max:
            description: The highest value that passes.
            type: float
          interval:
            description: Seconds between measurements. The end of the soak is measured
              too.
            type: int
            default: 30
          initial_delay:
            description: Seconds at the start of the soak without measurements, while
              the query still sees the earlier release.
            type: int
            default: 0
          failure_limit:
            description:
              - How many bad measurements a cluster may have. The last one must be good
                in any case.
              - No data and NaN count as bad once the cluster has had a value, and at
                the end.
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
      gate:
        description: See O(gate).
        type: str
      gate_timeout:
        description: See O(gate_timeout).
        type: int
      name:
        description: The wave's name. Required.
        type: str
      percent:
        description:
          - Take only this share of the clusters that C(selector) matches, and at least
            one. A later wave whose selector matches them too gets the others.
          - The wave keeps its members from run to run, and grows by new clusters.
        type: int
        version_added: 2.0.0
  only_wave:
    description: Run this wave alone. All earlier waves must have finished the stored
      round.
    type: str
  round:
    description: With O(only_wave) naming a later wave, refuse to run if the stored round
      has another id than this.
    type: str
  planned_clusters:
    description: Options of M(gitops.argocd.cluster). In check mode these clusters count
      as registered.
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Plan a rollout
  gitops.argocd.rollout_plan:
    name: builds
    applications:
      - name: "${cluster.name}-builds"
        repo: https://git.example.com/platform/config.git
        path: "builds/overlays/${cluster.labels.env}"
        revision: main
        dest_namespace: openshift-config
    waves:
      - {name: canary, selector: env=pre, soak: 60}
      - {name: production, selector: env=pro, max_parallel: 10}
"""

RETURN = r"""
waves:
  description: Each wave's C(name), C(clusters), numbers of C(applications) and C(retired) ones, C(gate), and whether
    it is C(chosen) to run.
  returned: success
  type: list
  elements: dict
held:
  description: Whether a rollback holds the rollout and there is no new release, so that a run would change nothing.
  returned: success
  type: bool
  version_added: 2.0.0
unassigned:
  description: The registered clusters that are in no wave.
  returned: success
  type: list
  elements: str
table:
  description: The plan as lines of text.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._apps.owners import OwnerGuard
from ..module_utils._features.rollout.rollout_plan import RolloutPlanOptions, check_plan, plan_rollout
from ..module_utils._task.module import Each, Module
from ..module_utils._task.standalone import run_module

MODULE = Module(
    options=RolloutPlanOptions,
    check=check_plan,
    logic=plan_rollout,
    each=Each.IN_ORDER,
    guard=OwnerGuard,
)


def main() -> None:
    run_module(MODULE)


if __name__ == "__main__":
    main()
