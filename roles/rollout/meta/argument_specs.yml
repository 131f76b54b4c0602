---
argument_specs:
  main:
    short_description: Roll Applications out to clusters in waves
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.rollout) runs it.
    version_added: 1.0.0
    options:
      rollout_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      rollout_settings:
        description:
          - The options of M(gitops.argocd.rollout_plan), or a list of them. All are planned first, then run in order.
          - Defaults to C(argocd_rollout).
          - The keys for rollout_plan are C(namespace), C(max_parallel), C(max_failures), C(soak), C(on_failure),
            C(prune), C(confirm_deletion), C(accept_suspended), C(wait_timeout), C(analysis), C(gate), C(gate_timeout),
            C(ignore_owner), C(api), C(applications), C(existing), C(app_namespace), C(adopt), C(lock_timeout),
            C(restart), C(name), C(waves), C(only_wave), C(round), C(planned_clusters). C(ansible-doc
            gitops.argocd.rollout_plan) describes them.
        type: raw
      rollout_only_name:
        description:
          - The name of the one rollout to run. If unset or empty, all run.
          - Defaults to C(argocd_rollout_name).
        type: raw
      rollout_planned_clusters:
        description:
          - Options of M(gitops.argocd.cluster). In check mode these clusters count as registered.
          - Defaults to C(argocd_clusters).
          - The keys for cluster are C(namespace), C(state), C(labels), C(annotations), C(name), C(server),
            C(namespaces), C(cluster_resources), C(project), C(shard), C(ignore_owner), C(target), C(credentials),
            C(service_account), C(system_namespace), C(cluster_proxy), C(token_ttl), C(rotate), C(renew_before),
            C(allow_in_use), C(max_deletions), C(cascade). C(ansible-doc gitops.argocd.cluster) describes them.
        type: list
        elements: dict
      rollout_only_wave:
        description:
          - The name of the one wave to run. If unset or empty, all run.
          - Defaults to C(argocd_rollout_wave).
        type: raw
      rollout_restart:
        description:
          - Give up the stored round, and start a new one with the newest commits.
          - Defaults to C(argocd_rollout_restart).
        type: bool
      rollout_rounds:
        description:
          - Round ids as an earlier run published them. A later wave alone refuses to run in another round.
          - Defaults to C(argocd_rollout_rounds).
        type: dict
