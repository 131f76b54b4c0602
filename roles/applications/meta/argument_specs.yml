---
argument_specs:
  main:
    short_description: Manage projects, Applications and ApplicationSets
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.applications) runs it.
    version_added: 1.0.0
    options:
      applications_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      applications_strategy:
        description:
          - The C(strategy) of each project, Application and ApplicationSet that states none.
          - Defaults to C(argocd_strategy).
        type: raw
      applications_projects:
        description:
          - Items take the options of M(gitops.argocd.project).
          - Defaults to C(argocd_projects).
        type: list
        elements: dict
      applications_list:
        description:
          - Items take the options of M(gitops.argocd.application).
          - Defaults to C(argocd_applications).
        type: list
        elements: dict
      applications_sets:
        description:
          - Items take the options of M(gitops.argocd.applicationset).
          - Defaults to C(argocd_applicationsets).
        type: list
        elements: dict
      applications_apply:
        description:
          - The options of M(gitops.argocd.apply), or a list of such maps.
          - Defaults to C(argocd_apply).
        type: raw
      applications_tokens:
        description:
          - API tokens. Each item has the options of M(gitops.argocd.token).
          - Defaults to C(argocd_tokens).
        type: list
        elements: dict
        version_added: 2.0.0
