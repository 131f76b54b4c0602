---
- name: Restore Argo CD from a backup
  gitops.argocd.restore:
    namespace: "{{ restore_namespace or omit }}"
    each: ["{{ restore_options }}"]
  when: restore_options | length > 0
