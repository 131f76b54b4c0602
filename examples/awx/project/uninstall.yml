---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run uninstall
  ansible.builtin.import_playbook: gitops.argocd.uninstall
