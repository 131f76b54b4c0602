---
- name: Stop syncs in a cluster, a project or the whole fleet, or thaw them
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  pre_tasks:
    # Doing nothing would pass for success.
    - name: Require argocd_freeze
      ansible.builtin.fail:
        msg: Set argocd_freeze to the options of the module gitops.argocd.freeze.
      when: not q('varnames', '^argocd_freeze$') or argocd_freeze | length == 0
  roles:
    - gitops.argocd.freeze
