---
- name: Take rights from the controller
  gitops.argocd.controller_rbac:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_absent_grants }}"
