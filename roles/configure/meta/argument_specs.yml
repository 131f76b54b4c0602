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
        type: dict
      configure_extra_config:
        description:
          - Keys of argocd-cm. To give other options of M(gitops.argocd.extra_config), put the keys under C(settings).
          - Defaults to C(argocd_extra_config).
        type: dict
      configure_cmd_params:
        description:
          - Keys of argocd-cmd-params-cm. To give other options of M(gitops.argocd.cmd_params), put the keys under
            C(params).
          - Defaults to C(argocd_cmd_params).
        type: dict
      configure_notifications:
        description:
          - The options of M(gitops.argocd.notifications).
          - Defaults to C(argocd_notifications).
        type: dict
      configure_controller_rbac:
        description:
          - The options of M(gitops.argocd.controller_rbac), or a list of such maps.
          - Defaults to C(argocd_controller_rbac).
        type: raw
      configure_user_rbac:
        description:
          - The options of M(gitops.argocd.user_rbac).
          - Defaults to C(argocd_user_rbac).
        type: dict
      configure_accounts:
        description:
          - Items take the options of M(gitops.argocd.account).
          - Defaults to C(argocd_accounts).
        type: list
        elements: dict
      configure_trust:
        description:
          - The options of M(gitops.argocd.trust).
          - Defaults to C(argocd_trust).
        type: dict
      configure_repositories:
        description:
          - Items take the options of M(gitops.argocd.repository).
          - Defaults to C(argocd_repositories).
        type: list
        elements: dict
