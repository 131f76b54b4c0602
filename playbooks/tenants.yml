---
- name: Give each enabled tenant an Application
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  roles:
    - gitops.argocd.tenants
