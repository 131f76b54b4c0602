---
- name: Say why Argo CD fails or will fail, and how to mend it
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  roles:
    - gitops.argocd.doctor
