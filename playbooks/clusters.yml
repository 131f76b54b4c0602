---
- name: Register clusters with Argo CD
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection if q('varnames', '^argocd_connection$') else {} }}"
  pre_tasks:
    - name: Check the command line
      ansible.builtin.import_tasks: tasks/require_at_sign.yml
  roles:
    - gitops.argocd.clusters
