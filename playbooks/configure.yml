---
- name: Configure an Argo CD instance
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.configure, rolespec_validate: false}
