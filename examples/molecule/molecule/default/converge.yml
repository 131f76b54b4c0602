---
- name: Converge
  ansible.builtin.import_playbook: gitops.argocd.site
