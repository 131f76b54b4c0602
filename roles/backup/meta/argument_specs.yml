---
argument_specs:
  main:
    short_description: Back up Argo CD
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.backup) runs it.
    version_added: 1.0.0
    options:
      backup_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      backup_options:
        description:
          - The options of M(gitops.argocd.backup).
          - Defaults to C(argocd_backup).
          - The keys for backup are C(namespace), C(dest), C(keep), C(passphrase), C(recipients), C(plaintext).
            C(ansible-doc gitops.argocd.backup) describes them.
        type: dict
