---
__install_options: "{{ install_settings | dict2items | rejectattr('key', 'eq', 'method') | items2dict }}"
__install_chart_settings:
  argocd_extra_config: "{{ install_extra_config }}"
  argocd_cmd_params: "{{ install_cmd_params }}"
  argocd_notifications: "{{ install_notifications }}"
  argocd_user_rbac: "{{ install_user_rbac }}"
  argocd_accounts: "{{ install_accounts }}"
  argocd_trust: "{{ install_trust }}"
