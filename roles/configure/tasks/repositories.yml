---
- name: Manage repositories
  gitops.argocd.repository:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_repositories_now }}"
