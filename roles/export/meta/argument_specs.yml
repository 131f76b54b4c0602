---
argument_specs:
  main:
    short_description: Write a live instance as a fleet.yml
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.export) runs it.
    version_added: 2.0.0
    options:
      export_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      export_options:
        description:
          - The options of M(gitops.argocd.export).
          - Defaults to C(argocd_export).
          - The keys for export are C(namespace), C(dest), C(force). C(ansible-doc gitops.argocd.export) describes them.
        type: dict
