---
- name: Register clusters with Argo CD
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.clusters, rolespec_validate: false}
