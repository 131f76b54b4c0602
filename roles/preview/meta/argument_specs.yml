---
argument_specs:
  main:
    short_description: Show the resources that a sync would create, change or prune
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.preview) runs it.
    version_added: 2.0.0
    options:
      preview_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      preview_options:
        description:
          - The options of M(gitops.argocd.preview_info).
          - Defaults to C(argocd_preview).
          - The keys for preview_info are C(namespace), C(name), C(selector), C(app_namespace), C(api), C(revision),
            C(revisions), C(repo), C(applications), C(changed_only), C(report), C(notes). C(ansible-doc
            gitops.argocd.preview_info) describes them.
        type: dict
