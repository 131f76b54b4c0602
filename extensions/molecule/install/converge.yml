---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_namespace: openshift-gitops
    argocd_install: {method: olm, channel: gitops-1.20, cluster_scoped: true}
    argocd_instance:
      spec: {resourceTrackingMethod: annotation+label}
  roles:
    - gitops.argocd.install
