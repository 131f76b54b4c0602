---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role restore

- name: Restore Argo CD from a backup
  gitops.argocd.restore:
    namespace: "{{ restore_namespace or omit }}"
    each: ["{{ restore_options }}"]
  vars:
    __argocd_show: true
    __argocd_name_cluster: true
  when: restore_options | length > 0
