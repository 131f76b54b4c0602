---
- name: Back up Argo CD
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  pre_tasks:
    # Doing nothing would pass for success.
    - name: Require argocd_backup
      ansible.builtin.fail:
        msg: Set argocd_backup to the options of the module gitops.argocd.backup.
      when: not q('varnames', '^argocd_backup$') or argocd_backup | length == 0
  roles:
    - gitops.argocd.backup
