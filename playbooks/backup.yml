---
- name: Back up Argo CD
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # Doing nothing would pass for success.
    __argocd_required: argocd_backup
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.backup, rolespec_validate: false}
