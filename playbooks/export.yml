---
- name: Write a live instance as a fleet.yml
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  pre_tasks:
    # Doing nothing would pass for success.
    - name: Require argocd_export
      ansible.builtin.fail:
        msg: Set argocd_export to the options of the module gitops.argocd.export.
      when: not q('varnames', '^argocd_export$') or argocd_export | length == 0
  roles:
    - gitops.argocd.export
