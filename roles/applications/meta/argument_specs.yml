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
          - The keys for project are C(namespace), C(state), C(strategy), C(labels), C(annotations), C(spec),
            C(wait_timeout), C(ignore_owner), C(name), C(description), C(source_repos), C(destinations),
            C(allow_in_use). C(ansible-doc gitops.argocd.project) describes them.
        type: list
        elements: dict
      applications_list:
        description:
          - Items take the options of M(gitops.argocd.application).
          - Defaults to C(argocd_applications).
          - The keys for application are C(namespace), C(state), C(strategy), C(labels), C(annotations), C(spec),
            C(name), C(project), C(repo), C(path), C(chart), C(revision), C(dest_server), C(dest_name),
            C(dest_namespace), C(auto_sync), C(auto_prune), C(self_heal), C(sync_options), C(helm), C(kustomize),
            C(app_namespace), C(cascade), C(wait_timeout), C(api), C(accept_suspended), C(confirm_deletion),
            C(ignore_owner), C(wait). C(ansible-doc gitops.argocd.application) describes them.
        type: list
        elements: dict
      applications_sets:
        description:
          - Items take the options of M(gitops.argocd.applicationset).
          - Defaults to C(argocd_applicationsets).
          - The keys for applicationset are C(namespace), C(state), C(strategy), C(labels), C(annotations), C(spec),
            C(wait_timeout), C(max_deletions), C(cascade), C(ignore_owner), C(api), C(name), C(app_namespace), C(wait).
            C(ansible-doc gitops.argocd.applicationset) describes them.
        type: list
        elements: dict
      applications_apply:
        description:
          - The options of M(gitops.argocd.apply), or a list of such maps.
          - Defaults to C(argocd_apply).
          - The keys for apply are C(namespace), C(state), C(strategy), C(wait_timeout), C(api), C(accept_suspended),
            C(confirm_deletion), C(owner), C(exclusive), C(adopt), C(max_deletions), C(cascade), C(wait),
            C(ignore_owner), C(src), C(definitions), C(allow_in_use). C(ansible-doc gitops.argocd.apply) describes them.
        type: raw
      applications_tokens:
        description:
          - API tokens. Each item has the options of M(gitops.argocd.token).
          - Defaults to C(argocd_tokens).
          - The keys for token are C(namespace), C(state), C(ignore_owner), C(name), C(account), C(project), C(role),
            C(token_ttl), C(renew_before), C(secret), C(reveal). C(ansible-doc gitops.argocd.token) describes them.
        type: list
        elements: dict
        version_added: 2.0.0
