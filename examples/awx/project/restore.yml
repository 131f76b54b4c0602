---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run restore
  ansible.builtin.import_playbook: gitops.argocd.restore
