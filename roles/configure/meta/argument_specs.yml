---
argument_specs:
  main:
    short_description: Configure an Argo CD instance
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.configure) runs it.
    version_added: 1.0.0
    options:
      configure_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      configure_subscription_env:
        description:
          - The options of M(gitops.argocd.subscription_env).
          - Defaults to C(argocd_subscription_env).
          - The keys for subscription_env are C(state), C(wait_timeout), C(ignore_owner), C(env),
            C(cluster_config_namespaces), C(operator_namespace), C(confirm), C(wait). C(ansible-doc
            gitops.argocd.subscription_env) describes them.
        type: dict
      configure_extra_config:
        description:
          - Keys of argocd-cm. To give other options of M(gitops.argocd.extra_config), put the keys under C(settings).
          - Defaults to C(argocd_extra_config).
          - The keys for extra_config are C(namespace), C(state), C(wait_timeout), C(ignore_owner), C(settings),
            C(instance), C(sso_secrets), C(restart), C(wait). C(ansible-doc gitops.argocd.extra_config) describes them.
        type: dict
      configure_cmd_params:
        description:
          - Keys of argocd-cmd-params-cm. To give other options of M(gitops.argocd.cmd_params), put the keys under
            C(params).
          - Defaults to C(argocd_cmd_params).
          - The keys for cmd_params are C(namespace), C(state), C(wait_timeout), C(ignore_owner), C(params), C(restart),
            C(wait). C(ansible-doc gitops.argocd.cmd_params) describes them.
        type: dict
      configure_notifications:
        description:
          - The options of M(gitops.argocd.notifications).
          - Defaults to C(argocd_notifications).
          - The keys for notifications are C(namespace), C(state), C(wait_timeout), C(ignore_owner), C(services),
            C(templates), C(triggers), C(subscriptions), C(default_triggers), C(template_context), C(secrets).
            C(ansible-doc gitops.argocd.notifications) describes them.
        type: dict
      configure_controller_rbac:
        description:
          - The options of M(gitops.argocd.controller_rbac), or a list of such maps.
          - Defaults to C(argocd_controller_rbac).
          - The keys for controller_rbac are C(namespace), C(state), C(target), C(wait_timeout), C(ignore_owner),
            C(name), C(rules), C(cluster_admin), C(namespaces), C(managed_namespaces), C(create_namespaces),
            C(service_account), C(wait). C(ansible-doc gitops.argocd.controller_rbac) describes them.
        type: raw
      configure_user_rbac:
        description:
          - The options of M(gitops.argocd.user_rbac).
          - Defaults to C(argocd_user_rbac).
          - The keys for user_rbac are C(namespace), C(wait_timeout), C(ignore_owner), C(policy), C(admin_groups),
            C(default_policy), C(scopes), C(match_mode), C(wait). C(ansible-doc gitops.argocd.user_rbac) describes them.
        type: dict
      configure_accounts:
        description:
          - Items take the options of M(gitops.argocd.account).
          - Defaults to C(argocd_accounts).
          - The keys for account are C(namespace), C(state), C(wait_timeout), C(ignore_owner), C(name),
            C(account_password), C(capabilities), C(enabled), C(instance), C(wait). C(ansible-doc gitops.argocd.account)
            describes them.
        type: list
        elements: dict
      configure_trust:
        description:
          - The options of M(gitops.argocd.trust).
          - Defaults to C(argocd_trust).
          - The keys for trust are C(namespace), C(state), C(ignore_owner), C(ssh_known_hosts), C(keep_default_hosts),
            C(tls_certs), C(gpg_keys). C(ansible-doc gitops.argocd.trust) describes them.
        type: dict
      configure_repositories:
        description:
          - Items take the options of M(gitops.argocd.repository).
          - Defaults to C(argocd_repositories).
          - The keys for repository are C(namespace), C(state), C(labels), C(annotations), C(ignore_owner), C(url),
            C(name), C(type), C(project), C(template), C(credentials), C(remove_credentials), C(allow_in_use),
            C(repo_proxy), C(repo_no_proxy), C(insecure), C(enable_lfs), C(enable_oci), C(insecure_oci_force_http),
            C(force_http_basic_auth), C(depth), C(disable_cache_warming). C(ansible-doc gitops.argocd.repository)
            describes them.
        type: list
        elements: dict
