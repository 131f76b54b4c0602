---
argument_specs:
  main:
    short_description: Stop syncs in a cluster, a project or the whole fleet, or thaw them
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.freeze) runs it.
    version_added: 2.0.0
    options:
      freeze_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      freeze_options:
        description:
          - The options of M(gitops.argocd.freeze).
          - Defaults to C(argocd_freeze).
          - The keys for freeze are C(namespace), C(state), C(ignore_owner), C(name), C(reason), C(clusters),
            C(selector), C(projects), C(duration). C(ansible-doc gitops.argocd.freeze) describes them.
        type: dict
