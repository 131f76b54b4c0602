---
argument_specs:
  main:
    short_description: Install the operator and an instance, or Argo CD from upstream manifests
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.install) runs it.
    version_added: 1.0.0
    options:
      install_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      install_settings:
        description:
          - C(method), which is C(olm) (the default), C(upstream) or C(existing). Beside it, the options of
            M(gitops.argocd.subscription) or M(gitops.argocd.upstream_install).
          - Defaults to C(argocd_install).
        type: dict
      install_instance:
        description:
          - The options of M(gitops.argocd.instance).
          - Defaults to C(argocd_instance).
        type: dict
