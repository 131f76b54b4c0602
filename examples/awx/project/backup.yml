---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run backup
  ansible.builtin.import_playbook: gitops.argocd.backup
