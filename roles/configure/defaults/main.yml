---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
configure_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
configure_subscription_env: "{{ argocd_subscription_env if q('varnames', '^argocd_subscription_env$') else {} }}"
configure_extra_config: "{{ argocd_extra_config if q('varnames', '^argocd_extra_config$') else {} }}"
configure_cmd_params: "{{ argocd_cmd_params if q('varnames', '^argocd_cmd_params$') else {} }}"
configure_notifications: "{{ argocd_notifications if q('varnames', '^argocd_notifications$') else {} }}"
configure_controller_rbac: "{{ argocd_controller_rbac if q('varnames', '^argocd_controller_rbac$') else [] }}"
configure_user_rbac: "{{ argocd_user_rbac if q('varnames', '^argocd_user_rbac$') else {} }}"
configure_accounts: "{{ argocd_accounts if q('varnames', '^argocd_accounts$') else [] }}"
configure_trust: "{{ argocd_trust if q('varnames', '^argocd_trust$') else {} }}"
configure_repositories: "{{ argocd_repositories if q('varnames', '^argocd_repositories$') else [] }}"
