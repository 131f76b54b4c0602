---
- name: Take a rollout back to a release that passed
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.rollback, rolespec_validate: false}
