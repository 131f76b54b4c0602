---
- name: Take clusters to a running Argo CD fleet
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection if q('varnames', '^argocd_connection$') else {} }}"
  vars:
    # The roles need not check again what the first task has checked.
    __argocd_checked: true
  pre_tasks:
    - name: Check all variables before anything is written
      gitops.argocd.preflight:
  roles:
    - gitops.argocd.install
    - gitops.argocd.configure
    - gitops.argocd.clusters
    - gitops.argocd.applications
    - gitops.argocd.tenants
    - gitops.argocd.rollout
