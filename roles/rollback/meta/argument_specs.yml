---
argument_specs:
  main:
    short_description: Take a rollout back to a release that passed
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.rollback) runs it.
    version_added: 2.0.0
    options:
      rollback_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      rollback_options:
        description:
          - The options of M(gitops.argocd.rollback).
          - Defaults to C(argocd_rollback).
          - The keys for rollback are C(namespace), C(ignore_owner), C(api), C(name), C(to), C(waves), C(max_parallel),
            C(wait_timeout), C(prune), C(lock_timeout). C(ansible-doc gitops.argocd.rollback) describes them.
        type: dict
      rollback_name:
        description:
          - The rollout's name, where the options have none.
          - Defaults to C(argocd_rollout_name).
        type: raw
