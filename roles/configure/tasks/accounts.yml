---
- name: Manage accounts
  gitops.argocd.account:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_accounts | gitops.argocd.amended('accounts', __configure_amendments) }}"
