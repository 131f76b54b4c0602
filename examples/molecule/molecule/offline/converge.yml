---
- name: Check fleet.yml
  hosts: localhost
  gather_facts: false
  vars_files:
    - ../../fleet.yml
  tasks:
    - name: Check every argocd_* variable
      gitops.argocd.preflight:
