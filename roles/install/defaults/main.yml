---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
install_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
install_settings: "{{ argocd_install if q('varnames', '^argocd_install$') else {} }}"
install_instance: "{{ argocd_instance if q('varnames', '^argocd_instance$') else {} }}"
install_extra_config: "{{ argocd_extra_config if q('varnames', '^argocd_extra_config$') else {} }}"
install_cmd_params: "{{ argocd_cmd_params if q('varnames', '^argocd_cmd_params$') else {} }}"
install_notifications: "{{ argocd_notifications if q('varnames', '^argocd_notifications$') else {} }}"
install_user_rbac: "{{ argocd_user_rbac if q('varnames', '^argocd_user_rbac$') else {} }}"
install_accounts: "{{ argocd_accounts if q('varnames', '^argocd_accounts$') else [] }}"
install_trust: "{{ argocd_trust if q('varnames', '^argocd_trust$') else {} }}"
