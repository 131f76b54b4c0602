---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_clusters:
      - {name: pre, target: {context: pre}, labels: {env: pre}}
      - {name: pro, target: {context: pro}, labels: {env: pro}}
  roles:
    - gitops.argocd.clusters
