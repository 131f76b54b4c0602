---
- name: Install the operator and an instance, or Argo CD from upstream manifests
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  roles:
    - gitops.argocd.install
