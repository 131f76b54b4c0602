---
- name: Uninstall Argo CD
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  pre_tasks:
    # Doing nothing would pass for success.
    - name: Require argocd_uninstall
      ansible.builtin.fail:
        msg: Set argocd_uninstall to the options of the module gitops.argocd.uninstall.
      when: not q('varnames', '^argocd_uninstall$') or argocd_uninstall | length == 0
  roles:
    - gitops.argocd.uninstall
