---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role preview

- name: Preview
  ansible.builtin.import_tasks: render.yml
