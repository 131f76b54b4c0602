---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role export

- name: Export Argo CD
  gitops.argocd.export:
    namespace: "{{ export_namespace or omit }}"
    each: ["{{ export_options }}"]
  vars:
    __argocd_show: true
  when: export_options | length > 0
