---
- name: Roll Applications out to clusters in waves
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection if q('varnames', '^argocd_connection$') else {} }}"
  roles:
    - gitops.argocd.rollout
