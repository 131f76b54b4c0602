---
- name: Say why Argo CD fails or will fail, and how to mend it
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection if q('varnames', '^argocd_connection$') else {} }}"
  roles:
    - gitops.argocd.doctor
