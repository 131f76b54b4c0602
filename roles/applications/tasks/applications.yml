---
- name: Manage Applications
  gitops.argocd.application:
    namespace: "{{ applications_namespace or omit }}"
    strategy: "{{ applications_strategy or omit }}"
    each: "{{ __applications_present }}"
  vars:
    __argocd_await_deletions: "{{ __argocd_removes_later | default(false) }}"
