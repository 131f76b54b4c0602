---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run clusters
  ansible.builtin.import_playbook: gitops.argocd.clusters
