---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run tenants
  ansible.builtin.import_playbook: gitops.argocd.tenants
