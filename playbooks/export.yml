---
- name: Write a live instance as a fleet.yml
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # Doing nothing would pass for success.
    __argocd_required: argocd_export
  tasks:
    - name: Run the role, which checks its variables itself
      ansible.builtin.import_role: {name: gitops.argocd.export, rolespec_validate: false}
