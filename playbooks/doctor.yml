---
- name: Say why Argo CD fails or will fail, and how to fix it
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    __argocd_fail_on: error
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.doctor, rolespec_validate: false}
