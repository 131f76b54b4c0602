---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run install
  ansible.builtin.import_playbook: gitops.argocd.install
