---
- name: Stop syncs in a cluster, a project or the whole fleet, or thaw them
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # Doing nothing would pass for success.
    __argocd_required: argocd_freeze
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.freeze, rolespec_validate: false}
