---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_subscription_env: "{{ configure_subscription_env }}"
      argocd_extra_config: "{{ configure_extra_config }}"
      argocd_cmd_params: "{{ configure_cmd_params }}"
      argocd_notifications: "{{ configure_notifications }}"
      argocd_controller_rbac: "{{ configure_controller_rbac }}"
      argocd_user_rbac: "{{ configure_user_rbac }}"
      argocd_accounts: "{{ configure_accounts }}"
      argocd_trust: "{{ configure_trust }}"
      argocd_repositories: "{{ configure_repositories }}"
  vars:
    __argocd_partial: true
  when: __argocd_site is undefined

- name: Set the operator's environment
  gitops.argocd.subscription_env:
    each: "{{ configure_subscription_env | gitops.argocd.amended('subscription_env', __configure_amendments) }}"
  when: configure_subscription_env | length > 0

- name: Set keys of argocd-cm
  gitops.argocd.extra_config:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_settings | gitops.argocd.amended('extra_config', __configure_amendments) }}"
  when: configure_extra_config | length > 0

- name: Set command parameters
  gitops.argocd.cmd_params:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_params | gitops.argocd.amended('cmd_params', __configure_amendments) }}"
  when: configure_cmd_params | length > 0

- name: Configure notifications
  gitops.argocd.notifications:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_notifications | gitops.argocd.amended('notifications', __configure_amendments) }}"
  when: configure_notifications | length > 0

- name: Grant the controller its rights
  gitops.argocd.controller_rbac:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_grants_now }}"
  when: __configure_grants_now | length > 0

- name: Set what people may do
  gitops.argocd.user_rbac:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_user_rbac | gitops.argocd.amended('user_rbac', __configure_amendments) }}"
  when: configure_user_rbac | length > 0

- name: Manage accounts
  gitops.argocd.account:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_accounts | gitops.argocd.amended('accounts', __configure_amendments) }}"
  when: configure_accounts | length > 0

- name: Trust hosts, certificates and signing keys
  gitops.argocd.trust:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_trust | gitops.argocd.amended('trust', __configure_amendments) }}"
  when: configure_trust | length > 0

- name: Manage repositories
  gitops.argocd.repository:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_repositories_now }}"
  when: __configure_repositories_now | length > 0
