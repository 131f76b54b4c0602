---
- name: Remove Applications
  gitops.argocd.application:
    namespace: "{{ applications_namespace or omit }}"
    wait: "{{ __argocd_await_deletions }}"
    each: "{{ __applications_absent }}"
  vars:
    __argocd_await_deletions: "{{ __argocd_removes_later | default(false) }}"
