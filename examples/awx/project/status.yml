---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run status
  ansible.builtin.import_playbook: gitops.argocd.status
