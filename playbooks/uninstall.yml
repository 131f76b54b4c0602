---
- name: Uninstall Argo CD
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # Doing nothing would pass for success.
    __argocd_required: argocd_uninstall
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.uninstall, rolespec_validate: false}
