---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run doctor
  ansible.builtin.import_playbook: gitops.argocd.doctor
