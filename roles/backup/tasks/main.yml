---
- name: Back up Argo CD
  gitops.argocd.backup:
    namespace: "{{ backup_namespace or omit }}"
    each: ["{{ backup_options }}"]
  when: backup_options | length > 0
