---
- name: Roll Applications out to clusters in waves
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection if q('varnames', '^argocd_connection$') else {} }}"
  pre_tasks:
    # Doing nothing would pass for a release.
    - name: Require argocd_rollout
      ansible.builtin.fail:
        msg: Set argocd_rollout, for example with -e @fleet.yml.
      when: not q('varnames', '^argocd_rollout$')
  roles:
    - gitops.argocd.rollout
