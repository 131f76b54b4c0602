---
- name: Grant the controller its rights
  gitops.argocd.controller_rbac:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_grants_now }}"
