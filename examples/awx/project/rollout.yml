---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Run rollout
  ansible.builtin.import_playbook: gitops.argocd.rollout
