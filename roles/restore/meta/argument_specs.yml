---
argument_specs:
  main:
    short_description: Restore Argo CD from a backup
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.restore) runs it.
    version_added: 1.0.0
    options:
      restore_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      restore_options:
        description:
          - The options of M(gitops.argocd.restore).
          - Defaults to C(argocd_restore).
          - The keys for restore are C(namespace), C(wait_timeout), C(max_deletions), C(cascade), C(ignore_owner),
            C(src), C(passphrase), C(identity), C(plaintext), C(replace_credentials), C(wait). C(ansible-doc
            gitops.argocd.restore) describes them.
        type: dict
