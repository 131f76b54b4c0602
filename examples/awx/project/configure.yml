---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run configure
  ansible.builtin.import_playbook: gitops.argocd.configure
