---
- name: Roll Applications out to clusters in waves
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  roles:
    - gitops.argocd.rollout
