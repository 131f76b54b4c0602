---
argument_specs:
  main:
    short_description: Uninstall Argo CD
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.uninstall) runs it.
    version_added: 1.0.0
    options:
      uninstall_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      uninstall_options:
        description:
          - The options of M(gitops.argocd.uninstall).
          - Defaults to C(argocd_uninstall).
          - The keys for uninstall are C(namespace), C(wait_timeout), C(ignore_owner), C(confirm), C(cascade),
            C(confirm_deletion), C(keep_operator). C(ansible-doc gitops.argocd.uninstall) describes them.
        type: dict
