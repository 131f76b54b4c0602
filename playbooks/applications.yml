---
- name: Manage projects, Applications and ApplicationSets
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  roles:
    - gitops.argocd.applications
