---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_uninstall: {confirm: openshift-gitops}
  roles:
    - gitops.argocd.uninstall
