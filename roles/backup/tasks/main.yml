---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role backup

- name: Back up Argo CD
  gitops.argocd.backup:
    namespace: "{{ backup_namespace or omit }}"
    each: ["{{ backup_options }}"]
  vars:
    __argocd_show: true
  when: backup_options | length > 0
