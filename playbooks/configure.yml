---
- name: Configure an Argo CD instance
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  roles:
    - gitops.argocd.configure
