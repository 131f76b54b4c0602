---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run preview
  ansible.builtin.import_playbook: gitops.argocd.preview
