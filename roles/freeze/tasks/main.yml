---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role freeze

- name: Freeze or thaw
  gitops.argocd.freeze:
    namespace: "{{ freeze_namespace or omit }}"
    each: ["{{ freeze_options }}"]
  vars:
    __argocd_show: true
  when: freeze_options | length > 0
