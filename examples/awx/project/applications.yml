---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run applications
  ansible.builtin.import_playbook: gitops.argocd.applications
