---
- name: Give each enabled tenant an Application
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.tenants, rolespec_validate: false}
