---
- name: Remove repositories
  gitops.argocd.repository:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_absent_repositories }}"
