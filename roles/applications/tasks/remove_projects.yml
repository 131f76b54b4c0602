---
- name: Remove projects
  gitops.argocd.project:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ __applications_absent_projects }}"
