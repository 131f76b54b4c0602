---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run site
  ansible.builtin.import_playbook: gitops.argocd.site
