---
- name: Restore Argo CD from a backup
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  pre_tasks:
    # Doing nothing would pass for success.
    - name: Require argocd_restore
      ansible.builtin.fail:
        msg: Set argocd_restore to the options of the module gitops.argocd.restore.
      when: not q('varnames', '^argocd_restore$') or argocd_restore | length == 0
  roles:
    - gitops.argocd.restore
