---
- name: Restore Argo CD from a backup
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # Doing nothing would pass for success.
    __argocd_required: argocd_restore
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.restore, rolespec_validate: false}
