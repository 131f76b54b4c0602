---
- name: Manage projects
  gitops.argocd.project:
    namespace: "{{ applications_namespace or omit }}"
    strategy: "{{ applications_strategy or omit }}"
    each: "{{ __applications_present_projects }}"
