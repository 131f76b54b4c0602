---
- name: Restore Argo CD from a backup
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection if q('varnames', '^argocd_connection$') else {} }}"
  pre_tasks:
    # Doing nothing would pass for success.
    - name: Require argocd_restore
      ansible.builtin.fail:
        msg: Set argocd_restore to the options of the module gitops.argocd.restore.
      when: not q('varnames', '^argocd_restore$') or argocd_restore | length == 0
  roles:
    - gitops.argocd.restore
