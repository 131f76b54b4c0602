---
- name: Make sure that the hub has an instance
  hosts: localhost
  gather_facts: false
  roles:
    - role: gitops.argocd.install
      vars:
        argocd_install: {channel: gitops-1.20, cluster_scoped: true}
