---
- name: Install the operator and an instance, or Argo CD from upstream manifests
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.install, rolespec_validate: false}
