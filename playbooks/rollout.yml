---
- name: Roll Applications out to clusters in waves
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.rollout, rolespec_validate: false}
