---
- name: Apply manifests
  gitops.argocd.apply:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ [applications_apply] | flatten(1) }}"
  vars:
    __argocd_await_deletions: "{{ __argocd_removes_later | default(false) }}"
