---
argument_specs:
  main:
    short_description: Give each enabled tenant an Application
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.tenants) runs it.
    version_added: 1.0.0
    options:
      tenants_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      tenants_settings:
        description:
          - The options of M(gitops.argocd.tenant_applications).
          - Defaults to C(argocd_tenants).
          - The keys for tenant_applications are C(namespace), C(wait_timeout), C(api), C(accept_suspended),
            C(confirm_deletion), C(owner), C(exclusive), C(adopt), C(max_deletions), C(cascade), C(wait),
            C(ignore_owner), C(application), C(tenants), C(enabled_by_default), C(default_source). C(ansible-doc
            gitops.argocd.tenant_applications) describes them.
        type: dict
      tenants_default_source:
        description:
          - C(repo), C(revision) and C(path) for tenants that get none from the template or their own overrides.
          - Defaults to E(TENANT_ARGOCD_APP_SOURCE_REPO_URL_DEFAULT), E(TENANT_ARGOCD_APP_SOURCE_REF_DEFAULT) and
            E(TENANT_ARGOCD_APP_SOURCE_PATH_DEFAULT), as Ansible variables or from the environment.
        type: dict
