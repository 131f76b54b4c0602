---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_extra_config: {statusbadge.enabled: true}
    argocd_subscription_env:
      env: {LOG_LEVEL: debug}
    argocd_controller_rbac:
      name: secrets
      rules:
        - {apiGroups: [""], resources: [secrets], verbs: [create, patch]}
    argocd_user_rbac:
      admin_groups: [platform]
    argocd_accounts:
      - {name: ci, capabilities: [apiKey]}
    argocd_repositories:
      - {url: "https://git.example.com/platform/config.git"}
  roles:
    - gitops.argocd.configure
