---
- name: Remove repositories
  gitops.argocd.repository:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_absent_repositories }}"
  when: __configure_absent_repositories | length > 0

- name: Take rights from the controller
  gitops.argocd.controller_rbac:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_absent_grants }}"
  when: __configure_absent_grants | length > 0
