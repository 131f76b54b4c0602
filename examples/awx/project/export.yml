---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run export
  ansible.builtin.import_playbook: gitops.argocd.export
